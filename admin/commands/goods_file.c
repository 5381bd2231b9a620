#include "admin/commands/goods_file.h"

#include "admin/commands/csv_input.h"
#include "admin/commands/goods_values.h"
#include "admin/csv_output.h"
#include "config/yaml_file.h"
#include "core/log.h"

struct field {
    const char *key;
    const struct value_kind *kind;
    bool may_be_none;
};

static const struct field goods_fields[] = {
    { "id", &an_id, false },
    { "name", &a_name, false },
    { "sku", &a_sku, true },
    { "price", &a_price, false },
    { "currency", &a_currency, true },
    { "offered", &a_unit_count, false },
    { "on_sale", &a_flag, false },
    { "starts_at", &an_instant, true },
    { "ends_at", &an_instant, true },
    { "per_user_limit", &a_limit, true },
    { "pay_within", &a_duration, true },
    { "draw_at", &an_instant, true },
    { "standby", &a_list_length, true },
    { "groups", &a_group_list, true },
    { 0 },
};

static const struct field group_fields[] = {
    { "group", &an_id, false },
    { "offered", &a_unit_count, true },
    { "per_user_limit", &a_limit, true },
    { 0 },
};

/* What an entry is of. */
struct subject {
    const char *noun;
    const struct field *fields; /* the first is its id */
    GHashTable *lines_by_id;
};

struct reader {
    struct goods_file *file;
    struct subject goods, group;
    bool has_header;
};

struct entry {
    struct node place;
    const struct subject *subject;
    json_t *members;
    bool is_bad;
};

static const struct field *find_field(const struct field *field, const char *key)
{
    while (field->key && !g_str_equal(field->key, key))
        field++;
    return field->key ? field : NULL;
}

static bool is_key(const char *key)
{
    return find_field(goods_fields, key) || find_field(group_fields, key);
}

const char **goods_file_keys(void)
{
    const char **keys = g_new0(const char *, G_N_ELEMENTS(goods_fields) + 1);
    size_t count = 0;

    for (; goods_fields[count].key; count++)
        keys[count] = goods_fields[count].key;
    keys[count] = group_fields[0].key;
    return keys;
}

bool goods_file_count_bad(struct goods_file *file)
{
    if (++file->bad_count < GOODS_FILE_MAX_BAD_ENTRIES)
        return true;
    log_error("%s: stopped after %d bad entries; there may be more", file->name, file->bad_count);
    return false;
}

static bool refuse_key(const struct subject *subject, const struct node *place, const char *key, const char *remark)
{
    g_autoptr(GString) keys = g_string_new(NULL);

    if (g_str_equal(key, "stock") || g_str_equal(key, "sold") || g_str_equal(key, "available"))
        return node_error(place, "%s cannot be set from a file; write offered, the units offered in all", key);
    if (g_str_equal(key, "group"))
        return node_error(place, "this has both id and group; to put a goods in a group, write groups");
    for (const struct field *field = subject->fields; field->key; field++)
        g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", field->key);
    return node_error(place, "unknown key \"%.200s\"%s; a %s has %s", key, remark, subject->noun, keys->str);
}

static bool refuse_value(const struct node *place, const struct field *field, const struct value *value)
{
    if (value->fault)
        return node_error(place, "%s \"%.200s\" %s", field->key, value->text, value->fault);
    if (!*value->text)
        return node_error(place, "%s has no value; it must be %s", field->key, field->kind->expected);
    return node_error(place, "%s must be %s, not \"%.200s\"", field->key, field->kind->expected, value->text);
}

/* Empty text is none. */
static bool set_member(struct entry *entry, const struct node *place, const struct field *field, struct value value)
{
    json_t *none = !field->may_be_none ? NULL : field->kind == &a_group_list ? json_array() : json_null();
    json_t *member = *value.text ? field->kind->read(&value) : json_incref(none);

    json_decref(none);
    return member ? json_object_set_new(entry->members, field->key, member) == 0 : refuse_value(place, field, &value);
}

