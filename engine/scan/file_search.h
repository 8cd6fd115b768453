/* The files that a node finds for the inputs' names, and which of them other nodes see too. */
#pragma once

#include "util/buffer.h"
#include "util/fs.h"
#include "util/memory.h"
#include "util/writers.h"

struct found_file {
    struct found_fields {
        uint64_t name;       /* which of the names or patterns found it */
        uint64_t task;       /* which of the folders of an array's tasks has it */
        uint64_t rank;       /* or NO_RANK */
        uint64_t set;        /* from match_set_hash */
        uint64_t node;       /* the first that sees it */
        uint64_t node_count; /* how many do */
        uint64_t disk;       /* tells file systems of one machine apart; 0 for a network's */
        struct file_id id;
        uint64_t known_birth_ns;    /* or 0 */
        uint64_t born_ns;           /* that, or else when it was modified */
        uint64_t head, fingerprint; /* hashes of some of its bytes, or 0 */
        uint64_t is_in_job_folder;
        uint64_t failure;             /* the errno of opening it */
        uint64_t writer, writer_node; /* a process that has it open for writing, or 0 */
    } fields;
    char *path, *absolute_path;
    char *output;
    char *guessed_pattern; /* the pattern that it fits, if that was guessed */
    char *set_fields;      /* what tells its set from the others of that pattern */
};
typedef VEC(struct found_file) found_file_list;

struct file_search {
    const char *output;
    const char *folder;     /* of relative names, or NULL */
    const char *job_folder; /* or NULL */
    uint64_t not_before_s;  /* older files do not count */
    uint64_t task;          /* whose folder it is, in an array */
    bool is_of_array;
    bool is_literal;   /* names are never patterns */
    bool keeps_output; /* as -a does */
    const struct writers *writers;
};

/* Appends the files of this node that a name or a pattern stands for. `index` numbers the name. */
void file_search_name(found_file_list *list, const struct file_search *search, const char *name,
                      uint64_t index);

/* Appends all the numbered HDF5 files in the folder, on this node. */
void file_search_all(found_file_list *list, const struct file_search *search);

/* Collective: all get the files that any node has found, each once. */
void file_search_allgather(found_file_list *list);

/* Whether the two came from one pattern and one task, so that their ranks belong together. */
static inline bool found_files_are_siblings(const struct found_file *a, const struct found_file *b)
{
    return a->fields.name == b->fields.name && a->fields.task == b->fields.task;
}

/* Whether the two are one file, under whatever names. */
bool found_files_coincide(const struct found_file *a, const struct found_file *b);

/* Its path, and its node unless all see it. To be freed. */
char *found_file_label(const struct found_file *found_file);

/* "process 7 on n1", to be freed; NULL if it has no writer. */
char *found_file_writer(const struct found_file *found_file);

void found_file_free(struct found_file *found_file);
void found_files_free(found_file_list *list);
