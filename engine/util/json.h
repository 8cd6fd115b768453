/* Helpers for Jansson. They are inline because the plugin links util/, but not Jansson. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

/* A JSON string must be UTF-8, and a file's name need not be: `fallback` then stands in for it. */
static inline json_t *json_from_text(const char *text, json_t *(*fallback)(const char *text))
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    return string ? string : fallback(text);
}

/* These give 0, and an empty text, for what is absent or of another type. */
static inline uint64_t json_count_in(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static inline const char *json_text(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static inline const char *json_text_in(const json_t *object, const char *key)
{
    return json_text(json_object_get(object, key));
}
