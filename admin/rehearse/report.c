#include "admin/rehearse/report.h"

#include <inttypes.h>

#include "admin/print.h"

#define SATURATED_PERCENT 90

static int compare_waits(const void *one, const void *other)
{
    return (*(const float *)one > *(const float *)other) - (*(const float *)one < *(const float *)other);
}

/* By nearest rank, rounded up to a whole millisecond. */
static json_t *percentile(const GArray *sorted_ms, int percent)
{
    if (sorted_ms->len == 0)
        return json_null();

    float wait_ms = g_array_index(sorted_ms, float, ((int64_t)sorted_ms->len * percent + 99) / 100 - 1);
    return json_integer((json_int_t)(wait_ms + 0.999));
}

static json_int_t per_second(int64_t count, double seconds)
{
    return count ? (json_int_t)((double)count / seconds) : 0;
}

static json_t *describe(const char *status, const struct outcome *outcome)
{
    GArray *waits = outcome->waits_ms;
    double seconds = (double)(outcome->last_answered_us - outcome->first_asked_us) / G_USEC_PER_SEC;

    g_array_sort(waits, compare_waits);
    return json_pack("{s:s, s:I, s:I, s:o, s:o, s:o, s:o}", "status", status, "buyers", (json_int_t)waits->len,
                     "per_second", per_second(waits->len, seconds), "p50_ms", percentile(waits, 50), "p90_ms",
                     percentile(waits, 90), "p99_ms", percentile(waits, 99), "max_ms", percentile(waits, 100));
}

void report_print(struct tally *tally, int64_t units, json_t *faults)
{
    int64_t buyers = tally->accepted.waits_ms->len + tally->sold_out.waits_ms->len;
    int64_t rate = per_second(buyers, tally->seconds);
    int busy_percent = (int)(100 * tally->processor_seconds / tally->seconds);
    g_autoptr(json_t) answers =
        json_pack("[o, o]", describe("accepted", &tally->accepted), describe("sold_out", &tally->sold_out));
    g_autoptr(json_t) report = json_pack("{s:I, s:I, s:i, s:I, s:I, s:I, s:i, s:O, s:O}", "buyers", (json_int_t)buyers,
                                         "units", (json_int_t)units, "at_once", (int)MIN(buyers, CROWD_AT_ONCE),
                                         "elapsed_ms", (json_int_t)(tally->seconds * 1000), "per_second",
                                         (json_int_t)rate, "retries", (json_int_t)tally->retries, "sender_busy_percent",
                                         busy_percent, "answers", answers, "faults", faults);

    print_json(report);
    print_line("%" PRId64 " buyers for %" PRId64 " units were answered in %.2f s: %" PRId64 " a second, with %" PRId64
               " retries.",
               buyers, units, tally->seconds, rate, tally->retries);
    print_table(answers, "status buyers per_second p50_ms p90_ms p99_ms max_ms");
    if (busy_percent >= SATURATED_PERCENT)
        print_line("Sending the buyers took %d%% of a processor, so the servers may be faster still.", busy_percent);
    print_table(faults, "fault subject detail");
    if (json_array_size(faults) == 0)
        print_line("No faults: the audit is clean, and the orders match what buyers were told.");
}
