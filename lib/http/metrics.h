/* metrics.h: Prometheus's text format. Names and help are our own constants; a label's text may be a user's. */
#pragma once

#include "http/server.h"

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

/* Starts a family whose samples have a label. `type` is "counter" or "gauge". */
void metrics_family(GString *out, const char *name, const char *help, const char *type);

/* One of its samples: name{label="text"} value. `text` is any valid UTF-8. */
void metrics_labelled(GString *out, const char *name, const char *label, const char *text, int64_t value);

void metrics_reply(struct http_request *request, const GString *metrics);
