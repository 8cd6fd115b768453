/* The arithmetic of --stats. tests/engine/stats.py compares the whole with NumPy. */
#include "verify/statistics.h"

#include <math.h>
#include <string.h>

#include "tap.h"

static uint64_t counting(uint64_t i)
{
    return i;
}

static uint64_t high_bits(uint64_t i)
{
    return i << 40;
}

static uint64_t tenths(uint64_t i)
{
    double value = (double)i / 10;
    memcpy(&i, &value, sizeof i);
    return i;
}

/* The sizes are 2% apart, so that they cannot step over a range where the estimate is biased. */
static void test_accuracy(const char *name, uint64_t (*nth)(uint64_t))
{
    struct distinct_count distinct_count = {0};
    double worst = 0;
    bool starts_exact = true;
    for (uint64_t count = 1, next = 1; count <= 3000000; count++) {
        uint64_t with_repeat[] = {nth(count - 1), nth(count / 2)};
        distinct_count_add(&distinct_count, with_repeat, COUNT_OF(with_repeat));
        if (count <= DISTINCT_MAX_EXACT)
            starts_exact &= distinct_count_result(&distinct_count) == count;
        if (count == next) {
            worst = fmax(worst,
                         fabs((double)distinct_count_result(&distinct_count) / (double)count - 1));
            next += 1 + count / 50;
        }
    }
    ok(starts_exact && worst < 0.02, "%s: exact at first, then at most %.2f%% off", name,
       100 * worst);
    distinct_count_free(&distinct_count);
}

static void test_joining(uint64_t count)
{
    struct distinct_count whole = {0}, joined = {0}, pieces[3] = {0};
    for (uint64_t i = 0; i < count; i++) {
        uint64_t reversed = count - 1 - i;
        distinct_count_add(&whole, &i, 1);
        distinct_count_add(&pieces[i % 16 ? 1 : 0], &reversed, 1);
        if (i % 3 == 0)
            distinct_count_add(&pieces[2], &i, 1);
    }
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        AUTO_BUFFER struct buffer message = {0};
        put_distinct_count(&message, &pieces[i]);
        struct distinct_count received =
            get_distinct_count(&(struct bytes){message.data, message.size});
        distinct_count_join(&joined, &received);
        distinct_count_free(&pieces[i]);
    }
    ok(distinct_count_result(&joined) == distinct_count_result(&whole),
       "%lu values count the same in overlapping pieces", (unsigned long)count);
    distinct_count_free(&whole);
    distinct_count_free(&joined);
}

/* Has HDF5 store the numbers in `type`, and tallies each by itself. */
static void test_type(const char *name, hid_t type, const long double *numbers, size_t count,
                      struct statistics expected)
{
    AUTO_FREE unsigned char *values = xcalloc(count, 2 * sizeof *numbers);
    memcpy(values, numbers, count * sizeof *numbers);
    H5Tconvert(H5T_NATIVE_LDOUBLE, type, count, values, NULL, H5P_DEFAULT);
    AUTO_VEC stats_field_list list = {0};
    stats_fields_find(type, NULL, &list, NULL);
    struct stats_accumulator all = {0};
    for (size_t i = 0; i < count; i++) {
        struct stats_accumulator one = {0};
        stats_accumulator_add(&one, list.at, values + i * H5Tget_size(type), 1);
        stats_accumulator_join(&all, &one);
        distinct_count_free(&one.distinct_count);
    }
    stats_accumulator_finalize(&all, list.at);
    struct statistics found = statistics_of(list.at, &all.counts);
    ok(list.count == 1 && statistics_agree(&found, &expected), "%s: %Lg to %Lg", name, found.least,
       found.most);
}

static void test_integers(void)
{
    const long double wide[] = {INT64_MAX, INT64_MIN, 0, INT64_MAX - 1}, odd[] = {-2048, 5, 5, -1};
    const long double huge[] = {UINT64_MAX, UINT64_MAX - 1};
    AUTO_H5 hid_t twelve_bits = H5Tcopy(H5T_STD_I32BE);
    H5Tset_precision(twelve_bits, 12);
    H5Tset_offset(twelve_bits, 5);
    H5Tset_pad(twelve_bits, H5T_PAD_ONE, H5T_PAD_ONE);
    test_type("int64", H5T_STD_I64BE, wide, COUNT_OF(wide),
              (struct statistics){.least = INT64_MIN, INT64_MAX, .fills = 1, .distinct = 4});
    test_type("uint64", H5T_STD_U64LE, huge, COUNT_OF(huge),
              (struct statistics){.least = UINT64_MAX - 1, UINT64_MAX, .distinct = 2});
    test_type("12 bits amid padding", twelve_bits, odd, COUNT_OF(odd),
              (struct statistics){.least = -2048, 5, .distinct = 3});
}

static void test_floats(void)
{
    const long double mixed[] = {NAN, -0.0, 0.0, -1.5, INFINITY, -NAN}, nothing[] = {NAN};
    const long double tiny[] = {0x1p-24, 0x3p-24, 0x1p-14};
    AUTO_H5 hid_t half = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(half, 15, 10, 5, 0, 10);
    H5Tset_size(half, 2);
    H5Tset_ebias(half, 15);
    const hid_t types[] = {half, H5T_IEEE_F32BE, H5T_IEEE_F64LE, H5T_NATIVE_LDOUBLE};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        AUTO_FREE char *name = type_text(types[i]);
        test_type(
            name, types[i], mixed, COUNT_OF(mixed),
            (struct statistics){.least = -1.5, INFINITY, .nans = 2, .fills = 2, .distinct = 3});
        test_type(name, types[i], tiny, COUNT_OF(tiny),
                  (struct statistics){.least = 0x1p-24, 0x1p-14, .distinct = 3});
        test_type(name, types[i], nothing, COUNT_OF(nothing), (struct statistics){.nans = 1});
    }
}

int main(void)
{
    test_accuracy("counting", counting);
    test_accuracy("high bits", high_bits);
    test_accuracy("tenths", tenths);
    const uint64_t counts[] = {0, 1, 100, DISTINCT_MAX_EXACT, DISTINCT_MAX_EXACT + 1, 9000, 200000};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        test_joining(counts[i]);
    test_integers();
    test_floats();
    return done_testing();
}
