/* command.h: a Redis command, encoded as it is built. */
#pragma once

#include <hiredis/hiredis.h>

#include "core/text.h"

struct redis_script {
    const char *sha, *source;
};

struct redis_command {
    const struct redis_script *script; /* or NULL */
    bool expects_errors;               /* an error reply goes to the callback, and is no outage */
    int count;
    GString *arguments; /* for a script, those that follow its name */
};

struct redis_command *command_new(const char *word, ...) G_GNUC_NULL_TERMINATED;
struct redis_command *command_new_script(const struct redis_script *script, const char *key);
void command_free(struct redis_command *command);

void command_add(struct redis_command *command, const char *text);
void command_add_span(struct redis_command *command, struct span bytes);
void command_add_integer(struct redis_command *command, int64_t value);

/* Adds what is in `scratch`, and empties it for the next argument. */
void command_add_built(struct redis_command *command, GString *scratch);

/* What goes on the wire before `arguments`. A script is named by its SHA1 unless `with_source`. */
GString *command_head(const struct redis_command *command, bool with_source);

/* Reading replies. A missing element, or one of another type, reads as nil, "" or 0. */
const redisReply *reply_at(const redisReply *array, size_t index);
const char *reply_text(const redisReply *reply);
int64_t reply_integer(const redisReply *reply);
const redisReply *reply_field(const redisReply *pairs, const char *name);
bool reply_is_error(const redisReply *reply, const char *prefix);

/* Whether an error in reply to a greeting is one that waiting will not mend, such as a wrong password. */
bool reply_blames_settings(const redisReply *error);
