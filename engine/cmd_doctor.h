/* h5concat doctor: checks an installation, and says how to mend it. */
#pragma once

#include <stdbool.h>

bool doctor_run(void);
