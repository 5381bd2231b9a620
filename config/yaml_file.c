#include "config/yaml_file.h"

#include <yaml.h>

#include "config/input_file.h"
#include "core/log.h"

#define MAX_DEPTH 8
#define MAX_KEYS 256
#define MAX_NODES 10000 /* held at once */

struct reader {
    const char *file;
    struct span bytes;
    yaml_parser_t parser;
    yaml_event_t event;
    const struct node *root;
    int node_count;
    node_visitor *visit;
    void *context;
};

bool node_error(const struct node *node, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_error("%s line %d: %s", node->file, node->line, message);
    return false;
}

void node_free(struct node *node)
{
    g_ptr_array_unref(node->children);
    g_free(node->key);
    g_free(node->text);
    g_free(node);
}

static struct node *node_new(const struct reader *reader)
{
    struct node *node = g_new0(struct node, 1);

    node->file = reader->file;
    node->line = (int)reader->event.start_mark.line + 1;
    node->children = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);
    return node;
}

/* Names what pasting tends to leave in a line. The line itself is not quoted, since it may hold a password. */
static const char *find_pasted(struct span bytes, size_t index)
{
    g_autofree char *text = g_strndup(bytes.bytes, bytes.length);
    char *rest = text, *line = strsep(&rest, "\n");

    while (rest && index--)
        line = strsep(&rest, "\n");
    if (strstr(line, "\u00a0"))
        return "; the line has a no-break space, which must be a plain one";
    if (strchr(line, '\t'))
        return "; the line has a tab, and YAML indents with spaces";
    return g_str_has_prefix(line, "```") ? "; remove the ``` lines" : NULL;
}

static bool advance(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;

    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return true;

    struct node place = { .file = reader->file, .line = (int)parser->problem_mark.line + 1 };
    if (parser->error != YAML_READER_ERROR) {
        const char *pasted = find_pasted(reader->bytes, parser->problem_mark.line);

        if (!pasted && place.line > 1) { /* libyaml may notice only on the next line */
            pasted = find_pasted(reader->bytes, parser->problem_mark.line - 1);
            place.line -= pasted != NULL;
        }
        return node_error(&place, "not valid YAML: %s%s", parser->problem, pasted ? pasted : "");
    }
    /* For bad bytes libyaml gives only an offset. */
    for (size_t i = 0; i < parser->problem_offset && i < reader->bytes.length; i++)
        place.line += reader->bytes.bytes[i] == '\n';
    return node_error(&place, "%s; save the file as UTF-8 text", parser->problem);
}

static bool read_scalar(const yaml_event_t *event, struct node *node)
{
    static const char *const nulls[] = { "", "~", "null", "Null", "NULL", NULL };
    const char *text = (const char *)event->data.scalar.value;

    if (strlen(text) != event->data.scalar.length)
        return node_error(node, "text must not contain NUL");
    if (event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE || !g_strv_contains(nulls, text)) {
        node->kind = NODE_TEXT;
        node->text = g_strdup(text);
    }
    return true;
}

/* Reads the key of the map's newest member. */
static bool read_key(struct reader *reader, const struct node *map, struct node *member)
{
    if (reader->event.type != YAML_SCALAR_EVENT)
        return node_error(member, "a key must be plain text");
    if (!read_scalar(&reader->event, member))
        return false;
    member->key = member->text ? g_steal_pointer(&member->text) : g_strdup("null");
    member->kind = NODE_NULL;
    if (map->children->len > MAX_KEYS)
        return node_error(member, "more than %d keys", MAX_KEYS);
    for (guint i = 0; i + 1 < map->children->len; i++) {
        const struct node *earlier = map->children->pdata[i];
        if (g_str_equal(earlier->key, member->key))
            return node_error(member, "repeated key \"%s\", first on line %d", member->key, earlier->line);
    }
    return advance(reader);
}

/* Reads the value that starts at the current event. */
static bool read_value(struct reader *reader, struct node *node, int depth)
{
    if (reader->event.type == YAML_SCALAR_EVENT)
        return read_scalar(&reader->event, node);
    if (reader->event.type == YAML_ALIAS_EVENT)
        return node_error(node, "aliases (*name) are not supported; write the value out");
    if (depth == MAX_DEPTH)
        return node_error(node, "nested more than %d levels deep", MAX_DEPTH);

    node->kind = reader->event.type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
    while (advance(reader)) {
        if (reader->event.type == YAML_MAPPING_END_EVENT || reader->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        struct node *child = node_new(reader);
        g_ptr_array_add(node->children, child);
        if (++reader->node_count > MAX_NODES)
            return node_error(reader->root->kind == NODE_MAP ? reader->root : node,
                              "what starts here holds more than %d values", MAX_NODES);
        if ((node->kind == NODE_MAP && !read_key(reader, node, child)) || !read_value(reader, child, depth + 1))
            return false;
        if (reader->visit && node == reader->root && node->kind == NODE_LIST) {
            if (!reader->visit(child, reader->context))
                return false;
            g_ptr_array_set_size(node->children, 0);
            reader->node_count = 0;
        }
    }
    return false;
}

/* Empty documents, as a stray "---" makes, are passed over. */
static bool read_stream(struct reader *reader, struct node *root)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (!advance(reader))
            return false;

        g_autoptr(yaml_root) later = node_new(reader);
        struct node *document = root->kind == NODE_NULL ? root : later;
        document->line = later->line;
        if (document == later && reader->event.type != YAML_SCALAR_EVENT)
            later->kind = NODE_LIST; /* whatever it holds */
        else if (!read_value(reader, document, 0))
            return false;
        if (later->kind != NODE_NULL)
            return node_error(later, "a second YAML document starts here; remove the \"---\" before it");
    }
    return false;
}

struct node *yaml_parse_list(const char *file, struct span bytes, node_visitor *visit, void *context)
{
    struct reader reader = { .file = file, .bytes = bytes, .visit = visit, .context = context };
    g_autoptr(yaml_root) root = node_new(&reader);

    reader.root = root;
    yaml_parser_initialize(&reader.parser);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)bytes.bytes, bytes.length);
    bool valid = read_stream(&reader, root);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return valid ? g_steal_pointer(&root) : NULL;
}

struct node *yaml_parse(const char *file, struct span bytes)
{
    return yaml_parse_list(file, bytes, NULL, NULL);
}

struct node *yaml_read_file(const char *path)
{
    size_t length;
    g_autofree char *bytes = input_read_file(path, &length);

    return bytes ? yaml_parse(path, (struct span){ bytes, length }) : NULL;
}
