#include "queue/submission.h"

#include <errno.h>
#include <sys/random.h>

#define RANDOM_ID_BYTES (MADE_ID_BYTES / 2)

static struct submission *allocate(void)
{
    struct submission *submission = g_new0(struct submission, 1);

    submission->link.data = submission;
    submission->reply.intent = &submission->intent;
    return submission;
}

void submission_fail(struct submission *submission, enum status status, const char *cause)
{
    g_free(submission->reply_text);
    submission->reply_text = g_strdup(cause);
    submission->reply =
        (struct reply){ .status = status, .intent = &submission->intent, .error = submission->reply_text };
    submission->is_answered = true;
    if (status == STATUS_INVALID && *submission->made_id)
        submission->intent.id = "";
}

static void make_id(char *id)
{
    static const char digits[] = "0123456789abcdef";
    static _Thread_local unsigned char pool[16 * RANDOM_ID_BYTES];
    static _Thread_local size_t unused;

    if (unused == 0) {
        if (getentropy(pool, sizeof pool) != 0)
            g_error("could not get random bytes: %s", g_strerror(errno));
        unused = sizeof pool;
    }
    for (int i = 0; i < RANDOM_ID_BYTES; i++) {
        unsigned char byte = pool[--unused];

        *id++ = digits[byte >> 4];
        *id++ = digits[byte & 0xf];
    }
    *id = '\0';
}

/* A null id or queued_at would be a duplicate key beside the one that we add. `json` is a valid intent. */
static char *members_without_nulls(struct span json)
{
    g_autofree char *fault = NULL;
    const struct token *object = tokens_read(json, &fault);
    GString *out = g_string_sized_new(json.length);

    FOR_EACH_CHILD (field, object) {
        if (field->kind == TOKEN_NULL)
            continue;
        g_string_append_printf(out, "%s\"%.*s\":", out->len ? "," : "", (int)field->key.length, field->key.bytes);
        g_autofree char *value = g_strndup(field->text.bytes, field->text.length);
        (field->kind == TOKEN_STRING ? text_append_json : text_append)(out, value);
    }
    return g_string_free(g_string_append_c(out, '}'), FALSE);
}

struct submission *submission_new(struct span json, enum intent_source source)
{
    struct submission *submission = allocate();
    g_autofree char *fault = intent_parse(&submission->intent, json, source);

    if (fault) {
        submission_fail(submission, STATUS_INVALID, fault);
        return submission;
    }

    /* The sender's own text goes on the queue, so that nothing in it is rounded or respelt. */
    json = span_trim(json);
    submission->members =
        submission->intent.has_nulls ? members_without_nulls(json) : g_strndup(json.bytes + 1, json.length - 1);
    submission->intent.meta = (struct span){ 0 };
    if (!*submission->intent.id) {
        g_autofree char *members = submission->members;

        make_id(submission->made_id);
        submission->intent.id = submission->made_id;
        submission->members = g_strconcat("\"id\":\"", submission->intent.id, "\",", members, NULL);
    }
    return submission;
}

struct submission *submission_new_lookup(struct span id)
{
    struct submission *submission = allocate();
    const char *fault = id_fault(id);

    intent_init_id(&submission->intent, fault ? span_of("") : id);
    if (fault) {
        g_autofree char *cause = g_strconcat("an id ", fault, NULL);
        submission_fail(submission, STATUS_INVALID, cause);
    }
    return submission;
}

void submission_free(struct submission *submission)
{
    intent_clear(&submission->intent);
    g_free(submission->members);
    g_free(submission->reply_text);
    g_free(submission);
}

bool submission_is_undecided(const struct submission *submission)
{
    return submission->reply.status == STATUS_QUEUED || submission->reply.status == STATUS_NOT_FOUND;
}

size_t submission_bytes(const struct submission *submission)
{
    return submission->members ? strlen(submission->members) : 0;
}
