/* Chooses each array's chunks and fill value, from its shape and the options alone. */
#pragma once

#include "layout/layout.h"

void chunking_choose(struct layout *layout);
