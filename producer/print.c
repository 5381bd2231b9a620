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

static void append_item(GString *out, const char *separator, const json_t *item)
{
    g_string_append_printf(out, "%s%" PRId64 " x %s at %s", separator, member_integer(item, "quantity"),
                           member_text(item, "goods_id"), member_text(item, "price"));
}

static void append_member(GString *out, const char *label, const json_t *reply, const char *key)
{
    if (member_text(reply, key))
        g_string_append_printf(out, "%s%s", label, member_text(reply, key));
}

static void append_order(GString *out, const json_t *reply)
{
    const json_t *items = json_object_get(reply, "items");

    g_string_append_printf(out, ", order %" PRId64, member_integer(reply, "order_id"));
    if (!items)
        append_item(out, ": ", reply);
    for (size_t i = 0; i < json_array_size(items); i++)
        append_item(out, i ? ", " : ": ", json_array_get(items, i));
    append_member(out, "; in all ", reply, "total");
    append_member(out, " ", reply, "currency");
    append_member(out, ", to be paid by ", reply, "expires_at");
}

static void append_details(GString *out, const struct reply *answer)
{
    g_autoptr(GString) text = g_string_new(NULL);

    reply_append_json(text, answer);
    g_autoptr(json_t) reply = json_loads(text->str, 0, NULL);
    g_string_truncate(text, 0);
    if (answer->status == STATUS_ACCEPTED)
        append_order(text, reply);
    else if (json_object_get(reply, "items"))
        append_member(text, " for ", reply, "goods_id");
    append_member(text, ", in the group ", reply, "group");
    append_member(text, ": ", reply, "error");

    g_autofree char *printable = text_printable((struct span){ text->str, text->len });
    text_append(out, printable);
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
        text_append(out, ": " CONFLICT_CAUSE);
    } else if (reply->error || reply->stored || reply->group || reply->intent->is_basket) {
        append_details(out, reply);
    }
}

void printer_add(struct printer *printer, const struct submission *submission)
{
    const struct reply *reply = &submission->reply;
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
