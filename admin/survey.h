/* survey.h: asking both servers at once for the document behind `status` and the dashboard. */
#pragma once

#include <event2/event.h>

#include "config/config.h"

struct survey;

/* `status` is borrowed. A server that did not answer is {"up": false, "error": ...} in it. */
typedef void survey_callback(json_t *status, void *context);

/* Borrows `config`. Logs the cause and returns NULL if either server is badly configured. */
struct survey *survey_new(struct event_base *loop, const struct config *config, survey_callback *done, void *context);

/* Drops an unfinished survey without running its callback. */
void survey_free(struct survey *survey);

/* `done` runs once, later. Does nothing if a survey is already under way. */
void survey_start(struct survey *survey);

typedef struct survey survey_handle;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(survey_handle, survey_free)
