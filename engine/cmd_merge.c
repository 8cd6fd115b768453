/* h5concat without a command word: merges each set of inputs into its output. */
#include "append.h"
#include "command.h"
#include "merge.h"
#include "scan/find.h"
#include "util/log.h"

static bool run(const struct options *options)
{
    struct error error;
    AUTO(sets_free) set_list sets = {0};
    /* Even with no input found, a killed merge may have left work to finish. */
    if (!find_sets(options, &sets, &error))
        vec_append(&sets, (struct input_set){.output = find_output(options),
                                             .refusal = xstrdup(error.text)});
    bool all_ok = true;
    vec_each (set, &sets) {
        struct merge_request request = {.options = options, .set = set};
        if (options->append) {
            request.open_earlier = append_open;
            request.carry_over = append_keep_idle_rules;
        }
        if (!merge_set(&request, &error)) {
            log_error("%s", error.text);
            all_ok = false;
        }
    }
    return all_ok;
}

const struct command cmd_merge = {.run = run};
