/* What one node's epilog tells the others of itself. */
#pragma once

#include "spank/job/job.h"

struct member {
    const char *node;
    struct buffer letter; /* empty if the node has not come; the rest points into it */
    const char *host;
    int64_t run;
    bool is_keeper;
    bool is_behind; /* all that it has is from an earlier run than another's */
    struct bytes record, outcome;
    struct bytes names; /* of the files that it keeps, as strings */
};
typedef VEC(struct member) member_list;

static inline bool member_is_present(const struct member *member)
{
    return member->letter.size > 0;
}

void member_describe_self(const struct job *job, const char *host, bool is_keeper,
                          struct buffer *letter);

/* Fills in the rest from `letter`. */
void member_open(struct member *member);

/* Their files then count for nothing here. */
void members_mark_those_behind(member_list *members);

bool members_have_files(const member_list *members);

/* Whether two nodes have a file of one name, so that their copies need a folder each. */
bool members_have_namesakes(const member_list *members);
