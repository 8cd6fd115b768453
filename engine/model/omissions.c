#include "model/omissions.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/columns.h"

enum {
    MAX_NAMED = 5
};

/* Starts as zeros. */
struct listing {
    struct buffer text;
    size_t count;
};

static void list(struct listing *listing, const char *item)
{
    if (listing->count++ >= MAX_NAMED)
        return;
    buffer_append_text(&listing->text, listing->count > 1 ? ", " : "");
    buffer_append_text(&listing->text, item);
}

static void notice_listing(struct plan *plan, struct listing *listing, const char *things)
{
    AUTO_FREE char *named = buffer_take_text(&listing->text);
    AUTO_FREE char *others =
        text_format(", and %s of %zu more", things, listing->count - MAX_NAMED);
    if (listing->count && plan->options->job_folder)
        plan_notice(plan, "left out as asked, and not saved from the buffer: %s%s", named,
                    listing->count > MAX_NAMED ? others : "");
}

static bool may_omit(const struct plan *plan, const struct target *target, const char *what,
                     struct error *error)
{
    return !plan->options->remove_inputs || plan->options->force ||
           fail(
               error,
               "%s: the merge drops %s, so --remove-inputs would delete the only copy; add --force "
               "if that is meant",
               target_first_input(plan, target), what);
}

static bool check_dropped_by_rule(struct plan *plan, const struct target *target,
                                  struct error *error)
{
    bool is_whole = target->action == ACTION_DROP;
    const struct rule *rule = is_whole ? target->rule : columns_dropped_by_user(plan, target);
    if (!rule || rule->authority == FROM_PRESET)
        return true;
    AUTO_FREE char *what = text_format("%s%s", is_whole ? "" : "a column of ", target->entry->path);
    if (plan->options->job_folder)
        plan_notice(plan, "%s is left out by the rule '%s', and does not leave the buffer", what,
                    rule->text);
    return may_omit(plan, target, what, error);
}

bool omissions_check_datasets(struct plan *plan, struct error *error)
{
    struct listing excluded = {0};
    bool ok = true;
    for_each_target (target, plan) {
        if (!ok || target->form->facts.kind != KIND_DATASET || target->form->facts.is_derived)
            continue;
        if (target->is_excluded)
            list(&excluded, target->entry->path);
        ok = target->is_excluded ? may_omit(plan, target, target->entry->path, error)
                                 : check_dropped_by_rule(plan, target, error);
    }
    notice_listing(plan, &excluded, "all");
    return ok;
}

bool omissions_check_rows(const struct mapping *mapping, struct error *error)
{
    struct plan *plan = mapping->plan;
    struct listing dropped = {0};
    bool ok = true;
    vec_each (table, &mapping->tables) {
        uint64_t kept = table_kept_rows(mapping, table);
        if (!ok || table->is_counts || kept == table->rows)
            continue;
        AUTO_FREE char *what =
            text_format("%" PRIu64 " of the %s of %s", table->rows - kept,
                        label_count(table->rows, "row").text, table->group->entry->path);
        list(&dropped, what);
        ok = may_omit(plan, table->columns.at->target, what, error);
        if (kept == 0 && table_is_filtered(table))
            plan_notice(plan, "no row of %s is kept", table->group->entry->path);
    }
    notice_listing(plan, &dropped, "rows");
    return ok;
}
