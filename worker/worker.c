#include "worker/worker.h"

struct store *worker_new_store(struct worker *worker)
{
    struct store *store = store_new(worker->loop, &worker->config->postgres);

    if (store)
        store_expect_database(store, &worker->database_id);
    return store;
}

void log_wrong_database(const struct config *config)
{
    log_error("the queue \"%s\" is bound to another database than the one at postgres.url", config->queue.name);
    log_hint("Give each database a queue.name of its own. After a restore or pg_upgrade, run \"orderq-admin bind\".");
}

void worker_give_up(struct worker *worker)
{
    worker->exit_status = EXIT_BAD_INPUT;
    event_base_loopbreak(worker->loop);
}

void worker_give_up_binding(struct worker *worker)
{
    log_wrong_database(worker->config);
    worker_give_up(worker);
}

void worker_report_failure(struct worker *worker, const struct store *store, enum store_outcome outcome)
{
    if (outcome == STORE_WRONG_DATABASE) {
        worker_give_up_binding(worker);
    } else if (!worker->database_id && (outcome == STORE_NO_SCHEMA || store_is_password_refused(store))) {
        /* At first contact these are mistakes in the set-up. Later they may be an upgrade under way. */
        log_error("PostgreSQL: %s", store_failure(store));
        worker_give_up(worker);
    } else {
        if (outcome == STORE_NO_SCHEMA && !g_str_has_suffix(worker->postgres_outage.cause, store_failure(store)))
            worker->postgres_outage.quiet_until_ms = 0; /* it will not pass by itself, so it must not go unsaid */
        if (outage_report(&worker->postgres_outage, "PostgreSQL: %s", store_failure(store)) && outcome == STORE_LOCKED)
            log_hint("An open transaction holds a row or a table. \"orderq-admin status\" says which.");
    }
}
