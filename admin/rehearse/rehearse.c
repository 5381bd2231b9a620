/* `orderq-admin rehearse`: a whole sale on the configured servers, which leaves nothing there. */
#include <inttypes.h>

#include "admin/commands.h"
#include "admin/print.h"
#include "admin/rehearse/interrupt.h"
#include "admin/rehearse/report.h"
#include "core/log.h"

#define DEFAULT_BUYERS 100000
#define MAX_COUNT 10000000

static char *buyers_option, *units_option;

const GOptionEntry rehearse_options[] = {
    { "buyers", 0, 0, G_OPTION_ARG_FILENAME, &buyers_option,
      "Buyers, who want one unit each (default " G_STRINGIFY(DEFAULT_BUYERS) ")", "N" },
    { "units", 0, 0, G_OPTION_ARG_FILENAME, &units_option, "Units on sale (default: enough for half of them)", "N" },
    { 0 },
};

static bool read_count(const char *option, const char *text, int64_t fallback, int64_t *count)
{
    *count = fallback;
    if (!text || text_to_count(text, 1, MAX_COUNT, count))
        return true;
    log_error("%s must be a whole number from 1 to %d in plain digits, not \"%s\"", option, MAX_COUNT, text);
    return false;
}

/* The audit sees only the database. This adds what buyers were told, and what they should have been. */
static void compare_sales(json_t *faults, int64_t due, int64_t told, int64_t sold)
{
    if (told == due && sold == due)
        return;

    g_autofree char *detail = g_strdup_printf(
        "%" PRId64 " should have sold; %" PRId64 " did, and %" PRId64 " buyers were told accepted", due, sold, told);
    json_array_append_new(faults,
                          json_pack("{s:s, s:s, s:s}", "fault", "answers", "subject", STAGE_GOODS, "detail", detail));
}

static enum exit_status review(const struct stage *stage, struct tally *tally, int64_t buyers, int64_t units)
{
    g_autoptr(json_t) faults = NULL;
    g_autoptr(json_t) goods = NULL;
    enum exit_status status = child_run("orderq-admin audit --json", stage->environment, "", &faults);

    if (status <= EXIT_REFUSED)
        status = child_run("orderq-admin goods list --json", stage->environment, "", &goods);
    if (status != EXIT_DONE || !faults)
        return MAX(status, EXIT_REFUSED);

    compare_sales(faults, MIN(buyers, units), tally->accepted.waits_ms->len,
                  member_integer(json_array_get(goods, 0), "sold"));
    report_print(tally, units, faults);
    fflush(stdout);
    return json_array_size(faults) ? EXIT_REFUSED : EXIT_DONE;
}

static enum exit_status perform(const struct scratch *scratch, int64_t buyers, int64_t units)
{
    struct stage stage;
    struct tally tally;
    enum exit_status status = stage_open(&stage, scratch, units);
    bool is_cut_short = false;

    if (status == EXIT_DONE) {
        is_cut_short = !crowd_rush(&stage, buyers, &tally);
        if (!is_cut_short)
            status = review(&stage, &tally, buyers, units);
        tally_clear(&tally);
    }

    /* A daemon that gave up knows best why. */
    enum exit_status daemons = stage_close(&stage);
    if (!is_cut_short || daemons != EXIT_DONE)
        return MAX(status, daemons);
    log_error("the rehearsal was cut short");
    return EXIT_UNAVAILABLE;
}

enum exit_status run_rehearse(const struct config *config, char **arguments)
{
    struct scratch scratch;
    int64_t buyers, units;

    if (!read_count("--buyers", buyers_option, DEFAULT_BUYERS, &buyers) ||
        !read_count("--units", units_option, (buyers + 1) / 2, &units) || !stage_can_share_settings(config))
        return EXIT_BAD_INPUT;

    interrupts_defer();
    enum exit_status status = scratch_create(&scratch, config);
    if (status == EXIT_DONE)
        status = perform(&scratch, buyers, units);

    enum exit_status removal = scratch_remove(&scratch);
    interrupts_deliver();
    return MAX(status, removal);
}
