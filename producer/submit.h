/* submit.h: the one path from an intent to its reply, for the CLI and the HTTP front alike.
 *
 * Submissions go to the gate in order. Those that arrive in one turn of the loop, or while Redis is busy with earlier
 * ones, share a script call. Look-ups share calls of their own, which only read. */
#pragma once

#include "config/config.h"
#include "queue/gate.h"

struct submitter;

/* A patient submitter waits out "busy" and outages, keeping the order, for as long as the queue keeps moving. Logs the
 * cause and returns NULL if the settings are bad. */
struct submitter *submitter_new(struct event_base *loop, const struct config *config, bool is_patient,
                                answer_callback *on_answer, void *context);

/* Drops the submissions that are still unanswered, which their owner must free. */
void submitter_free(struct submitter *submitter);

/* Runs the loop until Redis has been looked at once. Returns false, having logged the cause and the remedy, if its
 * settings or ours are such that the producer must not start. A Redis that is only down is no reason. */
bool submitter_may_start(struct submitter *submitter);

/* Borrows an unanswered submission until its callback, which runs later. */
void submitter_add(struct submitter *submitter, struct submission *submission);

/* Answers those who wait for a decision with what they have, now and from now on. */
void submitter_stop_waiting(struct submitter *submitter);

/* Why Redis would take no new intent, going by the latest look at Redis; or NULL. */
const char *submitter_problem(const struct submitter *submitter);

/* From now on, looks at Redis now and then even while there is nothing to submit. */
void submitter_keep_watch(struct submitter *submitter);

/* For a second submitter, whose Redis's faults the first one reports. */
void submitter_keep_quiet(struct submitter *submitter);

struct queue *submitter_queue(const struct submitter *submitter);

typedef struct submitter submitter_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(submitter_handle, submitter_free)
