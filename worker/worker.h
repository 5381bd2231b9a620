/* worker.h: what the parts of the daemon share. */
#pragma once

#include "config/config.h"
#include "core/log.h"
#include "http/metrics.h"
#include "queue/operate.h"
#include "store/store.h"

struct worker {
    struct event_base *loop;
    const struct config *config;
    struct queue *queue;
    struct pool *pool;
    struct upkeep *upkeep;
    struct heartbeat *heartbeat;
    struct monitor *monitor;
    char *name;
    enum exit_status exit_status;

    char *database_id; /* from its first contact with PostgreSQL, for life. Until then it leaves the queue alone. */
    bool is_bound;     /* to the queue, as Redis has confirmed */
    struct outage postgres_outage;

    /* What the heartbeat and upkeep saw last. */
    bool redis_up, postgres_up, may_vouch;
    struct queue_status status; /* without its workers, fronts or database */
    const struct durability_fault *redis_fault;

    struct {
        int64_t decisions[DECISION_STATUS_COUNT];
        int64_t dead_letters, batches, expired;
        struct histogram delay;
    } counts;
};

/* A connection whose every call checks that it reaches the worker's database. Logs the cause and returns NULL if the
 * settings are bad. */
struct store *worker_new_store(struct worker *worker);

/* Logs why a call on `store` failed, sparingly, and gives up if that shows a mistake in the set-up. */
void worker_report_failure(struct worker *worker, const struct store *store, enum store_outcome outcome);

/* Ends the loop, with exit status 2. */
void worker_give_up(struct worker *worker);
void worker_give_up_binding(struct worker *worker);

/* Says that the queue is another database's, and what to do. */
void log_wrong_database(const struct config *config);
