#include "producer/push.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/log.h"
#include "core/loop.h"
#include "producer/lines.h"
#include "producer/print.h"
#include "producer/submit.h"

/* What may be unanswered at once: enough to keep Redis busy while we parse, or with --wait, a worker's lanes. */
#define WINDOW_INTENTS (3 * GATE_MAX_SUBMISSIONS)
#define WAITING_WINDOW_INTENTS 30000
#define WINDOW_BYTES (8 * 1024 * 1024)

struct push {
    struct push_options options;
    struct submitter *submitter;
    struct printer printer;
    GQueue window; /* submissions in input order, not yet printed */
    size_t window_bytes;
    struct event *readable, *advance;
    const char *path;
    struct lines *lines; /* NULL when there is no more input */
    bool is_done;
};

static void add(struct push *push, struct submission *submission)
{
    submission->wait_ms = push->options.wait_ms;
    g_queue_push_tail(&push->window, submission);
    push->window_bytes += submission_bytes(submission);
    if (!submission->is_answered)
        submitter_add(push->submitter, submission);
}

static void stop_reading(struct push *push, enum exit_status status)
{
    event_del(push->readable);
    push->lines = NULL;
    push->printer.exit_status = MAX(push->printer.exit_status, status);
}

/* Such a file has no line to go on with; and of an array, only the last intent would get through. */
static const char *whole_file_fault(struct span first_line)
{
    struct span trimmed = span_trim(first_line);

    if (trimmed.length >= 2 && (memcmp(trimmed.bytes, "\xff\xfe", 2) == 0 || memcmp(trimmed.bytes, "\xfe\xff", 2) == 0))
        return "the file is UTF-16; save it as UTF-8";
    if (trimmed.length == 1 && trimmed.bytes[0] == '[')
        return "the file is a JSON array; send JSON Lines, one object a line (jq -c '.[]' can convert)";
    return NULL;
}

static void add_line(struct push *push, struct span line)
{
    const char *fault = push->printer.total + push->window.length == 0 ? whole_file_fault(line) : NULL;
    struct submission *submission = submission_new(line, INTENT_FROM_FILE);

    if (fault)
        submission_fail(submission, STATUS_INVALID, fault);
    if (submission->is_answered)
        submission->reply.line = push->lines->number;
    add(push, submission);
    if (fault)
        stop_reading(push, EXIT_BAD_INPUT);
}

static bool has_room(const struct push *push)
{
    return push->window.length < (push->options.wait_ms ? WAITING_WINDOW_INTENTS : WINDOW_INTENTS) &&
           push->window_bytes < WINDOW_BYTES;
}

static void take_lines(struct push *push)
{
    struct span line;

    while (push->lines && has_room(push)) {
        if (lines_next(push->lines, &line)) {
            add_line(push, line);
        } else if (push->lines->at_end) {
            stop_reading(push, EXIT_DONE);
        } else {
            event_add(push->readable, NULL);
            return;
        }
    }
}

static bool can_print(struct push *push)
{
    return push->window.length && ((struct submission *)g_queue_peek_head(&push->window))->is_answered;
}

static void advance(evutil_socket_t unused, short what, void *context)
{
    struct push *push = context;

    do {
        while (can_print(push)) {
            struct submission *submission = g_queue_pop_head(&push->window);

            printer_add(&push->printer, submission);
            push->window_bytes -= submission_bytes(submission);
            submission_free(submission);
        }
        if (!printer_flush(&push->printer) && push->lines)
            stop_reading(push, EXIT_UNAVAILABLE);
        take_lines(push);
    } while (can_print(push));
    push->is_done = !push->lines && !push->window.length;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    struct push *push = context;

    if (!lines_fill(push->lines)) {
        log_error("could not read %s: %s", push->path, g_strerror(errno));
        stop_reading(push, EXIT_BAD_INPUT);
    }
    advance(fd, what, push);
}

/* On the loop's next turn, so that the next call to the gate leaves before we print and parse. */
static void on_answer(struct submission *submission, void *context)
{
    struct push *push = context;

    if (!evtimer_pending(push->advance, NULL))
        timer_start(push->advance, 0);
}

/* Takes `first`, which is NULL if the intents come from push->lines. */
static enum exit_status run(struct push *push, const struct config *config, struct submission *first)
{
    g_autoptr(event_base) loop = loop_new_for_files();
    g_autoptr(submitter_handle) submitter = submitter_new(loop, config, !first, on_answer, push);
    bool may_write = !first || (first->members && !first->is_answered);

    if (!submitter || (may_write && !submitter_may_start(submitter))) {
        g_clear_pointer(&first, submission_free);
        return EXIT_BAD_INPUT;
    }
    push->submitter = submitter;
    push->advance = evtimer_new(loop, advance, push);
    push->readable = event_new(loop, push->lines ? push->lines->fd : -1, EV_READ, on_readable, push);
    printer_init(&push->printer, push->options.as_json, !first);

    if (first)
        add(push, first);
    timer_start(push->advance, 0);
    loop_run_until(loop, &push->is_done);

    printer_finish(&push->printer, push->path != NULL);
    event_free(push->readable);
    event_free(push->advance);
    if (!may_write && push->printer.exit_status == EXIT_UNAVAILABLE)
        return redis_failure_status(submitter_queue(submitter)->redis);
    return push->printer.exit_status;
}

enum exit_status push_one(const struct config *config, struct push_options options, struct submission *submission)
{
    return run(&(struct push){ .options = options }, config, submission);
}

enum exit_status push_file(const struct config *config, struct push_options options, const char *path)
{
    g_autofree struct lines *lines = g_new0(struct lines, 1);

    lines->fd = g_str_equal(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (lines->fd < 0) {
        log_error("could not open %s: %s", path, g_strerror(errno));
        return EXIT_BAD_INPUT;
    }
    enum exit_status status = run(&(struct push){ .options = options, .path = path, .lines = lines }, config, NULL);
    close(lines->fd);
    return status;
}
