#include <inttypes.h>

#include "admin/commands.h"
#include "admin/print.h"
#include "admin/session.h"
#include "core/log.h"
#include "queue/dead.h"

#define PAYLOAD_SHOWN_BYTES 200

static gboolean all;

const GOptionEntry dead_options[] = {
    { "all", 0, 0, G_OPTION_ARG_NONE, &all, "Take every dead letter that there is now", NULL },
    { 0 },
};

struct listing {
    struct session *session;
    void (*visit)(const struct dead_letter *letter, void *context);
    void *context;
    char last_id[DEAD_LETTER_ID_SIZE];
};

static void on_page(const struct dead_letter *letters, int count, void *context)
{
    struct listing *listing = context;

    for (int i = 0; i < count; i++) {
        listing->visit(&letters[i], listing->context);
        g_strlcpy(listing->last_id, letters[i].id, sizeof listing->last_id);
    }
    session_answer(count, listing->session);
}

/* Oldest first. Returns false if Redis failed. */
static bool visit_letters(struct listing *listing, int payload_bytes)
{
    struct dead_letter_search search = { listing->last_id, false, DEAD_LETTERS_A_PAGE, payload_bytes };
    int64_t count;

    do
        queue_list_dead(listing->session->queue, search, on_page, listing);
    while ((count = session_await(listing->session)) > 0);
    return count == 0;
}

static void print_letter(const struct dead_letter *letter, void *context)
{
    int64_t *printed = context;
    g_autoptr(json_t) described =
        json_pack("{s:s, s:o, s:o}", "id", letter->id, "reason", json_of_bytes(span_of(letter->reason)), "payload",
                  json_of_bytes(letter->payload));
    g_autofree char *start =
        text_printable((struct span){ letter->payload.bytes, MIN(letter->payload.length, PAYLOAD_SHOWN_BYTES) });

    print_json_element(described, (*printed)++);
    print_line("%s  %s", letter->id, letter->reason);
    print_line("    %s%s", start, letter->payload.length > PAYLOAD_SHOWN_BYTES ? "... (--json shows all)" : "");
}

enum exit_status run_dead_list(const struct config *config, char **arguments)
{
    g_autoptr(session_handle) session = session_new(config);
    int64_t printed = 0;

    if (!session)
        return EXIT_BAD_INPUT;
    if (!visit_letters(&(struct listing){ session, print_letter, .context = &printed },
                       print_wants_json ? WHOLE_PAYLOAD : PAYLOAD_SHOWN_BYTES + 1))
        return session_failure(session);
    print_json_end(printed);
    if (printed == 0)
        print_line("No dead letters.");
    return EXIT_DONE;
}

struct placed_letter {
    int64_t place;
    char id[DEAD_LETTER_ID_SIZE];
};

static void add_placed(const struct dead_letter *letter, void *letters)
{
    struct placed_letter placed = { .place = letter->place };

    g_strlcpy(placed.id, letter->id, sizeof placed.id);
    g_array_append_val((GArray *)letters, placed);
}

static int compare_places(const void *one, const void *other)
{
    const struct placed_letter *a = one, *b = other;

    return (a->place > b->place) - (a->place < b->place);
}

struct taking {
    struct session *session;
    int64_t taken;
};

static void on_taken(int passed, int taken, void *context)
{
    struct taking *taking = context;

    taking->taken += taken;
    session_answer(passed, taking->session);
}

/* Last first, so that the first ends up in front. Returns how many there were, or QUEUE_UNCONFIRMED. */
static int64_t take_letters(struct session *session, GArray *letters, bool retry)
{
    g_autofree const char **ids = g_new(const char *, letters->len + 1);
    struct taking taking = { session, 0 };

    g_array_sort(letters, compare_places); /* lanes finish out of turn; the sort is stable */
    for (guint i = 0; i < letters->len; i++)
        ids[i] = g_array_index(letters, struct placed_letter, letters->len - 1 - i).id;
    for (int64_t done = 0, passed; done < letters->len; done += passed) {
        queue_take_dead(session->queue, ids + done, (int)(letters->len - done), retry, on_taken, &taking);
        if ((passed = session_await(session)) == QUEUE_UNCONFIRMED)
            return QUEUE_UNCONFIRMED;
    }
    return taking.taken;
}

static enum exit_status take(const struct config *config, const char *id, bool retry)
{
    /* Redis would read a part of an id as a range. */
    if (all ? id != NULL : !id || !g_regex_match_simple("^[0-9]{1,19}-[0-9]{1,19}\\z", id, G_REGEX_RAW, 0)) {
        log_error("give either --all or one id from \"orderq-admin dead list\", such as 1803866400000-0");
        return EXIT_BAD_INPUT;
    }

    g_autoptr(session_handle) session = session_new(config);
    g_autoptr(GArray) letters = g_array_new(FALSE, FALSE, sizeof(struct placed_letter));
    if (!session)
        return EXIT_BAD_INPUT;
    if (!all)
        add_placed(&(struct dead_letter){ .id = id }, letters);
    else if (!visit_letters(&(struct listing){ session, add_placed, .context = letters }, 0))
        return session_failure(session);

    int64_t count = take_letters(session, letters, retry);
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
