#include "admin/commands.h"
#include "admin/print.h"
#include "admin/session.h"
#include "core/clock.h"
#include "core/log.h"

#define STILL_WITHIN_MS 10000
#define POLL_MS 20

static void on_status(const struct queue_status *status, void *session)
{
    session_answer(status ? status->batches_in_hand : QUEUE_UNCONFIRMED, session);
}

/* Workers claim nothing new in a pause, but may still commit the batches that they hold. */
static enum exit_status await_stillness(struct session *session)
{
    int64_t deadline_ms = monotonic_ms() + STILL_WITHIN_MS;

    do {
        queue_read_status(session->queue, on_status, session);
        int64_t batches_in_hand = session_await(session);
        if (batches_in_hand <= 0)
            return batches_in_hand == 0 ? EXIT_DONE : session_failure(session);
        g_usleep(POLL_MS * 1000);
    } while (monotonic_ms() < deadline_ms);

    log_error("the queue is paused, but after %d s a worker still holds a batch", STILL_WITHIN_MS / 1000);
    log_hint("It may yet be decided. Run \"orderq-admin pause\" again to wait longer.");
    return EXIT_UNAVAILABLE;
}

static enum exit_status set_paused(const struct config *config, bool paused)
{
    g_autoptr(session_handle) session = session_new(config);

    if (!session)
        return EXIT_BAD_INPUT;
    queue_set_paused(session->queue, paused, session_answer, session);
    int64_t changed = session_await(session);
    if (changed == QUEUE_UNCONFIRMED)
        return session_failure(session);

    enum exit_status status = paused ? await_stillness(session) : EXIT_DONE;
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
