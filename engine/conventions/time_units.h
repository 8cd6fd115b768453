/* Units such as "hours since 2000-01-01 06:00", in the calendars of the CF conventions. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum time_step {
    STEP_DAY,
    STEP_HOUR,
    STEP_MINUTE,
    STEP_SECOND,
    STEP_MILLISECOND,
    STEP_MICROSECOND,
    STEP_NANOSECOND,
    TIME_STEPS
};
const char *time_step_name(enum time_step step);
int64_t time_step_nanoseconds(enum time_step step);

struct time_units {
    enum time_step step;
    const char *epoch;            /* within the text, from "since" on; empty for a duration */
    int64_t seconds, nanoseconds; /* of the epoch, from some day of its calendar */
};

/*
 * `calendar` is NULL for the standard one. False for anything else, as for months and years, whose
 * length readers dispute, or for a date that the calendar does not have. A duration is a step's
 * full name alone, as xarray writes it.
 */
bool time_units_parse(const char *text, const char *calendar, struct time_units *units);

/* Whether it counts the days as the standard calendar does in our time. */
bool time_calendar_is_civil(const char *calendar);

/* From the epoch of `from` to that of `to`, in nanoseconds. */
long double time_units_distance(const struct time_units *from, const struct time_units *to);
