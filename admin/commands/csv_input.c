#include "admin/commands/csv_input.h"

#include <csv.h>

#include "core/log.h"

#define MAX_TITLE_LINES 50
#define MAX_CELLS 16384 /* as many as a sheet has columns */
#define LENIENT CSV_REPALL_NL
#define STRICT (LENIENT | CSV_STRICT | CSV_STRICT_FINI)

struct reader {
    const char *file;
    const struct csv_visitor *visitor;
    struct csv_parser parser;
    struct csv_row row;
    bool is_in_row, has_failed;
};

struct header {
    struct span rest; /* of the file, from the header on */
    int line, key_count;
    char separator;
};

static bool refuse(const char *file, int line, const char *cause)
{
    log_error("%s line %d: %s", file, line, cause);
    return false;
}

char *cell_strip(char *cell)
{
    char *start = cell, *end = cell + strlen(cell);

    while (start < end && g_unichar_isspace(g_utf8_get_char(start)))
        start = g_utf8_next_char(start);
    while (start < end && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    *end = '\0';
    return memmove(cell, start, end - start + 1);
}

static char *key_of(char *heading)
{
    GString *key = g_string_new(NULL);

    for (const char *at = cell_strip(heading); *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);

        if (!g_unichar_isspace(character) && character != '-')
            g_string_append_unichar(key, g_unichar_tolower(character));
        else if (!key->len || key->str[key->len - 1] != '_')
            g_string_append_c(key, '_');
    }
    return g_string_free(key, FALSE);
}

/* With its ending, which is LF, CRLF or CR. */
static struct span take_line(struct span *rest)
{
    const char *at = rest->bytes, *end = at + rest->length;

    while (at < end && *at != '\r' && *at != '\n')
        at++;
    at += at < end && *at == '\r';
    at += at < end && *at == '\n';

    struct span line = { rest->bytes, at - rest->bytes };
    *rest = (struct span){ at, end - at };
    return line;
}

static void on_cell(void *bytes, size_t length, void *context)
{
    GPtrArray *cells = ((struct reader *)context)->row.cells;

    if (cells->len <= MAX_CELLS)
        g_ptr_array_add(cells, g_strndup(length ? bytes : "", length));
}

static void reader_start(struct reader *reader, char separator, unsigned char options)
{
    csv_init(&reader->parser, options);
    csv_set_delim(&reader->parser, separator);
    csv_set_blk_size(&reader->parser, 1 << 16); /* its buffer grows by steps of this size */
    reader->row.separator = separator;
    reader->row.keys = g_ptr_array_new_with_free_func(g_free);
    reader->row.cells = g_ptr_array_new_with_free_func(g_free);
}

static void reader_end(struct reader *reader)
{
    csv_free(&reader->parser);
    g_ptr_array_unref(reader->row.keys);
    g_ptr_array_unref(reader->row.cells);
}

static int count_keys(struct span line, char separator, const struct csv_visitor *visitor)
{
    struct reader reader = { 0 };
    int count = 0;

    reader_start(&reader, separator, LENIENT);
    csv_parse(&reader.parser, line.bytes, line.length, on_cell, NULL, &reader);
    csv_fini(&reader.parser, on_cell, NULL, &reader);
    for (guint i = 0; i < reader.row.cells->len; i++) {
        g_autofree char *key = key_of(reader.row.cells->pdata[i]);
        count += visitor->is_key(key);
    }
    reader_end(&reader);
    return count;
}

static struct header find_header(struct span rest, const struct csv_visitor *visitor)
{
    struct header best = { 0 };

    for (int number = 1; rest.length && number <= MAX_TITLE_LINES + 1; number++) {
        struct span from_here = rest, line = take_line(&rest);

        for (const char *separator = ",;\t"; *separator; separator++) {
            int count = count_keys(line, *separator, visitor);
            if (count > best.key_count)
                best = (struct header){ from_here, number, count, *separator };
        }
    }
    return best;
}

static bool is_blank(const GPtrArray *cells)
{
    for (guint i = 0; i < cells->len; i++) {
        g_autofree char *cell = g_strdup(cells->pdata[i]);
        if (*cell_strip(cell))
            return false;
    }
    return true;
}

static bool take_row(const struct reader *reader)
{
    const struct csv_row *row = &reader->row;

    if (row->cells->len > MAX_CELLS)
        return refuse(reader->file, row->line, "more than " G_STRINGIFY(MAX_CELLS) " columns");
    if (is_blank(row->cells))
        return true;
    if (row->keys->len == 0) {
        for (guint i = 0; i < row->cells->len; i++)
            g_ptr_array_add(row->keys, key_of(row->cells->pdata[i]));
    }
    return reader->visitor->visit(row, reader->visitor->context);
}

static void on_row(int ending, void *context)
{
    struct reader *reader = context;

    reader->has_failed = reader->has_failed || !take_row(reader);
    reader->is_in_row = false;
    g_ptr_array_set_size(reader->row.cells, 0);
}

/* Strict, since a stray quote would swallow the rows after it. One inside a bare cell, as in 12" pizza, cannot. */
static bool parse_line(struct reader *reader, struct span line)
{
    struct csv_parser *parser = &reader->parser;
    size_t done = 0;

    while ((done += csv_parse(parser, line.bytes + done, line.length - done, on_cell, on_row, reader)) < line.length) {
        if (parser->quoted)
            return false;
        csv_set_opts(parser, LENIENT);
        csv_parse(parser, line.bytes + done++, 1, on_cell, on_row, reader);
        csv_set_opts(parser, STRICT);
    }
    return true;
}

static bool read_rows(struct reader *reader, struct header header)
{
    bool is_well_quoted = true;

    for (int number = header.line; header.rest.length && is_well_quoted && !reader->has_failed; number++) {
        if (!reader->is_in_row)
            reader->row.line = number;
        reader->is_in_row = true;
        is_well_quoted = parse_line(reader, take_line(&header.rest));
    }
    if (!is_well_quoted || csv_fini(&reader->parser, on_cell, on_row, reader) != 0)
        return refuse(reader->file, reader->row.line,
                      "a cell that starts with a quote must end with one, and double any inside it");
    return !reader->has_failed;
}

static bool check_encoding(const char *file, struct span bytes)
{
    const char *bad;
    int line = 0;

    if (g_utf8_validate_len(bytes.bytes, bytes.length, &bad))
        return true;
    for (; bytes.bytes <= bad; line++)
        take_line(&bytes);
    return refuse(file, line, "this is not UTF-8 text; save the sheet as \"CSV UTF-8\"");
}

bool csv_read(const char *file, struct span bytes, const struct csv_visitor *visitor)
{
    const struct span mark = span_of("\ufeff");
    struct reader reader = { .file = file, .visitor = visitor };

    if (!check_encoding(file, bytes))
        return false;
    if (span_compare((struct span){ bytes.bytes, MIN(bytes.length, mark.length) }, mark) == 0)
        bytes = (struct span){ bytes.bytes + mark.length, bytes.length - mark.length };

    struct header header = find_header(bytes, visitor);
    if (!header.key_count)
        return refuse(file, 1,
                      span_trim(bytes).length ? "found no header that names the columns, such as id,name,price,offered"
                                              : "the file is empty");
    reader_start(&reader, header.separator, STRICT);
    bool is_read = read_rows(&reader, header);
    reader_end(&reader);
    return is_read;
}
