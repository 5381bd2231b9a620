#include <inttypes.h>

#include "admin/commands.h"
#include "admin/commands/forgotten.h"
#include "admin/print.h"
#include "audit_sql.h"
#include "core/log.h"

static bool collect(json_t *replies, void *forgotten)
{
    return json_object_update(forgotten, replies) == 0;
}

/* All of them, unlike the other faults, because each is a buyer who must be told. */
static void add_forgotten_orders(json_t *faults, json_t *replies)
{
    const char *id;
    json_t *reply;

    json_object_foreach (replies, id, reply) {
        json_t *detail = json_sprintf("user %s was told that order %" PRId64 " is theirs, which this database lacks",
                                      member_text(reply, "user_id"), member_integer(reply, "order_id"));

        json_array_append_new(faults, json_pack("{s:s, s:o, s:o}", "fault", "forgotten_order", "subject",
                                                json_sprintf("intent %s", id), "detail", detail));
    }
}

enum exit_status run_audit(const struct config *config, char **arguments)
{
    g_autoptr(database_handle) database = database_new(config);
    g_autoptr(json_t) faults = NULL;
    g_autoptr(json_t) forgotten = json_object();

    if (!database)
        return EXIT_BAD_INPUT;
    struct query *query = query_new(audit_sql);
    query_set_deadline(query, SCAN_DEADLINE_MS);
    if (!database_call(database, query, &faults))
        return database_failure(database);

    g_autoptr(session_handle) session = session_new(config);
    enum search_end end = session ? find_forgotten(session, database, true, collect, forgotten) : SEARCH_REDIS_FAILED;
    if (end == SEARCH_POSTGRES_FAILED)
        return database_failure(database);
    if (end == SEARCH_REDIS_FAILED)
        log_warning("Redis was not checked for accepted orders that this database has forgotten");
    add_forgotten_orders(faults, forgotten);

    print_json(faults);
    print_table(faults, "fault subject detail");
    if (json_array_size(faults) > 0)
        return EXIT_REFUSED;
    print_line("No faults: stock, orders, log and limits agree.");
    return EXIT_DONE;
}
