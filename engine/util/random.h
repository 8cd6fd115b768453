/* Random numbers, for names and ids that must differ between processes. Not for secrets. */
#pragma once

#include <stdint.h>

uint64_t random_u64(void);
