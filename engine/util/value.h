/* Parses the value of a setting, for the tables of command-line options and of h5concat.conf. */
#pragma once

#include "util/error.h"
#include "util/memory.h"

/* Each with the type of the field that it fills. */
enum value_kind {
    FLAG,    /* bool; it has no text */
    TEXT,    /* const char *, which points at the text */
    LIST,    /* word_list; text that may be given again */
    NUMBER,  /* int64_t */
    CHOICE,  /* int64_t, the index of the word among the choices */
    IGNORED, /* none */
};

struct value_spec {
    enum value_kind kind;
    const char *choices; /* separated by | */
    int64_t least, most; /* without a `most`, a number need only fit 32 bits */
};

/* `name` is the setting as the user wrote it, for the message. */
bool value_parse(struct value_spec spec, const char *name, const char *text, void *field,
                 struct error *error);
