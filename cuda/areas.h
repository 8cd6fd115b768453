/* A join's memory on its executor, and its calls on the first stream, which all but probes use. */
#ifndef H5CONCAT_CUDA_AREAS_H
#define H5CONCAT_CUDA_AREAS_H

#include "join.h"

#define WORD sizeof(uint64_t)

bool join_reserve(struct join *join, enum join_memory kind, struct join_area *area, uint64_t words);
bool join_reserve_slots(struct join *join);
void join_release(struct join *join, enum join_memory kind, struct join_area *area);

/* Replaces `*data` by a pointer that kernels can follow. */
bool join_upload(struct join *join, struct join_area *area, const void **data, uint64_t words);
bool join_download(struct join *join, uint64_t *to, const uint64_t *from, uint64_t words);

bool join_launch(struct join *join, enum join_kernel kernel, uint64_t count);

#endif
