/*
 * Lends HDF5 the built-in filters that it lacks, for the few chunks that go through the library:
 * those that need their type converted, and those of sums and of variable-length data. They take
 * the place of any plugin, so all ranks decode alike, and nothing rewrites their parameters.
 */
#pragma once

void filters_register(void);
