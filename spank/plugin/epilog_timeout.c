#include "spank/plugin/epilog_timeout.h"

#include "spank/common/slurm_conf.h"

enum {
    CAUTIOUS_SECONDS = 30,
    UNLIMITED_FROM = 65534,
};

/* The last value of a key, or 0. */
static int64_t number_of(const char *key, bool *is_read)
{
    AUTO_STRINGS strings values = {0};
    *is_read = slurm_conf_values(slurm_conf_path(), key, &values);
    return values.count ? strtoll(*vec_last(&values), NULL, 10) : 0;
}

int64_t epilog_timeout(void)
{
    bool is_read;
    int64_t seconds = number_of("EpilogTimeout", &is_read);
    if (!seconds)
        seconds = number_of("PrologEpilogTimeout", &is_read);
    if (seconds <= 0)
        return is_read ? 0 : CAUTIOUS_SECONDS;
    return seconds < UNLIMITED_FROM ? seconds : 0;
}
