#include <inttypes.h>

#include "admin/commands.h"
#include "admin/print.h"
#include "admin/status_reader.h"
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

static void print_processes(const char *label, const json_t *processes)
{
    size_t i;
    const json_t *process;

    json_array_foreach (processes, i, process)
        print_line(LABEL "%s, seen %.1f s ago", i ? "" : label, member_text(process, "name"),
                   (double)member_integer(process, "seen_ms_ago") / 1000);
    if (json_array_size(processes) == 0)
        print_line(LABEL "none", label);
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
    print_processes("Workers", json_object_get(redis, "workers"));
    print_processes("Fronts", json_object_get(redis, "fronts"));
    print_line(LABEL "%" PRId64, "Dead letters", member_integer(redis, "dead_letters"));
    print_counters(json_object_get(redis, "counters"));
}

static void print_problems(const json_t *problems)
{
    size_t i;
    const json_t *problem;

    json_array_foreach (problems, i, problem)
        print_line(LABEL "%s: %s", "PROBLEM", member_text(problem, "kind"), member_text(problem, "message"));
    if (json_array_size(problems) == 0)
        print_line(LABEL "none", "Problems");
}

static void print_further_table(const json_t *rows, const char *keys)
{
    if (json_array_size(rows) > 0)
        print_line("%s", "");
    print_table(rows, keys);
}

static void print_omitted(int64_t count, const char *what)
{
    if (count > 0)
        print_line("%" PRId64 " more %s are not shown. The dashboard's filter finds any.", count, what);
}

/* In a table of their own, since most goods have neither a draw nor a standby list. */
static void print_entries(const json_t *all_goods)
{
    g_autoptr(json_t) listed = json_array();
    size_t i;
    json_t *goods;

    json_array_foreach (all_goods, i, goods) {
        if (member_text(goods, "draw_at") || member_integer(goods, "standby") || member_integer(goods, "entered") ||
            member_integer(goods, "standing_by"))
            json_array_append(listed, goods);
    }
    print_further_table(listed, "id entered draw_at draw_in standing_by standby");
}

static void print_goods(const json_t *postgres)
{
    const json_t *goods = json_object_get(postgres, "goods"), *groups = json_object_get(postgres, "groups");

    if (json_array_size(goods) == 0)
        print_line("No goods.");
    print_table(goods, "id offered sold stock available price currency state name");
    print_omitted(member_integer(postgres, "goods_omitted"), "goods");
    print_entries(goods);
    print_further_table(groups, "group offered sold left per_user_limit");
    print_omitted(member_integer(postgres, "groups_omitted"), "groups");
}

static void on_status(json_t *status, enum exit_status exit_status, void *wait)
{
    const json_t *redis = json_object_get(status, "redis"), *postgres = json_object_get(status, "postgres");

    print_json(status);
    print_problems(json_object_get(status, "problems"));
    print_line("%s", "");
    if (is_up(redis))
        print_queue(member_text(status, "queue"), redis);
    else
        print_line(LABEL "DOWN", "Redis");
    print_line("%s", "");
    if (is_up(postgres))
        print_goods(postgres);
    else
        print_line(LABEL "%s", "PostgreSQL", json_object_get(postgres, "locked") ? "LOCKED" : "DOWN");

    *(struct wait *)wait = (struct wait){ true, exit_status };
}

enum exit_status run_status(const struct config *config, char **arguments)
{
    struct wait wait = { 0 };
    g_autoptr(event_base) loop = loop_new();
    g_autoptr(status_reader_handle) reader = status_reader_new(loop, config, on_status, &wait);

    if (!reader)
        return EXIT_BAD_INPUT;
    status_reader_start(reader, NULL);
    loop_run_until(loop, &wait.finished);
    return wait.exit_status;
}
