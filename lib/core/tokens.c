#include "core/tokens.h"

#include <stdlib.h>
#include <yajl/yajl_parse.h>

#define ONE_VALUE_A_LINE "send each as one JSON object on a line of its own (jq -c can convert)"
#define ESCAPE_LENGTH 6 /* \uXXXX */

struct reader {
    struct span json;
    yajl_handle parser;
    struct token *next;
    char *spare_text;
    struct span key;
    struct token *open[TOKENS_MAX_DEPTH];
    int depth;
    char *fault;
};

/* YAJL hands over a string that had escapes in a buffer that it will use again. */
static struct span keep(struct reader *reader, const void *bytes, size_t length)
{
    struct span text = { bytes, length };

    if ((uintptr_t)bytes - (uintptr_t)reader->json.bytes >= reader->json.length) {
        text.bytes = reader->spare_text;
        reader->spare_text = mempcpy(reader->spare_text, bytes, length);
    }
    return text;
}

static int add(struct reader *reader, enum token_kind kind, struct span text)
{
    *reader->next++ = (struct token){ kind, 0, reader->key, text };
    return true;
}

static int on_null(void *reader)
{
    return add(reader, TOKEN_NULL, span_of("null"));
}

static int on_boolean(void *reader, int is_true)
{
    return add(reader, TOKEN_BOOLEAN, span_of(is_true ? "true" : "false"));
}

static int on_number(void *reader, const char *digits, size_t length)
{
    return add(reader, TOKEN_NUMBER, keep(reader, digits, length));
}

static int on_string(void *reader, const unsigned char *bytes, size_t length)
{
    return add(reader, TOKEN_STRING, keep(reader, bytes, length));
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
    struct reader *reader = context;

    reader->key = keep(reader, bytes, length);
    return true;
}

static const char *position(const struct reader *reader)
{
    return reader->json.bytes + yajl_get_bytes_consumed(reader->parser);
}

static int open_container(struct reader *reader, enum token_kind kind)
{
    if (reader->depth == TOKENS_MAX_DEPTH) {
        reader->fault = g_strdup("it is nested more than " G_STRINGIFY(TOKENS_MAX_DEPTH) " levels deep");
        return false;
    }
    reader->open[reader->depth++] = reader->next;
    return add(reader, kind, (struct span){ position(reader) - 1, 0 });
}

static int on_object(void *reader)
{
    return open_container(reader, TOKEN_OBJECT);
}

static int on_array(void *reader)
{
    return open_container(reader, TOKEN_ARRAY);
}

static int compare_keys(const void *one, const void *other)
{
    const struct span *a = *(const struct span *const *)one, *b = *(const struct span *const *)other;

    return a->length != b->length ? (int)a->length - (int)b->length : memcmp(a->bytes, b->bytes, a->length);
}

static char *find_repeated_key(const struct token *object)
{
    const struct span **keys = g_newa(const struct span *, object->inner_count + 1);
    int count = 0;

    FOR_EACH_CHILD (member, object)
        keys[count++] = &member->key;
    qsort(keys, count, sizeof *keys, compare_keys);
    for (int i = 1; i < count; i++) {
        if (compare_keys(&keys[i - 1], &keys[i]) == 0)
            return g_strdup_printf("duplicate key \"%.*s\"", (int)MIN(keys[i]->length, 64), keys[i]->bytes);
    }
    return NULL;
}

static int on_end(void *context)
{
    struct reader *reader = context;
    struct token *container = reader->open[--reader->depth];

    container->inner_count = (int)(reader->next - container - 1);
    container->text.length = position(reader) - container->text.bytes;
    if (container->kind == TOKEN_OBJECT)
        reader->fault = find_repeated_key(container);
    return !reader->fault;
}

