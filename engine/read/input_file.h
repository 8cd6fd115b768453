/* An HDF5 file that is open for reading. */
#pragma once

#include "comm/input_set.h"
#include "hdf5/file_signature.h"
#include "hdf5/vfd.h"
#include "options/rule_syntax.h"
#include "read/traverse.h"

struct input_file {
    const struct input *input;
    uint32_t number;              /* of the input */
    const struct rule_set *rules; /* for per-rank; may be NULL */
    const struct input_set *set;  /* that it is merged with; may be NULL */
    hid_t file;
    int fd;
    struct vfd_file *raw; /* NULL if its addresses have an unusual size */
    struct file_signature signature;
    struct object_names names; /* filled on first need */
    char *group_path;          /* with the next, the group that was last looked in */
    hid_t group;
};

/* Makes an input of a merged file, so that a source can open it. The texts are not copied. */
bool input_from_path(struct input *file, const char *path, const char *label, struct error *error);

/* Set `input`, `number` and `rules` first. Fails if the file is not as it was when found. */
bool input_file_open(struct input_file *source, bool allow_unclosed, struct error *error);
void input_file_close(struct input_file *source);

/* Fails if the file has changed since it was found. */
bool input_file_is_unchanged(const struct input_file *source, struct error *error);

/* False for an object that an external link has led to. */
bool input_file_holds(const struct input_file *source, hid_t object);

/* Of an object's header, without opening it. HADDR_UNDEF unless a hard link in this file names it.
 */
haddr_t input_file_address_of(struct input_file *source, const char *path);

/* Where an object or an attribute of this file goes in the output. To be freed. */
char *input_file_output_path(const struct input_file *source, const char *path,
                             const char *attribute);

/* The output's path for the object at an address, in the file that holds `near`; or NULL. */
char *input_file_name_at(struct input_file *source, hid_t near, haddr_t address);

/* The same for an open object. */
char *input_file_name_of(struct input_file *source, hid_t object);

/*
 * Puts the file's name before the message, and marks the input as one that --skip-damaged may leave
 * out, unless the code says that this rank ran out of something: a sound file must not be skipped
 * for that. Returns false.
 */
bool input_file_blame(const struct input_file *source, struct error *error);
