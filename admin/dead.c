#include <inttypes.h>

#include "admin/commands.h"
#include "admin/print.h"
#include "admin/session.h"
#include "core/log.h"

#define PAYLOAD_SHOWN_BYTES 200

static gboolean all;

const GOptionEntry dead_options[] = {
    { "all", 0, 0, G_OPTION_ARG_NONE, &all, "Take every dead letter that there is now", NULL },
    { 0 },
};

struct listing {
    struct session *session;
    json_t *letters; /* or NULL, if only the last id is wanted */
    char last_id[48];
};

/* A table shows only the start of a long payload. */
static json_t *describe(const struct dead_letter *letter)
{
    json_t *payload = json_of_bytes(letter->payload);

    if (!print_wants_json && json_string_length(payload) > PAYLOAD_SHOWN_BYTES) {
        g_autofree char *whole = value_text(payload);
        int kept = g_utf8_find_prev_char(whole, whole + PAYLOAD_SHOWN_BYTES) - whole;

        json_decref(payload);
        payload = json_sprintf("%.*s... (--json shows all)", kept, whole);
    }
    return json_pack("{s:s, s:o, s:o}", "id", letter->id, "reason", json_of_bytes(span_of(letter->reason)), "payload",
                     payload);
}

static void on_page(const struct dead_letter *letters, int count, void *context)
{
    struct listing *listing = context;

    if (count <= 0) {
        session_answer(count, listing->session);
        return;
    }
    for (int i = 0; listing->letters && i < count; i++)
        json_array_append_new(listing->letters, describe(&letters[i]));
    g_strlcpy(listing->last_id, letters[count - 1].id, sizeof listing->last_id);
    queue_list_dead(listing->session->queue, listing->last_id, on_page, listing);
}

static bool read_letters(struct listing *listing)
{
    queue_list_dead(listing->session->queue, NULL, on_page, listing);
    return session_await(listing->session) != QUEUE_UNCONFIRMED;
}

enum exit_status run_dead_list(const struct config *config, char **arguments)
{
    g_autoptr(session_handle) session = session_new(config);
    g_autoptr(json_t) letters = json_array();

    if (!session)
        return EXIT_BAD_INPUT;
    if (!read_letters(&(struct listing){ .session = session, .letters = letters }))
        return session_failure(session);
    print_json(letters);
    print_table(letters, "id reason payload");
    if (json_array_size(letters) == 0)
        print_line("No dead letters.");
    return EXIT_DONE;
}

/* Returns how many were taken, or QUEUE_UNCONFIRMED. */
static int64_t take_range(struct session *session, const char *first, const char *last, bool retry)
{
    for (int64_t total = 0;;) {
        queue_take_dead(session->queue, first, last, retry, session_answer, session);
        int64_t count = session_await(session);
        if (count <= 0)
            return count == 0 ? total : QUEUE_UNCONFIRMED;
        total += count;
    }
}

/* The end is fixed first, or letters that die again would be retried for ever. */
static int64_t take_all(struct session *session, bool retry)
{
    struct listing listing = { .session = session, .last_id = "0-0" };

    return read_letters(&listing) ? take_range(session, "-", listing.last_id, retry) : QUEUE_UNCONFIRMED;
}

static enum exit_status take(const struct config *config, const char *id, bool retry)
{
    /* Redis would read a part of an id as a range. */
    if (all ? id != NULL : !id || !g_regex_match_simple("^[0-9]{1,19}-[0-9]{1,19}\\z", id, G_REGEX_RAW, 0)) {
        log_error("give either --all or one id from \"orderq-admin dead list\", such as 1803866400000-0");
        return EXIT_BAD_INPUT;
    }

    g_autoptr(session_handle) session = session_new(config);
    if (!session)
        return EXIT_BAD_INPUT;
    int64_t count = all ? take_all(session, retry) : take_range(session, id, id, retry);
    if (count == QUEUE_UNCONFIRMED)
        return session_failure(session);
    if (count == 0 && !all) {
        log_error("there is no dead letter %s", id);
        return EXIT_REFUSED;
    }

    const char *verb = retry ? "retried" : "dropped";
    g_autoptr(json_t) report = json_pack("{s:I}", verb, (json_int_t)count);
    print_json(report);
    print_line("%" PRId64 " dead letter%s %s.", count, count == 1 ? "" : "s", verb);
    return EXIT_DONE;
}

enum exit_status run_dead_retry(const struct config *config, char **arguments)
{
    return take(config, arguments[0], true);
}

enum exit_status run_dead_drop(const struct config *config, char **arguments)
{
    return take(config, arguments[0], false);
}
