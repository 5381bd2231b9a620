/* The reply to a rejected intent names no buyer, but its cause may quote one. Its dead letter says whose it is. */
#include "admin/commands/user_letters.h"

#include "admin/commands/names_user.h"
#include "core/tokens.h"
#include "queue/dead.h"
#include "queue/erase.h"

struct letter_scan {
    struct traces *traces;
    json_t *rejections;  /* replies by intent id, as they are stored */
    GHashTable *claimed; /* the ids among those that a letter has */
    GPtrArray *triples;  /* for the causes that are to go */
    char last_id[DEAD_LETTER_ID_SIZE];
    GPtrArray *ids; /* of the buyer's letters on this page */
};

/* Of an intent or a reply. The caller frees it. */
static char *copy_member(struct span json, const char *key)
{
    g_autofree char *fault = NULL;
    const struct token *object = tokens_read(json, &fault);
    const struct token *member = object && object->kind == TOKEN_OBJECT ? token_member(object, key) : NULL;

    return member ? g_strndup(member->text.bytes, member->text.length) : NULL;
}

static void on_rejection(struct span reply, void *rejections)
{
    g_autofree char *id = copy_member(reply, "id");

    if (id)
        json_object_set_new(rejections, id, json_stringn(reply.bytes, reply.length));
}

static bool read_rejections(struct letter_scan *scan)
{
    struct reply_walk walk = { REPLIES_REJECTED, on_rejection, .context = scan->rejections };

    while (!walk.is_finished) {
        if (!session_walk_page(scan->traces->session, &walk))
            return false;
    }
    return true;
}

static void condemn_cause(struct letter_scan *scan, const char *intent_id)
{
    const char *stored = member_text(scan->rejections, intent_id);
    g_autoptr(json_t) reply = json_loads(stored, 0, NULL);

    if (!member_text(reply, "error"))
        return;
    json_object_set_new(reply, "error", json_string("the cause was erased"));
    g_ptr_array_add(scan->triples, g_strdup(intent_id));
    g_ptr_array_add(scan->triples, g_strdup(stored));
    g_ptr_array_add(scan->triples, json_dumps(reply, JSON_COMPACT));
}

static bool erase_condemned(struct letter_scan *scan)
{
    struct session *session = scan->traces->session;

    if (scan->triples->len == 0)
        return true;
    queue_replace_replies(session->queue, REPLIES_REJECTED, scan->triples, session_answer, session);
    g_ptr_array_set_size(scan->triples, 0);
    return session_await(session) != QUEUE_UNCONFIRMED;
}

static void take_letter(struct letter_scan *scan, const struct dead_letter *letter)
{
    bool is_theirs = names_user(letter->payload, scan->traces->user_id);
    g_autofree char *intent_id = json_object_size(scan->rejections) ? copy_member(letter->payload, "id") : NULL;

    if (is_theirs)
        g_ptr_array_add(scan->ids, g_strdup(letter->id));
    if (intent_id && member_text(scan->rejections, intent_id)) {
        if (is_theirs)
            condemn_cause(scan, intent_id);
        g_hash_table_add(scan->claimed, g_steal_pointer(&intent_id));
    }
    g_strlcpy(scan->last_id, letter->id, sizeof scan->last_id);
}

static void on_letters(const struct dead_letter *letters, int count, void *context)
{
    struct letter_scan *scan = context;

    for (int i = 0; i < count; i++)
        take_letter(scan, &letters[i]);
    session_answer(count, scan->traces->session);
}

static void on_dropped(int passed, int taken, void *context)
{
    struct traces *traces = context;

    traces->dead_letters += taken;
    session_answer(passed, traces->session);
}

/* A cause goes before its letter, so that a second run can still tell whose it is. */
static bool drop_letters(struct letter_scan *scan)
{
    struct session *session = scan->traces->session;

    for (;; g_ptr_array_set_size(scan->ids, 0)) {
        queue_list_dead(session->queue,
                        (struct dead_letter_search){ scan->last_id, false, DEAD_LETTERS_A_PAGE, WHOLE_PAYLOAD },
                        on_letters, scan);
        if (session_await(session) <= 0)
            return session->count == 0;
        if (scan->ids->len == 0)
            continue;
        if (!erase_condemned(scan))
            return false;
        queue_take_dead(session->queue, (const char *const *)scan->ids->pdata, (int)scan->ids->len, false, on_dropped,
                        scan->traces);
        if (session_await(session) == QUEUE_UNCONFIRMED)
            return false;
    }
}

/* Once the operator has dropped a letter, only its cause can tell: by having the buyer's id as a whole word. */
static bool erase_unclaimed(struct letter_scan *scan)
{
    g_autofree char *escaped = g_regex_escape_string(scan->traces->user_id, -1);
    g_autofree char *pattern = g_strdup_printf("(?<![[:alnum:]])%s(?![[:alnum:]])", escaped);
    g_autoptr(GRegex) word = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    const char *intent_id;
    json_t *stored;

    json_object_foreach (scan->rejections, intent_id, stored) {
        g_autofree char *cause = copy_member(span_of(json_string_value(stored)), "error");

        if (cause && !g_hash_table_contains(scan->claimed, intent_id) && g_regex_match(word, cause, 0, NULL))
            condemn_cause(scan, intent_id);
        if (scan->triples->len >= 3 * DEAD_LETTERS_A_PAGE && !erase_condemned(scan))
            return false;
    }
    return erase_condemned(scan);
}

bool erase_letters(struct traces *traces)
{
    g_autoptr(json_t) rejections = json_object();
    g_autoptr(GHashTable) claimed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) triples = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
    struct letter_scan scan = { traces, .rejections = rejections, .claimed = claimed, .triples = triples, .ids = ids };

    return read_rejections(&scan) && drop_letters(&scan) && erase_unclaimed(&scan);
}
