/* text.h: users' text, on its way in and out. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Borrowed bytes, not terminated. */
struct span {
    const char *bytes;
    size_t length;
};

static inline struct span span_of(const char *text)
{
    return (struct span){ text, strlen(text) };
}

/* As strcmp. */
static inline int span_compare(struct span a, struct span b)
{
    int order = a.length && b.length ? memcmp(a.bytes, b.bytes, MIN(a.length, b.length)) : 0;

    return order ? order : (a.length > b.length) - (a.length < b.length);
}

static inline bool span_equals(struct span span, const char *text)
{
    return span.length == strlen(text) && memcmp(span.bytes, text, span.length) == 0;
}

/* Without a leading byte-order mark, and without white space at either end. */
struct span span_trim(struct span text);

/* A copy that is safe on one line of a terminal or log: control characters and broken UTF-8 become \xNN. */
char *text_printable(struct span text);

/* Decimal digits only, with a value from min to max. */
bool text_to_count(const char *text, int64_t min, int64_t max, int64_t *count);

#define INTEGER_MAX_CHARS 20
struct span text_of_integer(char digits[INTEGER_MAX_CHARS], int64_t value);
void text_append_integer(GString *out, int64_t value);

/* Quotes valid UTF-8 that has no control characters: an id, or what text_printable returns. */
void text_append_json(GString *out, const char *text);

/* g_string_append_len with its usual case inline, as newer GLib has it: an intent takes some fifty appends. */
static inline void text_append_span(GString *out, struct span text)
{
    if (G_UNLIKELY(out->len + text.length >= out->allocated_len)) {
        g_string_append_len(out, text.bytes, (gssize)text.length);
        return;
    }
    memcpy(out->str + out->len, text.bytes, text.length);
    out->str[out->len += text.length] = '\0';
}

static inline void text_append(GString *out, const char *text)
{
    text_append_span(out, span_of(text));
}

static inline const char *member_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline int64_t member_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)
