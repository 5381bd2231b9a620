#include <inttypes.h>

#include "admin/commands.h"
#include "admin/commands/goods_values.h"
#include "admin/database.h"
#include "admin/print.h"
#include "core/log.h"
#include "restock_sql.h"

enum exit_status run_goods_restock(const struct config *config, char **arguments)
{
    const char *id = arguments[0], *units = arguments[1];
    g_autoptr(json_t) goods = NULL;

    if (!text_to_count(units, 1, UNITS_MAX, &(int64_t){ 0 })) {
        log_error("UNITS must be a whole number from 1 to %" PRId64 " in plain digits, not \"%s\"", UNITS_MAX, units);
        return EXIT_BAD_INPUT;
    }

    struct query *query = query_new(restock_sql);
    query_add_text(query, id);
    query_add_text(query, units);
    enum exit_status status = database_ask(config, query, &goods);
    if (status == EXIT_UNAVAILABLE)
        log_hint("Each restock adds again, so look at \"orderq-admin goods list\" before you repeat it.");
    if (status != EXIT_DONE)
        return status;
    if (!goods) {
        log_error("there is no goods \"%s\"", id);
        return EXIT_REFUSED;
    }
    print_json(goods);
    print_line("%s has %" PRId64 " left, of %" PRId64 " offered.", id, member_integer(goods, "stock"),
               member_integer(goods, "offered"));
    return EXIT_DONE;
}
