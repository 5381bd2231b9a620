/* submission.h: an intent, or a look-up, on its way to a reply. */
#pragma once

#include "queue/gate.h"

struct submission {
    GList link; /* for whichever queue holds it */
    int64_t wait_ms, deadline_ms;
    bool is_answered, has_made_id;
    void *context; /* the owner's */
    struct applicant applicant;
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
struct submission *submission_of(struct applicant *applicant);

/* The submission is its owner's again. */
typedef void answer_callback(struct submission *submission, void *context);
