/* yaml_file.h: a strict YAML reader. It refuses what libyaml lets through: repeated keys, aliases, NUL, and a second
 * document. Every failure is logged with the file's name and the line. */
#pragma once

#include "core/text.h"

enum node_kind {
    NODE_NULL,
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP
};

struct node {
    enum node_kind kind;
    const char *file;    /* borrowed from the caller */
    int line;            /* from 1 */
    char *key;           /* for a member of a map */
    char *text;          /* NODE_TEXT: as written, never converted */
    GPtrArray *children; /* of struct node, in file order; empty unless a list or map */
};

/* Both return NULL on failure. An empty file is a NODE_NULL. */
struct node *yaml_parse(const char *file, struct span bytes);
struct node *yaml_read_file(const char *path);
void node_free(struct node *node);

/* Borrows the node. Returning false ends the reading, as a failure that the visitor has logged. */
typedef bool node_visitor(const struct node *node, void *context);

/* As yaml_parse, but if the document is a list, each element is visited as soon as it is read, and is not kept. */
struct node *yaml_parse_list(const char *file, struct span bytes, node_visitor *visit, void *context);

/* Logs "FILE line N: ..." and returns false. */
bool node_error(const struct node *node, const char *format, ...) G_GNUC_PRINTF(2, 3);

typedef struct node yaml_root;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(yaml_root, node_free)
