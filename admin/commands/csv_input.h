/* csv_input.h: reads a table as spreadsheets save one: UTF-8, with commas, semicolons or tabs, and perhaps a title
 * above the header. Every failure is logged with the file's name and the line. */
#pragma once

#include "core/text.h"

struct csv_row {
    int line;         /* where it starts, from 1 */
    char separator;   /* of the file */
    GPtrArray *keys;  /* the headings, spelled as keys: "On Sale" is on_sale. A column without one has "". */
    GPtrArray *cells; /* may be fewer or more than the keys */
};

struct csv_visitor {
    bool (*is_key)(const char *key);                         /* the header is the line with the most of them */
    bool (*visit)(const struct csv_row *row, void *context); /* the header, and then each row that is not blank */
    void *context;
};

/* Returns false on failure, or as soon as a visit does. */
bool csv_read(const char *file, struct span bytes, const struct csv_visitor *visitor);

/* Takes white space off both ends in place, no-break spaces too. */
char *cell_strip(char *cell);
