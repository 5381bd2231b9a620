#include <inttypes.h>

#include "admin/commands.h"
#include "admin/commands/arguments.h"
#include "admin/commands/user_traces.h"
#include "admin/print.h"
#include "core/log.h"
#include "erase_user_sql.h"

#define MOST_ROUNDS 3

struct erasure {
    struct traces traces;
    char *pseudonym; /* the first that any row got */
    int64_t orders, log_rows;
};

/* No message names the buyer, since a shop may keep our output. */
static enum exit_status explain(const struct traces *traces, enum traces_end end)
{
    switch (end) {
    case TRACES_GONE:
        return EXIT_DONE;
    case TRACES_RENEWED:
        log_error("new intents of the buyer's keep being decided, and the latest are not erased");
        log_hint("Run this again once the shop has stopped sending them.");
        break;
    case TRACES_IN_FLIGHT:
        log_error("the buyer is erased, but a batch that no worker has finished may store their id in Redis again");
        log_hint("Run this again once a worker serves the queue, and it is not paused.");
        break;
    case TRACES_REDIS_FAILED:
    case TRACES_POSTGRES_FAILED:
        log_error("the buyer is erased from PostgreSQL, but their results and dead letters may be left in Redis");
        log_hint("Run this again when both servers answer.");
        return end == TRACES_REDIS_FAILED ? session_failure(traces->session) : database_failure(traces->database);
    }
    return EXIT_UNAVAILABLE;
}

static enum exit_status erase_rows(struct erasure *erasure, json_t **erased)
{
    struct query *query = query_new(erase_user_sql);

    query_add_text(query, erasure->traces.user_id);
    query_set_deadline(query, SCAN_DEADLINE_MS);
    if (!database_call(erasure->traces.database, query, erased))
        return database_failure(erasure->traces.database);

    int64_t pending = member_integer(*erased, "pending_orders"), open = member_integer(*erased, "open_entries");
    if (pending || open) {
        log_error("the buyer has %" PRId64 " pending order%s and %" PRId64 " open entr%s, so %s erased", pending,
                  pending == 1 ? "" : "s", open, open == 1 ? "y" : "ies",
                  erasure->log_rows ? "only what came earlier was" : "nothing was");
        log_hint("\"orderq-admin user show\" lists them. Pay or cancel each order, and withdraw each entry.");
        return EXIT_REFUSED;
    }
    erasure->orders += member_integer(*erased, "orders");
    erasure->log_rows += member_integer(*erased, "log_rows");
    if (erasure->log_rows && !erasure->pseudonym)
        erasure->pseudonym = g_strdup(member_text(*erased, "pseudonym"));
    return EXIT_DONE;
}

/* What was in flight during one round is erased by the next. */
static enum exit_status erase(struct erasure *erasure)
{
    enum traces_end end = TRACES_RENEWED;

    for (int round = 0; round < MOST_ROUNDS && end == TRACES_RENEWED; round++) {
        g_autoptr(json_t) erased = NULL;
        enum exit_status status = erase_rows(erasure, &erased);

        if (status != EXIT_DONE)
            return status;
        erasure->traces.pseudonym = member_text(erased, "pseudonym");
        end = erase_traces(&erasure->traces);
    }
    return explain(&erasure->traces, end);
}

enum exit_status run_user_erase(const struct config *config, char **arguments)
{
    g_autoptr(database_handle) database = argument_read("a user id", &an_id, arguments) ? database_new(config) : NULL;
    g_autoptr(session_handle) session = database ? session_new(config) : NULL;
    struct erasure erasure = { .traces = { session, database, .user_id = arguments[0] } };

    if (!session)
        return EXIT_BAD_INPUT;

    enum exit_status status = erase(&erasure);
    g_autoptr(json_t) report =
        json_pack("{s:s?, s:I, s:I, s:I, s:I}", "pseudonym", erasure.pseudonym, "orders", (json_int_t)erasure.orders,
                  "log_rows", (json_int_t)erasure.log_rows, "results", (json_int_t)erasure.traces.results,
                  "dead_letters", (json_int_t)erasure.traces.dead_letters);
    if (status == EXIT_DONE || erasure.pseudonym) {
        print_json(report);
        print_fields(report);
    }
    g_free(erasure.pseudonym);
    return status;
}
