#include "codec/registration.h"

#include <hdf5.h>

#include "codec/filter_class.h"
#include "util/memory.h"

#define MAX_ROOM (UINT64_C(1) << 32) /* HDF5's limit for a chunk */

/* HDF5 calls from the main thread alone. */
static void *states[MAX_BUILTIN_FILTERS];

/* Puts the result in place of HDF5's buffer, and returns its size or 0. */
static size_t run_into(filter_function *function, struct filter_call *call, size_t size,
                       size_t room, size_t *capacity, void **data)
{
    unsigned char *to = H5allocate_memory(room, false);
    size_t result = to ? function(call, bytes_of(*data, size), to, room) : 0;
    if (!result) {
        H5free_memory(to);
        return 0;
    }
    H5free_memory(*data);
    *data = H5resize_memory(to, result);
    *capacity = result;
    return result;
}

static size_t run(size_t row, unsigned flags, const struct filter *filter, size_t size,
                  size_t *capacity, void **data)
{
    const struct filter_class *class = filter_table[row];
    struct pipeline_step step = {.element_size = 1};
    struct filter_call call = {.step = &step, .plane_size = size, .state = &states[row]};
    if (class->parameters && !class->parameters(filter, &step))
        return 0;
    if (!(flags & H5Z_FLAG_REVERSE))
        return run_into(class->encode, &call, size, size, capacity, data);

    /* HDF5 does not tell a filter the size of a chunk, which is mostly that of the one before. */
    static size_t last_size = MIB;
    for (uint64_t room = last_size; room < 2 * MAX_ROOM; room *= 2) {
        size_t result = run_into(class->decode, &call, size, room, capacity, data);
        if (result)
            return last_size = result;
    }
    return 0;
}

/* HDF5 passes no context, so each row needs a function of its own. */
#define RUN_ROW(row)                                                                               \
    static size_t run_##row(unsigned flags, size_t count, const unsigned *values, size_t size,     \
                            size_t *capacity, void **data)                                         \
    {                                                                                              \
        struct filter filter = {.value_count = count, .values = values};                           \
        return run(row, flags, &filter, size, capacity, data);                                     \
    }
RUN_ROW(0)
RUN_ROW(1)
RUN_ROW(2)
RUN_ROW(3)
RUN_ROW(4)
RUN_ROW(5)
RUN_ROW(6)
RUN_ROW(7)

void filters_register(void)
{
    const H5Z_func_t functions[] = {run_0, run_1, run_2, run_3, run_4, run_5, run_6, run_7};
    _Static_assert(COUNT_OF(functions) == MAX_BUILTIN_FILTERS, "one for each row");
    for (size_t row = 0; filter_table[row]; row++) {
        if (filter_table[row]->name)
            H5Zregister(&(H5Z_class2_t){.version = H5Z_CLASS_T_VERS,
                                        .id = (H5Z_filter_t)filter_table[row]->id,
                                        .encoder_present = true,
                                        .decoder_present = true,
                                        .name = filter_table[row]->name,
                                        .filter = functions[row]});
    }
}
