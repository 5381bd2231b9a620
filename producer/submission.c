#include "producer/submission.h"

#include <errno.h>
#include <sys/random.h>

#define RANDOM_ID_BYTES 16

static struct submission *allocate(void)
{
    struct submission *submission = g_new0(struct submission, 1);

    submission->link.data = submission;
    submission->applicant.reply.intent = &submission->applicant.intent;
    return submission;
}

void submission_fail(struct submission *submission, enum status status, const char *cause)
{
    struct applicant *applicant = &submission->applicant;

    g_free(applicant->stored);
    applicant->stored = g_strdup(cause);
    applicant->reply = (struct reply){ .status = status, .intent = &applicant->intent, .error = applicant->stored };
    submission->is_answered = true;
    if (status == STATUS_INVALID && submission->has_made_id)
        applicant->intent.id[0] = '\0';
}

static void make_id(char *id)
{
    static const char digits[] = "0123456789abcdef";
    static unsigned char pool[16 * RANDOM_ID_BYTES];
    static size_t unused;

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

struct submission *submission_new(struct span json, enum intent_source source)
{
    struct submission *submission = allocate();
    struct applicant *applicant = &submission->applicant;
    g_autofree char *fault = intent_parse(&applicant->intent, json, source);

    if (fault) {
        submission_fail(submission, STATUS_INVALID, fault);
        return submission;
    }

    /* The sender's own text goes on the queue, so that nothing in it is rounded or respelt. */
    json = span_trim(json);
    applicant->members = g_strndup(json.bytes + 1, json.length - 1);
    applicant->intent.meta = (struct span){ 0 };
    if (!*applicant->intent.id) {
        g_autofree char *members = applicant->members;

        make_id(applicant->intent.id);
        submission->has_made_id = true;
        applicant->members = g_strconcat("\"id\":\"", applicant->intent.id, "\",", members, NULL);
    }
    return submission;
}

struct submission *submission_new_lookup(struct span id)
{
    struct submission *submission = allocate();
    const char *fault = id_fault(id);

    if (fault) {
        g_autofree char *cause = g_strconcat("an id ", fault, NULL);
        submission_fail(submission, STATUS_INVALID, cause);
    } else {
        memcpy(submission->applicant.intent.id, id.bytes, id.length);
    }
    return submission;
}

void submission_free(struct submission *submission)
{
    g_free(submission->applicant.members);
    g_free(submission->applicant.stored);
    g_free(submission);
}

bool submission_is_undecided(const struct submission *submission)
{
    return submission->applicant.reply.status == STATUS_QUEUED ||
           submission->applicant.reply.status == STATUS_NOT_FOUND;
}

size_t submission_bytes(const struct submission *submission)
{
    return submission->applicant.members ? strlen(submission->applicant.members) : 0;
}

struct submission *submission_of(struct applicant *applicant)
{
    return (struct submission *)((char *)applicant - offsetof(struct submission, applicant));
}
