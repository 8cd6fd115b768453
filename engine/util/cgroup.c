#include "util/cgroup.h"

#include <string.h>

#include "util/arith.h"
#include "util/fs.h"
#include "util/paths.h"
#include "util/text.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Version 1 writes "no limit" as a number just below 2^63. */
#define UNLIMITED_FROM (UINT64_C(1) << 62)

/* The number after `key` at the start of a line, or else `absent`, as for "max" and -1. */
static uint64_t number_in(const char *folder, const char *file, const char *key, uint64_t absent)
{
    AUTO_FREE char *path = path_join(folder, file);
    AUTO_STRINGS strings lines = {0};
    struct error unused;
    file_read_lines(path, &lines, &unused);
    vec_each (line, &lines) {
        if (!text_starts_with(*line, key) || !strspn(*line + strlen(key), DIGITS))
            continue;
        uint64_t number = strtoull(*line + strlen(key), NULL, 10);
        return number < UNLIMITED_FROM ? number : absent;
    }
    return absent;
}

static const struct memory_files {
    const char *limit, *usage;
    const char *active_cache, *inactive_cache; /* keys in memory.stat */
} memory_files[] = {
    {"memory.max", "memory.current", "active_file ", "inactive_file "},
    {"memory.high", "memory.current", "active_file ", "inactive_file "},
    {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file ",
     "total_inactive_file "},
};

static void limit_memory(struct cgroup_limits *limits, const char *group,
                         const struct memory_files *files)
{
    uint64_t limit = number_in(group, files->limit, "", NO_LIMIT);
    if (limit == NO_LIMIT)
        return;
    uint64_t used = number_in(group, files->usage, "", 0);
    used -= min_u64(used, number_in(group, "memory.stat", files->active_cache, 0) +
                              number_in(group, "memory.stat", files->inactive_cache, 0));
    limits->memory_bytes = min_u64(limits->memory_bytes, limit);
    limits->free_bytes = min_u64(limits->free_bytes, limit - min_u64(limit, used));
}

/* Version 2 has "QUOTA PERIOD" in one file. */
static void limit_cores(struct cgroup_limits *limits, const char *group)
{
    uint64_t quota = number_in(group, "cpu.max", "", 0);
    AUTO_FREE char *before_period = text_format("%llu ", (unsigned long long)quota);
    uint64_t period = number_in(group, "cpu.max", before_period, 0);
    if (!quota) {
        quota = number_in(group, "cpu.cfs_quota_us", "", 0);
        period = number_in(group, "cpu.cfs_period_us", "", 0);
    }
    if (quota && period)
        limits->cores = min_u64(limits->cores, divide_up(quota, period));
}

/*
 * The folders of the groups that can limit this process, each before those above it. A line of the
 * list is "ID:CONTROLLERS:PATH", and in version 2 it names no controllers. In a container the lower
 * groups may not exist, since the root of the mount is its own.
 */
static void list_groups(strings *groups)
{
    AUTO_STRINGS strings lines = {0};
    struct error unused;
    file_read_lines("/proc/self/cgroup", &lines, &unused);
    vec_each (line, &lines) {
        char *path = *line;
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path || (*controllers && text_index_in(controllers, ',', "memory") < 0 &&
                      text_index_in(controllers, ',', "cpu") < 0))
            continue;
        for (char *end = strchr(path, '\0'); end; end = strrchr(path, '/')) {
            *end = '\0';
            vec_append(groups, text_format(CGROUP_ROOT "/%s%s", controllers, path));
        }
    }
}

struct cgroup_limits cgroup_limits(void)
{
    struct cgroup_limits limits = {
        .memory_bytes = NO_LIMIT, .free_bytes = NO_LIMIT, .cores = NO_LIMIT};
    AUTO_STRINGS strings groups = {0};
    list_groups(&groups);
    vec_each (group, &groups) {
        for (size_t i = 0; i < COUNT_OF(memory_files); i++)
            limit_memory(&limits, *group, &memory_files[i]);
        limit_cores(&limits, *group);
    }
    return limits;
}

uint64_t cgroup_oom_kills(void)
{
    AUTO_STRINGS strings groups = {0};
    list_groups(&groups);
    vec_each (group, &groups) {
        uint64_t in_version_1 = number_in(*group, "memory.oom_control", "oom_kill ", NO_LIMIT);
        uint64_t kills = number_in(*group, "memory.events", "oom_kill ", in_version_1);
        if (kills != NO_LIMIT)
            return kills;
    }
    return 0;
}
