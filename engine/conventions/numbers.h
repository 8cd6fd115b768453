/* Goes through the numbers of a dataset, in order and in bounded memory. */
#pragma once

#include "read/dataset_reader.h"

typedef void number_visitor(void *context, long double number);

/* The dataset must hold plain numbers. */
bool numbers_visit(struct reader *reader, uint32_t input, const char *path, number_visitor *visit,
                   void *context, struct error *error);
