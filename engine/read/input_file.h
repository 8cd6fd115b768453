/* An HDF5 file that is open for reading. */
#ifndef H5CONCAT_IO_SOURCE_H
#define H5CONCAT_IO_SOURCE_H

#include "comm/input_set.h"
#include "hdf5/file_signature.h"
#include "hdf5/vfd.h"
#include "options/rule_syntax.h"
#include "read/traverse.h"

struct source {
    const struct input *input;
    uint32_t number;               /* of the input */
    const struct rule_book *rules; /* for per-rank; may be NULL */
    const struct input_set *set;   /* that it is merged with; may be NULL */
    hid_t file;
    int fd;
    struct driver_file *raw; /* NULL if its addresses have an unusual size */
    struct signature signature;
    struct object_names names; /* filled on first need */
    char *group_path;          /* with the next, the group that was last looked in */
    hid_t group;
};

/* Makes an input of a merged file, so that a source can open it. The texts are not copied. */
bool source_look_at(struct input *file, const char *path, const char *label, struct error *error);

/* Set `input`, `number` and `rules` first. Fails if the file is not as it was when found. */
bool source_open(struct source *source, bool allow_unclosed, struct error *error);
void source_close(struct source *source);

/* Fails if the file has changed since it was found. */
bool source_is_unchanged(const struct source *source, struct error *error);

/* False for an object that an external link has led to. */
bool source_holds(const struct source *source, hid_t object);

/* Of an object's header, without opening it. HADDR_UNDEF unless a hard link in this file names it.
 */
haddr_t source_address_of(struct source *source, const char *path);

/* Where an object or an attribute of this file goes in the output. To be freed. */
char *source_output_path(const struct source *source, const char *path, const char *attribute);

/* The output's path for the object at an address, in the file that holds `near`; or NULL. */
char *source_name_at(struct source *source, hid_t near, haddr_t address);

/* The same for an open object. */
char *source_name_of(struct source *source, hid_t object);

/*
 * Puts the file's name before the message, and marks the input as one that --skip-damaged may leave
 * out. Returns false.
 */
bool source_is_damaged(const struct source *source, struct error *error);

#endif
