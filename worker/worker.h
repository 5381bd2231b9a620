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
    enum exit_status exit_status;

    bool has_seen_schema;
    struct outage postgres_outage;

    /* What upkeep saw last. */
    bool redis_up, postgres_up;
    struct queue_status status; /* without its workers */
    int64_t moved_at_ms;        /* when the queue was last empty, paused or moving */

    struct {
        int64_t decisions[DECISION_STATUS_COUNT];
        int64_t dead_letters, batches, expired;
        struct histogram delay;
    } counts;
};

/* Logs why a call on `store` failed, sparingly, and acts on what that means for the whole worker. */
void worker_report_failure(struct worker *worker, const struct store *store, enum store_outcome outcome);