static struct entry entry_start(struct reader *reader, int line, bool has_id, bool has_group)
{
    struct entry entry = { .place = { .file = reader->file->name, .line = line }, .members = json_object() };

    entry.subject = has_group && !has_id ? &reader->group : &reader->goods;
    if (!has_id && !has_group)
        entry.is_bad = !node_error(&entry.place, "this goods has no id");
    return entry;
}

/* Whether it has an id that no earlier entry has. */
static bool claim_id(struct entry *entry)
{
    const char *key = entry->subject->fields[0].key, *id = member_text(entry->members, key);
    int first_line = id ? GPOINTER_TO_INT(g_hash_table_lookup(entry->subject->lines_by_id, id)) : 0;

    if (first_line)
        return node_error(&entry->place, "repeated %s \"%s\", first on line %d", key, id, first_line);
    return id && g_hash_table_insert(entry->subject->lines_by_id, g_strdup(id), GINT_TO_POINTER(entry->place.line));
}

/* Returns whether to go on. A bad group is taken as far as it is good, so that its goods are not called bad too. */
static bool entry_end(struct reader *reader, struct entry *entry)
{
    struct goods_file *file = reader->file;
    g_autoptr(json_t) members = entry->members;
    bool is_group = entry->subject == &reader->group, has_own_id = claim_id(entry);

    ++*(is_group ? &file->group_count : &file->goods_count);
    if (file->goods_count + file->group_count > GOODS_FILE_MAX_ENTRIES)
        return node_error(&entry->place, "a file may have at most %d entries; split it", GOODS_FILE_MAX_ENTRIES);
    if (has_own_id && (!entry->is_bad || is_group))
        file->take(members, entry->place.line, file->context);
    return (has_own_id && !entry->is_bad) || goods_file_count_bad(file);
}

static bool read_yaml_groups(struct entry *entry, const struct node *list, const struct field *field)
{
    json_t *groups = json_array();

    json_object_set_new(entry->members, field->key, groups);
    for (guint i = 0; i < list->children->len; i++) {
        const struct node *element = list->children->pdata[i];
        struct value value = { .text = element->text ? element->text : "" };

        if (!group_list_add(groups, &value))
            return refuse_value(element, field, &value);
    }
    return true;
}

static bool read_yaml_member(struct entry *entry, const struct node *member)
{
    const struct field *field = find_field(entry->subject->fields, member->key);

    if (!field)
        return refuse_key(entry->subject, member, member->key,
                          member->kind == NODE_NULL ? " (between { and }, a comma ends a value that is not quoted)"
                                                    : "");
    if (member->kind == NODE_LIST && field->kind == &a_group_list)
        return read_yaml_groups(entry, member, field);
    if (member->kind == NODE_LIST || member->kind == NODE_MAP)
        return node_error(member, "%s must be %s; quote text that starts with [ or {", field->key,
                          field->kind == &a_group_list ? field->kind->expected : "a single value");

    g_autofree char *text = g_strdup(member->text ? member->text : "");
    if (field->kind != &an_id) /* an id is taken exactly, as in an intent */
        g_strstrip(text);
    return set_member(entry, member, field, (struct value){ .text = text });
}

static bool has_member(const struct node *map, const char *key)
{
    for (guint i = 0; i < map->children->len; i++) {
        if (g_str_equal(((const struct node *)map->children->pdata[i])->key, key))
            return true;
    }
    return false;
}

static bool read_yaml_entry(const struct node *node, void *context)
{
    struct reader *reader = context;

    if (node->kind != NODE_MAP) {
        node_error(node, "expected a goods, such as {id: phone, name: Phone X, price: 199.00, offered: 100}");
        return goods_file_count_bad(reader->file);
    }

    struct entry entry = entry_start(reader, node->line, has_member(node, "id"), has_member(node, "group"));
    for (guint i = 0; i < node->children->len; i++)
        entry.is_bad |= !read_yaml_member(&entry, node->children->pdata[i]);
    return entry_end(reader, &entry);
}

