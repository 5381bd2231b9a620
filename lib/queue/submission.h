/* submission.h: an intent, or a look-up of intent.id, on its way to the gate and to a reply. */
#pragma once

#include "sale/reply.h"

#define MADE_ID_BYTES 32

struct submission {
    struct intent intent;
    char *members; /* the intent's JSON after its opening brace; NULL for a look-up */
    struct reply reply;
    char *reply_text; /* owns reply.stored, reply.error or reply.group */
    char made_id[MADE_ID_BYTES + 1];
    int64_t place; /* in the queue, which counts every entry that it has ever had; 0 if it is not known */

    /* Its owner's. */
    GList link; /* for whichever list holds it */
    int64_t wait_ms, deadline_ms, look_by_ms;
    bool is_answered;
    void *context;
};

/* Makes an id if a request has none. What is not valid comes back already answered. */
struct submission *submission_new(struct span json, enum intent_source source);
struct submission *submission_new_lookup(struct span id);
void submission_free(struct submission *submission);

/* Replaces the reply with one that gives a cause, which is copied. */
void submission_fail(struct submission *submission, enum status status, const char *cause);

/* Whether the reply leaves a decision still to come. An unknown id may be on its way by plain LPUSH. */
bool submission_is_undecided(const struct submission *submission);

size_t submission_bytes(const struct submission *submission);

/* The submission is its owner's again. */
typedef void answer_callback(struct submission *submission, void *context);