/* The code in a \u escape, or -1 if there is none here. */
static int escaped_code(const char *at, const char *end)
{
    char digits[5] = "";

    if (end - at < ESCAPE_LENGTH || at[0] != '\\' || at[1] != 'u')
        return -1;
    return strspn(memcpy(digits, at + 2, 4), "0123456789abcdefABCDEF") == 4 ? (int)strtol(digits, NULL, 16) : -1;
}

/* YAJL would let these through, or replace them. */
static const char *find_bad_text(struct span json)
{
    const char *at = json.bytes, *end = at + json.length, *stop;

    if (!g_utf8_validate_len(json.bytes, json.length, &stop))
        return *stop ? "not valid UTF-8" : "it contains a NUL byte; it must be UTF-8 text";
    while (at < end && (at = memchr(at, '\\', end - at))) {
        int code = escaped_code(at, end);

        if (code == 0)
            return "text must not contain NUL (\\u0000)";
        if (code >> 10 == 0xd800 >> 10 && escaped_code(at + ESCAPE_LENGTH, end) >> 10 == 0xdc00 >> 10)
            at += ESCAPE_LENGTH;
        else if (code >> 11 == 0xd800 >> 11)
            return "not valid JSON: a \\u escape is only half of a Unicode character";
        at += MIN(2, end - at);
    }
    return NULL;
}

static char *explain_syntax(const struct reader *reader, size_t offset)
{
    char *message = (char *)yajl_get_error(reader->parser, false, NULL, 0);
    const char *cause = g_strchomp(strchr(message, ':') + 2);
    bool is_cut_or_joined = strstr(cause, "EOF") || strstr(cause, "trailing");
    char *fault = g_strdup_printf("not valid JSON at byte %zu: %s%s", offset, cause,
                                  is_cut_or_joined ? "; " ONE_VALUE_A_LINE : "");

    yajl_free_error(reader->parser, (unsigned char *)message);
    return fault;
}

/* Room for as many tokens as could be in that many bytes, and then for their text. */
static struct token *make_room(size_t json_length, char **text)
{
    static _Thread_local struct token *tokens;
    static _Thread_local size_t room_for_length;
    static GPrivate owner = G_PRIVATE_INIT(g_free); /* until the thread ends */

    if (json_length >= room_for_length) {
        room_for_length = 2 * json_length + 1;
        tokens = g_malloc(room_for_length * (sizeof *tokens + 1));
        g_private_replace(&owner, tokens);
    }
    *text = (char *)(tokens + room_for_length);
    return tokens;
}

const struct token *tokens_read(struct span json, char **fault)
{
    static const yajl_callbacks callbacks = { .yajl_null = on_null,
                                              .yajl_boolean = on_boolean,
                                              .yajl_number = on_number,
                                              .yajl_string = on_string,
                                              .yajl_start_map = on_object,
                                              .yajl_map_key = on_key,
                                              .yajl_end_map = on_end,
                                              .yajl_start_array = on_array,
                                              .yajl_end_array = on_end };
    struct reader reader;

    *fault = g_strdup(find_bad_text(json));
    if (*fault)
        return NULL;

    /* Field by field, because clearing `open` would take a tenth of the time. */
    const struct token *root = reader.next = make_room(json.length, &reader.spare_text);
    reader.json = json;
    reader.key = span_of("");
    reader.depth = 0;
    reader.fault = NULL;
    reader.parser = yajl_alloc(&callbacks, NULL, &reader);
    yajl_config(reader.parser, yajl_dont_validate_strings, true);

    yajl_status status = yajl_parse(reader.parser, (const unsigned char *)json.bytes, json.length);
    size_t offset = yajl_get_bytes_consumed(reader.parser);
    if (status != yajl_status_ok || yajl_complete_parse(reader.parser) != yajl_status_ok)
        *fault = reader.fault ? reader.fault : explain_syntax(&reader, offset);
    yajl_free(reader.parser);
    return *fault ? NULL : root;
}

const struct token *token_member(const struct token *object, const char *key)
{
    FOR_EACH_CHILD (member, object) {
        if (span_equals(member->key, key))
            return member;
    }
    return NULL;
}
