/* An input that is open for reading, in whatever format, and the errors that name it. */
#pragma once

#include "comm/input_set.h"
#include "options/rule_syntax.h"

struct input_file {
    const struct input *input;
    uint32_t number;              /* of the input */
    const struct rule_set *rules; /* for per-rank; may be NULL */
    const struct input_set *set;  /* that it is merged with; may be NULL */
    bool describes_all_storage;   /* even that of empty datasets, which a merge does not need */

    /* The rest starts as zeros, and is set while the file is open. */
    const struct input_format *format;
    void *state; /* the format's own */
    int fd;
    bool is_catalog_verbatim; /* it is what reading the input verbatim would have given */
};

/* Makes an input of a merged file, so that it can be opened. The texts are not copied. */
bool input_from_path(struct input *input, const char *path, const char *label, struct error *error);

/* Fails if the file is not as it was when found. Closing one that is not open does nothing. */
bool input_file_open(struct input_file *file, bool allow_unclosed, struct error *error);
void input_file_close(struct input_file *file);

/* Collective. Fails if one of them has changed since it was found. */
bool inputs_are_unchanged(const struct input_set *set, struct error *error);

/* Where an object or an attribute of this file goes in the output. To be freed. */
char *input_file_output_path(const struct input_file *file, const char *path,
                             const char *attribute);

/*
 * Puts the file's name before the message, and marks the input as one that --skip-damaged may leave
 * out, unless the code says that this rank ran out of something: a sound file must not be skipped
 * for that. Returns false.
 */
bool input_file_blame(const struct input_file *file, struct error *error);

/* The same with the usual messages: for an errno of opening the file, and for a dataset. */
bool input_file_cannot_open(const struct input_file *file, int cause, struct error *error);
bool input_file_read_failed(const struct input_file *file, const char *path, int cause,
                            struct error *error);
bool input_file_cannot_read(const struct input_file *file, const char *path, enum error_code code,
                            const char *reason, struct error *error);

/* For a value that does not fit the type that was asked for, which is no damage. */
bool input_file_cannot_convert(const struct input_file *file, const char *path,
                               struct error *error);
