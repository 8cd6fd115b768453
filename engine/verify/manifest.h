/* What OUTPUT.json says of a merged file. docs/manifest.md describes the format. */
#pragma once

#include "comm/input_set.h"
#include "options/options.h"
#include "read/catalog.h"
#include "verify/annex.h"
#include "verify/fingerprint.h"
#include "verify/statistics.h"

enum {
    MANIFEST_VERSION = 1
};

/* How a reversible merge gives one input back. */
struct manifest_undo {
    uint64_t recipe;          /* its position in OUTPUT.undo; 0 if there is none */
    uint64_t checksum;        /* of the recipe and the values */
    uint64_t chunks_checksum; /* of the chunks that were never decoded; 0 once -a has done that */
};

struct manifest_input {
    const char *path;
    const char *node;       /* NULL if every node saw it */
    const char *damage;     /* why it was skipped, or NULL */
    const char *array_task; /* of a job array, that merged it; or NULL */
    struct file_id id;
    uint64_t fingerprint; /* 0 if unknown */
    struct manifest_undo undo;
    bool is_earlier;        /* merged before the last -a */
    bool is_to_be_removed;  /* once the output is published */
    bool was_to_be_removed; /* by an earlier merge, which may have stopped half way */
};

/* Whether some merge was to remove it. */
static inline bool manifest_input_is_marked(const struct manifest_input *input)
{
    return input->is_to_be_removed || input->was_to_be_removed;
}

struct manifest_dataset {
    const char *path, *type, *rule;
    int rank;
    const hsize_t *dims;
    enum {
        CHECKSUM_NONE,
        CHECKSUM_VALUES,
        CHECKSUM_STORED,
        CHECKSUM_SPARSE,
    } checksum_of;
    uint64_t checksum;
    struct bytes fill; /* that a sparse checksum is relative to */
    statistics_list statistics;

    /*
     * Known only to the merge that wrote it, if all its chunks were decoded and then copied. Found
     * again under the same filters, their stored bytes show the values to be right.
     */
    struct manifest_copies {
        const hsize_t *chunk; /* NULL otherwise */
        struct bytes filters;
        uint64_t checksum;
    } copies;
};

/* Tells which object differs when the structure checksum does. A dataset without attributes has
 * none. */
struct manifest_object {
    const char *path;
    uint64_t checksum; /* what it and its attributes add to the structure checksum */
};

struct manifest_part {
    uint32_t index, count; /* the count is 0 if the file is no part */
    const char *names;     /* of all, with {part}, and without the folders that they share */
    uint64_t merge;        /* the same in all, and in no other */
};

/* The Slurm job in which it was merged. */
struct manifest_job {
    uint64_t id;    /* 0 for none */
    uint64_t tasks; /* 0 if unknown */
    uint64_t restarts;
};

struct timing {
    const char *stage;
    double seconds;
};

struct manifest {
    struct file_id output; /* without its inode */
    uint64_t fingerprint;  /* of the output; 0 if unknown */
    bool is_verified, has_statistics;
    bool has_unfinished_removal; /* -a added to it while an earlier merge had inputs to remove */
    bool is_partial;
    struct manifest_job job;
    word_list command, nodes;
    struct annex origins, undo;
    const char *preset, *key;
    word_list rules;
    word_list reshaping; /* the options that chose and ordered the rows */
    word_list doubts;
    struct manifest_part part;
    VEC(struct manifest_input) inputs;
    VEC(struct manifest_dataset) datasets;
    uint64_t structure_checksum;
    VEC(struct manifest_object) objects;
    VEC(struct timing) timings;
    struct arena arena; /* owns all that the rest points to */
};

/* Its texts are those of `input` and `topology`. */
struct manifest_input manifest_input_of(const struct input *input, const struct topology *topology);

enum listing {
    MERGED,   /* the manifest says that the output holds it */
    UNLISTED, /* it was neither merged nor skipped */
};

/* The first such input of the set, or NULL. */
const struct input *manifest_find_input(const struct manifest *manifest,
                                        const struct input_set *set, enum listing wanted);

/* Lists, without checksums, the datasets of a file that can be decoded. */
void manifest_of_catalog(struct manifest *manifest, const struct catalog *catalog);

/* The checksum of a file's groups, links and attributes, as read from the file itself. */
uint64_t manifest_structure_checksum(const struct catalog *catalog);

/* Sets that checksum and the objects, from what each entry adds. One that adds 0 is not there. */
void manifest_set_structure(struct manifest *manifest, const struct catalog *catalog,
                            const uint64_t *checksums);
void manifest_describe_structure(struct manifest *manifest, const struct catalog *catalog);

/* What one entry adds to that. The last four describe an attribute's value. */
uint64_t manifest_entry_checksum(const struct entry *entry, const struct object_info *info,
                                 struct bytes type, int rank, const hsize_t *dims,
                                 struct bytes value);

/* The checksum of a scalar dataset. */
uint64_t manifest_scalar_checksum(struct bytes type, struct bytes value);

const char *manifest_keep(struct manifest *manifest, const char *text);
void manifest_free(struct manifest *manifest);
