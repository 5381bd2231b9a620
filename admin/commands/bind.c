#include "admin/commands.h"
#include "admin/commands/forgotten.h"
#include "admin/print.h"
#include "core/log.h"
#include "queue/results.h"
#include "sale/reply.h"
#include "store/schema.h"

struct binding {
    struct session *session;
    json_t *accepted;
    int64_t forgotten;
};

static bool forget(json_t *replies, void *context)
{
    struct binding *binding = context;
    g_autoptr(GPtrArray) ids = g_ptr_array_new();
    const char *id;
    json_t *reply;

    /* Before it is forgotten, since this is then the only record of a buyer who must be told. */
    json_object_foreach (replies, id, reply) {
        g_ptr_array_add(ids, (char *)id);
        if (status_named(span_of(member_text(reply, "status"))) == STATUS_ACCEPTED) {
            g_autofree char *json = json_dumps(reply, JSON_COMPACT);

            print_line("%s", json);
            json_array_append(binding->accepted, reply);
        }
    }
    fflush(stdout);
    binding->forgotten += ids->len;
    queue_forget_results(binding->session->queue, ids, session_answer, binding->session);
    return session_await(binding->session) != QUEUE_UNCONFIRMED;
}

static enum exit_status move_queue(struct binding *binding, struct database *database, const char *database_id)
{
    struct session *session = binding->session;

    queue_begin_binding(session->queue, database_id, session_answer, session);
    if (session_await(session) == QUEUE_UNCONFIRMED)
        return session_failure(session);

    enum search_end end = find_forgotten(session, database, false, forget, binding);
    if (end != SEARCH_FINISHED)
        return end == SEARCH_REDIS_FAILED ? session_failure(session) : database_failure(database);
    queue_end_binding(session->queue, database_id, session_answer, session);
    return session_await(session) == QUEUE_UNCONFIRMED ? session_failure(session) : EXIT_DONE;
}

enum exit_status run_bind(const struct config *config, char **arguments)
{
    g_autoptr(session_handle) session = session_new(config);
    g_autoptr(database_handle) database = session ? database_new(config) : NULL;
    g_autoptr(json_t) accepted = json_array();
    g_autofree char *database_id = NULL;

    if (!database)
        return EXIT_BAD_INPUT;
    store_identify(database->store, &database_id, database_answer, database);
    if (!database_await(database))
        return database_failure(database);
    store_expect_database(database->store, &database_id);

    struct binding binding = { session, accepted, 0 };
    enum exit_status status = move_queue(&binding, database, database_id);
    g_autoptr(json_t) report =
        json_pack("{s:I, s:O}", "forgotten", (json_int_t)binding.forgotten, "accepted", accepted);
    if (status == EXIT_DONE || binding.forgotten)
        print_json(report);
    if (status == EXIT_DONE)
        print_line("The queue \"%s\" is bound to this database. Results forgotten: %" G_GINT64_FORMAT
                   ", of which accepted: %zu.",
                   config->queue.name, binding.forgotten, json_array_size(accepted));
    else
        log_hint("Run \"orderq-admin bind\" again, to finish.");
    return status;
}
