/* Chooses each array's chunks, filters and fill value, from its shape and the options alone. */
#ifndef H5CONCAT_MODEL_STORAGE_H
#define H5CONCAT_MODEL_STORAGE_H

#include "plan/plan.h"

void storage_choose(struct plan *plan);

#endif
