/* Helpers for Jansson. They are inline because the plugin links util/, but not Jansson. */
#pragma once

#include <jansson.h>

#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

/* A JSON string must be UTF-8, and a file's name need not be: `fallback` then stands in for it. */
static inline json_t *json_from_text(const char *text, json_t *(*fallback)(const char *text))
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    return string ? string : fallback(text);
}
