#include "admin/commands/item_tables.h"

#include <inttypes.h>

#include "admin/print.h"

void print_item_table(json_t *rows, const char *keys)
{
    for (size_t i = 0; !print_wants_json && i < json_array_size(rows); i++) {
        json_t *row = json_array_get(rows, i), *items = json_object_get(row, "items");
        g_autoptr(GString) cell = g_string_new(NULL);

        for (size_t n = 0; n < json_array_size(items); n++) {
            const json_t *item = json_array_get(items, n);

            g_string_append_printf(cell, "%s%s=%" PRId64, n ? " " : "", member_text(item, "goods_id"),
                                   member_integer(item, "quantity"));
        }
        json_object_set_new(row, "items", json_string(cell->str));
    }
    print_table(rows, keys);
}
