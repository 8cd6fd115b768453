#include "conventions/time_units.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "util/text.h"

#define SECOND INT64_C(1000000000)

enum {
    DAY_SECONDS = 86400,
    JULIAN_LEAD = 2, /* the days by which its year 1 starts before the Gregorian one */
};

static const struct {
    const char *name, *spellings;
    int64_t nanoseconds;
} steps[TIME_STEPS] = {
    {"days", "days, day, d", DAY_SECONDS *SECOND},
    {"hours", "hours, hour, hrs, hr, h", 3600 * SECOND},
    {"minutes", "minutes, minute, mins, min", 60 * SECOND},
    {"seconds", "seconds, second, secs, sec, s", SECOND},
    {"milliseconds", "milliseconds, millisecond, millisecs, msecs, msec, ms", SECOND / 1000},
    {"microseconds", "microseconds, microsecond, microsecs, us", 1000},
    {"nanoseconds", "nanoseconds, nanosecond, ns", 1},
};

enum calendar {
    MIXED, /* Julian until 1582-10-04, and Gregorian from the next day, 1582-10-15 */
    GREGORIAN,
    JULIAN,
    NO_LEAP,
    ALL_LEAP,
    EQUAL_MONTHS,
    CALENDARS
};

static const char *const calendar_names[CALENDARS] = {
    "standard, gregorian", "proleptic_gregorian", "julian",
    "noleap, 365_day",     "all_leap, 366_day",   "360_day"};

struct date {
    int64_t year, month, day;
};

const char *time_step_name(enum time_step step)
{
    return steps[step].name;
}

int64_t time_step_nanoseconds(enum time_step step)
{
    return steps[step].nanoseconds;
}

/* Counted from the year 0, which is a leap year. */
static int64_t days_before_year(enum calendar calendar, int64_t year)
{
    if (calendar == NO_LEAP || calendar == ALL_LEAP)
        return year * (calendar == NO_LEAP ? 365 : 366);
    int64_t days = 365 * year + (year + 3) / 4;
    return calendar == JULIAN ? days - JULIAN_LEAD : days - (year + 99) / 100 + (year + 399) / 400;
}

static bool day_number(enum calendar calendar, struct date date, int64_t *number)
{
    if (date.month < 1 || date.month > 12 || date.day < 1 ||
        (date.year == 0 && (calendar == MIXED || calendar == JULIAN)))
        return false;
    if (calendar == EQUAL_MONTHS) {
        *number = date.year * 360 + (date.month - 1) * 30 + date.day - 1;
        return date.day <= 30;
    }
    if (calendar == MIXED) {
        int64_t digits = date.year * 10000 + date.month * 100 + date.day;
        if (digits > 15821004 && digits < 15821015)
            return false;
        calendar = digits < 15821015 ? JULIAN : GREGORIAN;
    }
    *number = days_before_year(calendar, date.year);
    int64_t february = days_before_year(calendar, date.year + 1) - *number - 365 + 28;
    const int64_t lengths[] = {31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    for (int64_t month = 1; month < date.month; month++)
        *number += lengths[month - 1];
    *number += date.day - 1;
    return date.day <= lengths[date.month - 1];
}

/* Each take_ consumes from `*rest` if it finds what it looks for. */
static bool take(const char **rest, const char *word)
{
    bool is_there = strncasecmp(*rest, word, strlen(word)) == 0;
    *rest += is_there ? strlen(word) : 0;
    return is_there;
}

static bool take_number(const char **rest, int most_digits, int64_t *number)
{
    const char *start = *rest;
    for (*number = 0; *rest < start + most_digits && isdigit((unsigned char)**rest); ++*rest)
        *number = *number * 10 + (**rest - '0');
    return *rest > start;
}

static void take_blanks(const char **rest)
{
    *rest += strspn(*rest, " \t");
}

static bool take_clock(const char **rest, struct time_units *units)
{
    int64_t hour, minute = 0, second = 0;
    if (!take_number(rest, 2, &hour) || (take(rest, ":") && !take_number(rest, 2, &minute)) ||
        (take(rest, ":") && !take_number(rest, 2, &second)))
        return false;
    units->seconds += 3600 * hour + 60 * minute + second;
    if (take(rest, ".")) {
        for (int64_t place = SECOND / 10, digit; take_number(rest, 1, &digit); place /= 10) {
            if (digit && !place)
                return false;
            units->nanoseconds += digit * place;
        }
    }
    return hour < 24 && minute < 60 && second < 60;
}

static bool take_zone(const char **rest, struct time_units *units)
{
    take_blanks(rest);
    if (take(rest, "Z") || take(rest, "UTC") || take(rest, "GMT") || !**rest)
        return true;
    int64_t hours, minutes = 0, sign = take(rest, "-") ? -1 : take(rest, "+");
    if (!take_number(rest, 2, &hours))
        return false;
    take(rest, ":");
    take_number(rest, 2, &minutes);
    units->seconds -= sign * (3600 * hours + 60 * minutes);
    return sign || (!hours && !minutes);
}

static char *lower_case(const char *text, size_t length)
{
    char *lower = xstrndup(text, length);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

static enum calendar calendar_of(const char *text)
{
    AUTO_FREE char *name = text ? lower_case(text, strlen(text)) : xstrdup("standard");
    enum calendar calendar = 0;
    while (calendar < CALENDARS &&
           text_index_in(calendar_names[calendar], ',', text_trim(name)) < 0)
        calendar++;
    return calendar;
}

bool time_calendar_is_civil(const char *calendar)
{
    return calendar_of(calendar) <= GREGORIAN;
}

bool time_units_parse(const char *text, const char *calendar_name, struct time_units *units)
{
    take_blanks(&text);
    const char *rest = text + strcspn(text, " \t");
    AUTO_FREE char *step = lower_case(text, (size_t)(rest - text));
    take_blanks(&rest);
    *units = (struct time_units){.epoch = rest};
    while (units->step < TIME_STEPS && text_index_in(steps[units->step].spellings, ',', step) < 0)
        units->step++;
    if (units->step < TIME_STEPS && !*rest)
        return text_equal(step, steps[units->step].name);
    enum calendar calendar = calendar_of(calendar_name);
    if (units->step == TIME_STEPS || calendar == CALENDARS || !take(&rest, "since "))
        return false;

    struct date date;
    int64_t day;
    take_blanks(&rest);
    if (!take_number(&rest, 5, &date.year) || !take(&rest, "-") ||
        !take_number(&rest, 2, &date.month) || !take(&rest, "-") ||
        !take_number(&rest, 2, &date.day) || !day_number(calendar, date, &day))
        return false;
    units->seconds = day * DAY_SECONDS;
    if (!take(&rest, "T") && !take(&rest, "_"))
        take_blanks(&rest);
    if (isdigit((unsigned char)*rest) && !take_clock(&rest, units))
        return false;
    if (!take_zone(&rest, units))
        return false;
    take_blanks(&rest);
    return !*rest;
}

long double time_units_distance(const struct time_units *from, const struct time_units *to)
{
    return (long double)(to->seconds - from->seconds) * SECOND +
           (to->nanoseconds - from->nanoseconds);
}
