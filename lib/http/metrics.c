#include "http/metrics.h"

#include <inttypes.h>

static const int bounds_ms[HISTOGRAM_BUCKETS] = {
    2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10000, 30000, 60000
};

void histogram_observe(struct histogram *histogram, int64_t duration_ms)
{
    int bucket = 0;

    while (bucket < HISTOGRAM_BUCKETS && duration_ms > bounds_ms[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_ms += MAX(duration_ms, 0);
}

void metrics_family(GString *out, const char *name, const char *help, const char *type)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_counter(GString *out, const char *name, const char *help, int64_t value)
{
    metrics_family(out, name, help, "counter");
    g_string_append_printf(out, "%s %" PRId64 "\n", name, value);
}

void metrics_gauge(GString *out, const char *name, const char *help, int64_t value)
{
    metrics_family(out, name, help, "gauge");
    g_string_append_printf(out, "%s %" PRId64 "\n", name, value);
}

void metrics_histogram(GString *out, const char *name, const char *help, const struct histogram *histogram)
{
    int64_t count = 0;

    metrics_family(out, name, help, "histogram");
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        count += histogram->counts[bucket];
        g_string_append_printf(out, "%s_bucket{le=\"%g\"} %" PRId64 "\n", name, bounds_ms[bucket] / 1e3, count);
    }
    count += histogram->counts[HISTOGRAM_BUCKETS];
    g_string_append_printf(out, "%s_bucket{le=\"+Inf\"} %" PRId64 "\n", name, count);
    g_string_append_printf(out, "%s_sum %.3f\n", name, (double)histogram->sum_ms / 1e3);
    g_string_append_printf(out, "%s_count %" PRId64 "\n", name, count);
}

void metrics_labelled(GString *out, const char *name, const char *label, const char *text, int64_t value)
{
    g_string_append_printf(out, "%s{%s=\"", name, label);
    for (; *text; text++) {
        if (strchr("\\\"\n", *text))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *text == '\n' ? 'n' : *text);
    }
    g_string_append_printf(out, "\"} %" PRId64 "\n", value);
}

void metrics_reply(struct http_request *request, const GString *metrics)
{
    http_reply(request, 200, "text/plain; version=0.0.4; charset=utf-8", (struct span){ metrics->str, metrics->len });
}
