/* The input files of one merge, in order, and which ranks read them. Every rank has a copy. */
#pragma once

#include "util/fs.h"
#include "util/id_table.h"
#include "util/memory.h"
#include "util/notices.h"

/* As the node of an input: it is on a shared file system. */
#define EVERY_NODE UINT32_MAX

/* The rank that writes HDF5's metadata, publishes, and prints messages. */
#define ROOT_RANK 0

/* The ranks of each node; nodes are numbered by their lowest rank. */
struct topology {
    uint32_t rank_count, node_count;
    uint32_t *ranks;      /* node after node */
    uint32_t *node_start; /* node_count + 1 indices into `ranks` */
    char **node_names;
};

struct input {
    char *path;
    char *absolute_path;
    char *label; /* the path, and the node if only that one has it */
    uint32_t node;
    struct file_id id;
    uint64_t rank, born_ns; /* as the search found them; the second is 0 if unknown */
    bool is_earlier_output; /* under -a */
    bool
        is_read_verbatim; /* external links and dimension scales count as what they are stored as */
    bool is_to_be_removed, is_in_job_folder;
    char *writer; /* "process 7 on n1", if one has it open for writing */
    char *damage; /* why it is skipped, or NULL */

    size_t position; /* among all files of the output, those before -a included */

    /* Its range within the work of the ranks that see it, in units of one rank's share. */
    double share_start, share_length;
};

struct input_set {
    char *output;
    VEC(struct input) inputs, skipped;
    /* Under -a: how many files the output was made from, and which datasets were stacked. */
    size_t earlier_inputs;
    strings earlier_stacks;
    struct id_table earlier_singles; /* the paths of those that were kept once */
    bool is_partial;                 /* and named so */
    char *whole_output;              /* its name if it were not */
    bool is_published;               /* by an earlier merge of the same job */
    bool is_restored;       /* the same, by an earlier job, whose checkpoint its files came from */
    bool is_finished;       /* see scan/finished_sets.h */
    size_t later_sets;      /* of its series */
    struct notices notices; /* about which files it has */
    char *refusal;          /* why this set, alone of several, cannot be merged */
};
typedef VEC(struct input_set) set_list;

/*
 * Divides the reading among the ranks by bytes. The inputs that the same ranks see are laid end to
 * end and cut into equal shares, so a large file has several readers.
 */
void inputs_share_out(struct input_set *set, const struct topology *topology);

uint64_t inputs_bytes(const struct input_set *set);

/* The rank for the work that lies `fraction` of the way through an input. */
uint32_t input_reader(const struct input *input, const struct topology *topology, double fraction);

bool input_is_seen_by(const struct input *input, const struct topology *topology, uint32_t rank);

/* The one rank that scans it, and removes it. */
uint32_t input_scan_rank(const struct input *input, const struct topology *topology);

/* Its group under the per-rank rule: its name without the extension. The caller frees it. */
char *input_group(const struct input *input);

void sets_free(set_list *sets);
