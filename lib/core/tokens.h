/* tokens.h: a small JSON document as a flat list of its values, with numbers left as text so that they stay exact. */
#pragma once

#include "core/text.h"

#define TOKENS_MAX_DEPTH 64

enum token_kind {
    TOKEN_NULL,
    TOKEN_BOOLEAN,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_ARRAY,
    TOKEN_OBJECT
};

struct token {
    enum token_kind kind;
    int inner_count;  /* the tokens inside it, at any depth, which follow it */
    struct span key;  /* of an object's member */
    struct span text; /* a string's content; a number, array or object as it was written */
};

/* Returns the outermost value, which borrows `json` and lasts until this thread's next call; or NULL, with a fault
 * that the caller frees. It also refuses repeated keys, and text that PostgreSQL could not store. */
const struct token *tokens_read(struct span json, char **fault);

/* NULL if there is none. */
const struct token *token_member(const struct token *object, const char *key);

#define FOR_EACH_CHILD(each, parent)                                                                                   \
    for (const struct token *each = (parent) + 1; (each) <= (parent) + (parent)->inner_count;                          \
         (each) += 1 + (each)->inner_count)
