#include "producer/print.h"

#include <inttypes.h>
#include <unistd.h>

#include "core/clock.h"

#define FIRST_PROGRESS_MS 300
#define PROGRESS_EVERY_MS 100

void printer_init(struct printer *printer, bool as_json, bool for_file)
{
    *printer = (struct printer){ .as_json = as_json,
                                 .shows_progress = for_file && isatty(STDERR_FILENO),
                                 .unwritten = g_string_new(NULL),
                                 .started_at_ms = monotonic_ms(),
                                 .progress_due_ms = monotonic_ms() + FIRST_PROGRESS_MS };
}

static void append_stored_details(GString *out, const char *stored)
{
    g_autoptr(json_t) reply = json_loads(stored, 0, NULL);
    const char *goods_id, *price, *expires_at = NULL, *error;
    json_int_t order_id, quantity;
    g_autofree char *details = NULL;

    if (json_unpack(reply, "{s:I, s:I, s:s, s:s, s?s}", "order_id", &order_id, "quantity", &quantity, "goods_id",
                    &goods_id, "price", &price, "expires_at", &expires_at) == 0)
        details = g_strdup_printf(", order %lld: %lld x %s at %s%s%s", order_id, quantity, goods_id, price,
                                  expires_at ? ", to be paid by " : "", expires_at ? expires_at : "");
    else if (json_unpack(reply, "{s:s}", "error", &error) == 0)
        details = g_strconcat(": ", error, NULL);
    if (details) {
        g_autofree char *printable = text_printable(span_of(details));
        text_append(out, printable);
    }
}

static void append_for_people(GString *out, const struct reply *reply)
{
    if (reply->line)
        g_string_append_printf(out, "line %" PRId64 ": ", reply->line);
    if (*reply->intent->id) {
        text_append(out, reply->intent->id);
        text_append(out, ": ");
    }
    text_append(out, statuses[reply->status].name);

    if (reply->position) {
        text_append(out, " at position ");
        text_append_integer(out, reply->position);
    } else if (reply->status == STATUS_CONFLICT) {
        text_append(out, ": this id was used for another user, goods or quantity");
    } else if (reply->error) {
        g_autofree char *printable = text_printable(span_of(reply->error));
        g_string_append_printf(out, ": %s", printable);
    } else if (reply->stored && (reply->status == STATUS_ACCEPTED || reply->status == STATUS_INVALID)) {
        append_stored_details(out, reply->stored);
    }
}

void printer_add(struct printer *printer, const struct submission *submission)
{
    const struct reply *reply = &submission->applicant.reply;
    bool wait_ran_out = submission->wait_ms && reply->status == STATUS_QUEUED;

    if (printer->as_json)
        reply_append_json(printer->unwritten, reply);
    else
        append_for_people(printer->unwritten, reply);
    g_string_append_c(printer->unwritten, '\n');

    printer->total++;
    printer->counts[reply->status]++;
    printer->exit_status =
        MAX(printer->exit_status, wait_ran_out ? EXIT_UNAVAILABLE : statuses[reply->status].exit_status);
}

static void print_counts(const struct printer *printer, const char *ending)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const char *separator = ":";

    g_string_printf(line, "%" PRId64 " intent%s in %.1f s", printer->total, printer->total == 1 ? "" : "s",
                    (double)(monotonic_ms() - printer->started_at_ms) / 1000);
    for (enum status status = 0; status < STATUS_COUNT; status++) {
        if (printer->counts[status]) {
            g_string_append_printf(line, "%s %" PRId64 " %s", separator, printer->counts[status],
                                   statuses[status].name);
            separator = ",";
        }
    }
    fprintf(stderr, "%s%s", line->str, ending);
}

static void erase_progress(struct printer *printer)
{
    if (printer->progress_is_shown)
        fputs("\r\033[K", stderr);
    printer->progress_is_shown = false;
}

bool printer_flush(struct printer *printer)
{
    bool progress_is_due = printer->shows_progress && at_most_every(PROGRESS_EVERY_MS, &printer->progress_due_ms);

    if (progress_is_due || (printer->progress_is_shown && isatty(STDOUT_FILENO)))
        erase_progress(printer);
    fwrite(printer->unwritten->str, 1, printer->unwritten->len, stdout);
    fflush(stdout);
    g_string_truncate(printer->unwritten, 0);
    if (progress_is_due) {
        print_counts(printer, "");
        printer->progress_is_shown = true;
    }
    return !ferror(stdout);
}

void printer_finish(struct printer *printer, bool with_summary)
{
    printer_flush(printer);
    erase_progress(printer);
    if (with_summary)
        print_counts(printer, "\n");
    g_string_free(printer->unwritten, TRUE);
}
