/* What one node's epilog tells the others of itself. */
#ifndef H5CONCAT_SPANK_JOB_MEMBER_H
#define H5CONCAT_SPANK_JOB_MEMBER_H

#include "spank/job/job.h"

struct member {
    const char *node;
    struct buffer letter; /* empty if the node has not come; the rest points into it */
    const char *host;
    bool is_keeper;
    struct bytes record, outcome;
    struct bytes names; /* of the files that it keeps, as strings */
};
typedef VEC(struct member) member_list;

void member_describe_self(const struct job *job, const char *host, bool is_keeper,
                          struct buffer *letter);

/* Fills in the rest from `letter`. */
void member_open(struct member *member);

bool members_have_files(const member_list *members);

/* Whether two nodes have a file of one name, so that their copies need a folder each. */
bool members_have_namesakes(const member_list *members);

#endif