static bool read_yaml(struct reader *reader, struct span bytes)
{
    g_autoptr(yaml_root) root = yaml_parse_list(reader->file->name, bytes, read_yaml_entry, reader);

    if (!root || root->kind == NODE_LIST)
        return root != NULL;
    return node_error(root, "%sexpected a list of goods, each starting with \"- id: \"%s",
                      root->kind == NODE_NULL ? "the file is empty; " : "",
                      root->kind == NODE_TEXT ? "; if this is CSV, add --csv" : "");
}

static bool read_csv_header(const struct reader *reader, const struct csv_row *row)
{
    struct node place = { .file = reader->file->name, .line = row->line };
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_good = true;

    for (guint i = 0; i < row->keys->len; i++) {
        char *key = row->keys->pdata[i];

        if (*key && !g_hash_table_add(seen, key))
            return node_error(&place, "two columns are headed \"%.200s\"", key);
        if (*key && !is_key(key))
            is_good = refuse_key(&reader->goods, &place, key, " in the header");
    }
    if (!g_hash_table_contains(seen, "id") && !g_hash_table_contains(seen, "group"))
        return node_error(&place, "the header has no id column");
    return is_good;
}

/* Returns the cell's text, stripped in place unless it is guarded. */
static const char *strip_cell(const struct csv_row *row, guint column)
{
    char *cell = row->cells->pdata[column];

    return csv_is_guarded(cell) ? cell : cell_strip(cell);
}

static bool has_cell(const struct csv_row *row, const char *key)
{
    guint column;

    return g_ptr_array_find_with_equal_func(row->keys, key, g_str_equal, &column) && column < row->cells->len &&
           *strip_cell(row, column);
}

static bool read_cell(struct entry *entry, const char *key, const char *written)
{
    const struct field *field = find_field(entry->subject->fields, key);
    g_autofree char *cell = csv_without_inner_guards(written);

    if (!field)
        return refuse_key(entry->subject, &entry->place, key, "");
    if (csv_is_guarded(cell))
        return set_member(entry, &entry->place, field, (struct value){ .text = cell + 1 });
    return set_member(entry, &entry->place, field,
                      (struct value){ .text = field->may_be_none && csv_is_null(cell) ? "" : cell, .is_cell = true });
}

static bool read_csv_row(const struct csv_row *row, void *context)
{
    struct reader *reader = context;

    if (!reader->has_header)
        return reader->has_header = read_csv_header(reader, row);

    struct entry entry = entry_start(reader, row->line, has_cell(row, "id"), has_cell(row, "group"));
    for (guint i = 0; i < row->cells->len; i++) {
        const char *key = i < row->keys->len ? row->keys->pdata[i] : NULL, *cell = strip_cell(row, i);

        /* Even an empty cell too many may come of 1,299.00 having pushed the others along. */
        if (!key && (*cell || row->separator == ',')) {
            entry.is_bad = !node_error(&entry.place, "%u cells, but the header has %u; quote a cell that has a \"%c\"",
                                       row->cells->len, row->keys->len, row->separator);
            break;
        }
        if (*cell && !*key) {
            entry.is_bad = !node_error(&entry.place, "column %u has \"%.200s\", but no heading", i + 1, cell);
            break;
        }
        if (*cell)
            entry.is_bad |= !read_cell(&entry, key, cell);
    }
    return entry_end(reader, &entry);
}

bool goods_file_parse(struct goods_file *file, struct span bytes)
{
    g_autoptr(GHashTable) goods_lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) group_lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct reader reader = { .file = file,
                             .goods = { "goods", goods_fields, goods_lines },
                             .group = { "group", group_fields, group_lines } };

    return file->is_csv ? csv_read(file->name, bytes, &(struct csv_visitor){ is_key, read_csv_row, &reader })
                        : read_yaml(&reader, bytes);
}
