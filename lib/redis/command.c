#include "redis/command.h"

/* hiredis can encode too, but calls sprintf for every argument and wants them all at once. */
static void append_bulk(GString *out, struct span bytes)
{
    g_string_append_c(out, '$');
    text_append_integer(out, (int64_t)bytes.length);
    text_append(out, "\r\n");
    text_append_span(out, bytes);
    text_append(out, "\r\n");
}

void command_add_span(struct redis_command *command, struct span bytes)
{
    append_bulk(command->arguments, bytes);
    command->count++;
}

void command_add(struct redis_command *command, const char *text)
{
    command_add_span(command, span_of(text));
}

void command_add_built(struct redis_command *command, GString *scratch)
{
    command_add_span(command, (struct span){ scratch->str, scratch->len });
    g_string_truncate(scratch, 0);
}

void command_add_integer(struct redis_command *command, int64_t value)
{
    char digits[INTEGER_MAX_CHARS];

    command_add_span(command, text_of_integer(digits, value));
}

struct redis_command *command_new(const char *word, ...)
{
    struct redis_command *command = g_new0(struct redis_command, 1);
    va_list words;

    command->arguments = g_string_new(NULL);
    va_start(words, word);
    for (; word; word = va_arg(words, const char *))
        command_add(command, word);
    va_end(words);
    return command;
}

struct redis_command *command_new_script(const struct redis_script *script, const char *key)
{
    struct redis_command *command = command_new("1", key, NULL);

    command->script = script;
    return command;
}

void command_free(struct redis_command *command)
{
    g_string_free(command->arguments, TRUE);
    g_free(command);
}

GString *command_head(const struct redis_command *command, bool with_source)
{
    GString *head = g_string_new("*");

    text_append_integer(head, command->count + (command->script ? 2 : 0));
    text_append(head, "\r\n");
    if (command->script) {
        append_bulk(head, span_of(with_source ? "EVAL" : "EVALSHA"));
        append_bulk(head, span_of(with_source ? command->script->source : command->script->sha));
    }
    return head;
}

const redisReply *reply_at(const redisReply *array, size_t index)
{
    static const redisReply nil = { .type = REDIS_REPLY_NIL };

    return index < array->elements ? array->element[index] : &nil;
}

const char *reply_text(const redisReply *reply)
{
    return reply->str ? reply->str : "";
}

int64_t reply_integer(const redisReply *reply)
{
    return reply->str ? g_ascii_strtoll(reply->str, NULL, 10) : reply->integer;
}

const redisReply *reply_field(const redisReply *pairs, const char *name)
{
    size_t i = 0;

    while (i < pairs->elements && !g_str_equal(reply_text(pairs->element[i]), name))
        i += 2;
    return reply_at(pairs, i + 1);
}

bool reply_is_error(const redisReply *reply, const char *prefix)
{
    return reply->type == REDIS_REPLY_ERROR && g_str_has_prefix(reply->str, prefix);
}

bool reply_blames_settings(const redisReply *error)
{
    return reply_is_error(error, "WRONGPASS") || reply_is_error(error, "NOAUTH") || reply_is_error(error, "NOPERM") ||
           (reply_is_error(error, "ERR") && !reply_is_error(error, "ERR max number"));
}
