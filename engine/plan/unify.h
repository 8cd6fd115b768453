/* Brings the forms that an entry has in different inputs to one, or says why they do not fit. */
#ifndef H5CONCAT_MODEL_RECONCILE_H
#define H5CONCAT_MODEL_RECONCILE_H

#include "plan/plan.h"

/* The form of the first input in which the entry has rows, or else of the first. */
const struct form *first_filled_form(const struct plan *plan, const struct target *target);

/* For a group, a link or a named type. */
bool reconcile_name(struct plan *plan, struct target *target, struct error *error);

/* For a dataset or an attribute: finds its type. */
bool reconcile_values(struct plan *plan, struct target *target, struct error *error);

/* Refuses a dataset that has an attribute such as scale_factor in only some inputs. */
bool reconcile_meanings(const struct plan *plan, const struct target *target, struct error *error);

/* Whether such an attribute has a rule that was meant for it. A group's, or a preset's *, was not.
 */
bool meaning_is_waived(const struct target *attribute);

#endif
