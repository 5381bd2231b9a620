/* metrics.h: Prometheus's text format. Names, labels and help are all our own constants. */
#pragma once

#include "http/server.h"
#include "sale/reply.h"

#define HISTOGRAM_BUCKETS 14

/* Of durations. Starts zeroed. */
struct histogram {
    int64_t counts[HISTOGRAM_BUCKETS + 1]; /* the last is for what exceeds every bound */
    int64_t sum_ms;
};

void histogram_observe(struct histogram *histogram, int64_t duration_ms);

void metrics_counter(GString *out, const char *name, const char *help, int64_t value);
void metrics_gauge(GString *out, const char *name, const char *help, int64_t value);
void metrics_histogram(GString *out, const char *name, const char *help, const struct histogram *histogram);

/* A counter for each of the first `status_count` statuses. */
void metrics_by_status(GString *out, const char *name, const char *help, const int64_t *counts, int status_count);

void metrics_reply(struct evhttp_request *request, const GString *metrics);
