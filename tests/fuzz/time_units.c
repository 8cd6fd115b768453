/* The input is units, and on a second line a calendar. */
#include "conventions/time_units.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_STRINGS strings lines = fuzz_lines(data, size);
    const char *calendar = lines.count > 1 ? lines.at[1] : NULL;
    struct time_units units, finer;
    if (!time_units_parse(lines.at[0], calendar, &units))
        return 0;
    AUTO_FREE char *text = text_format("%s %s", time_step_name(STEP_SECOND), units.epoch);
    assert(time_units_parse(text, calendar, &finer) && time_units_distance(&units, &finer) == 0);
    return 0;
}
