/* What each input brings to an attribute or a scalar. */
#ifndef H5CONCAT_MODEL_SHARES_H
#define H5CONCAT_MODEL_SHARES_H

#include "plan/plan.h"

struct share {
    uint32_t input;
    const struct form *form;
};
typedef VEC(struct share) share_list;

/*
 * At least one, in order. Under -a, the earlier output is taken apart into the shares of the files
 * that it was made from, so that appending gives what one merge of them all would.
 */
void shares_list(struct plan *plan, const struct target *target, const struct holding *holdings,
                 size_t count, share_list *shares);

#endif
