/* push.h: submitting from the command line, and printing the replies in order. */
#pragma once

#include "config/config.h"
#include "queue/submission.h"

struct push_options {
    int64_t wait_ms;
    bool as_json;
};

/* Takes the submission. */
enum exit_status push_one(const struct config *config, struct push_options options, struct submission *submission);

/* JSON Lines from `path`, or from standard input for "-". */
enum exit_status push_file(const struct config *config, struct push_options options, const char *path);
