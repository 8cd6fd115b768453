/* Writes strings and sequences into this rank's own heaps, which leaves values of a fixed size. */
#pragma once

#include "move/round.h"

/* Collective. Gives each task on this route its `values`, as the file is to store them. */
void heap_route_write(struct output *output, struct round *round);
