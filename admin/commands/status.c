#include <inttypes.h>

#include "admin/commands.h"
#include "admin/print.h"
#include "admin/survey.h"
#include "core/loop.h"

#define LABEL "%-14s"

struct wait {
    bool finished;
    enum exit_status exit_status;
};

static bool is_up(const json_t *server)
{
    return json_is_true(json_object_get(server, "up"));
}

static void print_counters(json_t *counters)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const char *name;
    const json_t *count;

    json_object_foreach (counters, name, count) {
        if (json_integer_value(count) > 0)
            g_string_append_printf(line, "%s%" PRId64 " %s", line->len ? ", " : "", member_integer(counters, name),
                                   name);
    }
    print_line(LABEL "%s", "Answered", line->len ? line->str : "nothing");
}

static void print_workers(const json_t *workers)
{
    size_t i;
    const json_t *worker;

    json_array_foreach (workers, i, worker)
        print_line(LABEL "%s, seen %.1f s ago", i ? "" : "Workers", member_text(worker, "name"),
                   (double)member_integer(worker, "seen_ms_ago") / 1000);
    if (json_array_size(workers) == 0)
        print_line(LABEL "none, so nothing is decided", "Workers");
}

static void print_queue(const char *name, const json_t *redis)
{
    const json_t *oldest_ms = json_object_get(redis, "oldest_ms");

    print_line(LABEL "%s, %s", "Queue", name, json_is_true(json_object_get(redis, "paused")) ? "PAUSED" : "not paused");
    print_line(LABEL "%" PRId64, "Waiting", member_integer(redis, "depth"));
    print_line(LABEL "%" PRId64, "In flight", member_integer(redis, "in_flight"));
    if (json_is_integer(oldest_ms))
        print_line(LABEL "%.1f s", "Oldest", json_number_value(oldest_ms) / 1000);
    print_line(LABEL "%" PRId64 " a second", "Deciding", member_integer(redis, "rate"));
    print_workers(json_object_get(redis, "workers"));
    print_line(LABEL "%" PRId64, "Dead letters", member_integer(redis, "dead_letters"));
    print_counters(json_object_get(redis, "counters"));
}

static void on_status(json_t *status, void *wait)
{
    const json_t *redis = json_object_get(status, "redis"), *postgres = json_object_get(status, "postgres");
    const json_t *goods = json_object_get(postgres, "goods");

    print_json(status);
    if (is_up(redis))
        print_queue(member_text(status, "queue"), redis);
    else
        print_line(LABEL "DOWN: %s", "Redis", member_text(redis, "error"));
    print_line("%s", "");
    if (!is_up(postgres))
        print_line(LABEL "DOWN: %s", "PostgreSQL", member_text(postgres, "error"));
    else if (json_array_size(goods) == 0)
        print_line("No goods.");
    print_table(goods, "id offered sold stock name");

    *(struct wait *)wait = (struct wait){ true, is_up(redis) && is_up(postgres) ? EXIT_DONE : EXIT_UNAVAILABLE };
}

enum exit_status run_status(const struct config *config, char **arguments)
{
    struct wait wait = { 0 };
    g_autoptr(event_base) loop = loop_new();
    g_autoptr(survey_handle) survey = survey_new(loop, config, on_status, &wait);

    if (!survey)
        return EXIT_BAD_INPUT;
    survey_start(survey);
    loop_run_until(loop, &wait.finished);
    return wait.exit_status;
}
