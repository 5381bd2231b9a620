/* monitor.h: what a worker shows of itself: counts, health, /metrics and systemd's status line. */
#pragma once

#include "sale/batch.h"
#include "worker/worker.h"

extern const struct route monitor_routes[]; /* their context is the worker */

struct monitor;

/* Logs the cause and returns NULL if the settings are bad. */
struct monitor *monitor_new(struct worker *worker);
void monitor_free(struct monitor *monitor);

void monitor_count_batch(struct worker *worker, const struct batch *batch, int64_t now_ms);

/* `status` is NULL if Redis did not answer. */
void monitor_take_status(struct worker *worker, const struct queue_status *status);

void monitor_tell_systemd(const struct worker *worker);
