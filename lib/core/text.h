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

struct span span_of(const char *text);

/* Without a leading byte-order mark, and without white space at either end. */
struct span span_trim(struct span text);

/* A copy that is safe on one line of a terminal or log: control characters and broken UTF-8 become \xNN. */
char *text_printable(struct span text);

/* Decimal digits only, with a value from min to max. */
bool text_to_count(const char *text, int64_t min, int64_t max, int64_t *count);

void text_append_integer(GString *out, int64_t value);

/* Quotes valid UTF-8 that has no control characters: an id, or what text_printable returns. */
void text_append_json(GString *out, const char *text);

static inline void text_append(GString *out, const char *text)
{
    g_string_append_len(out, text, (gssize)strlen(text));
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)
