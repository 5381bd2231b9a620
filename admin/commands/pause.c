#include "admin/commands.h"
#include "admin/database.h"
#include "admin/print.h"
#include "admin/session.h"
#include "await_writes_sql.h"
#include "core/clock.h"
#include "core/log.h"
#include "end_pauses_sql.h"
#include "store/upkeep.h"

#define STILL_WITHIN_MS 10000
#define POLL_MS 20

static void on_status(const struct queue_status *status, void *session)
{
    session_answer(status ? status->batches_in_hand : QUEUE_UNCONFIRMED, session);
}

static bool call_for_queue(struct database *database, const char *sql, const char *queue_name)
{
    g_autoptr(json_t) nothing = NULL;
    struct query *query = query_new(sql);

    query_add_text(query, queue_name);
    return database_call(database, query, &nothing);
}

/* Workers fetch nothing new in a pause, but may still commit the batches that they hold, and a write may outlive its
 * worker. `database` is NULL if it is not at hand. */
static enum exit_status await_stillness(struct session *session, struct database *database)
{
    int64_t deadline_ms = monotonic_ms() + STILL_WITHIN_MS;

    do {
        queue_read_status(session->queue, on_status, session);
        int64_t batches_in_hand = session_await(session);
        if (batches_in_hand == QUEUE_UNCONFIRMED)
            return session_failure(session);
        if (batches_in_hand == 0 &&
            (!database || call_for_queue(database, await_writes_sql, session->queue->config->name)))
            return EXIT_DONE;
        g_usleep(POLL_MS * 1000);
    } while (monotonic_ms() < deadline_ms);

    log_error("the queue is paused, but after %d s a batch is still being written", STILL_WITHIN_MS / 1000);
    log_hint("It may yet be decided. Run \"orderq-admin pause\" again to wait longer.");
    return EXIT_UNAVAILABLE;
}

/* At once, rather than through the queue's workers, so that those of other queues stop expiring too. */
static bool tell_database(struct database *database, const char *queue_name, const struct stoppages *stoppages)
{
    store_note_stoppages(database->store, queue_name, stoppages, database_answer, database);
    if (database_await(database) && (*stoppages->pause || call_for_queue(database, end_pauses_sql, queue_name)))
        return true;
    log_warning("PostgreSQL was not told: %s", store_failure(database->store));
    log_hint("A worker of this queue will tell it. Without one, run this again once it is back.");
    return false;
}

static enum exit_status set_paused(const struct config *config, bool paused)
{
    g_autoptr(session_handle) session = session_new(config);
    struct stoppages stoppages;

    if (!session)
        return EXIT_BAD_INPUT;
    queue_set_paused(session->queue, paused, &stoppages, session_answer, session);
    int64_t changed = session_await(session);
    if (changed == QUEUE_UNCONFIRMED)
        return session_failure(session);

    g_autoptr(database_handle) database = database_new(config);
    bool is_told = database && tell_database(database, config->queue.name, &stoppages);
    stoppages_clear(&stoppages);
    enum exit_status status = paused ? await_stillness(session, is_told ? database : NULL) : EXIT_DONE;
    if (status != EXIT_DONE)
        return status;

    g_autoptr(json_t) report = json_pack("{s:b, s:b}", "paused", paused, "changed", changed != 0);
    print_json(report);
    if (paused)
        print_line("Paused. Intents are still admitted; nothing is decided or expired until \"orderq-admin resume\".");
    else
        print_line(changed ? "Resumed." : "The queue was not paused.");
    return EXIT_DONE;
}

enum exit_status run_pause(const struct config *config, char **arguments)
{
    return set_paused(config, true);
}

enum exit_status run_resume(const struct config *config, char **arguments)
{
    return set_paused(config, false);
}
