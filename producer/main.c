#include "core/clock.h"
#include "core/log.h"
#include "producer/push.h"
#include "producer/serve.h"

#define MAX_WAIT_MS (24 * 60 * 60 * 1000)

static char *user, *goods, *quantity, *max_price, *id, *meta, *wait_seconds;
static char **items;
static gboolean as_json;

static enum exit_status bad_usage(const char *problem)
{
    log_error("%s", problem);
    return EXIT_BAD_INPUT;
}

static bool read_options(struct push_options *options)
{
    *options = (struct push_options){ .as_json = as_json };
    if (!wait_seconds || seconds_parse(wait_seconds, MAX_WAIT_MS, &options->wait_ms))
        return true;
    log_error("--wait must be a number of seconds, from 0 to %d", MAX_WAIT_MS / 1000);
    return false;
}

/* Control characters are escaped, and broken UTF-8 is not, so that the one parser finds either and names it. */
static void add_member(GString *json, const char *name, const char *text)
{
    if (!text)
        return;
    g_autoptr(json_t) value = json_string(text);
    g_autofree char *quoted = json_dumps(value, JSON_ENCODE_ANY);

    g_string_append_printf(json, "%s\"%s\":", json->str[json->len - 1] == '{' ? "" : ",", name);
    if (quoted)
        text_append(json, quoted);
    else
        text_append_json(json, text);
}

static void add_items(GString *json)
{
    for (char **item = items; *item; item++) {
        const char *units;
        g_autofree char *goods_id = item_option_split(*item, &units);

        text_append(json, item == items ? ",\"items\":[{" : "},{");
        add_member(json, "goods_id", goods_id);
        add_member(json, "quantity", units);
        add_member(json, "max_price", max_price);
    }
    text_append(json, "}]");
}

static struct submission *submission_from_flags(void)
{
    g_autoptr(GString) json = g_string_new("{");

    add_member(json, "id", id);
    add_member(json, "user_id", user);
    add_member(json, "goods_id", goods);
    add_member(json, "quantity", quantity);
    if (items)
        add_items(json);
    else
        add_member(json, "max_price", max_price);
    if (meta)
        g_string_append_printf(json, ",\"meta\":%s", meta);
    g_string_append_c(json, '}');

    struct submission *submission = submission_new((struct span){ json->str, json->len }, INTENT_FROM_REQUEST);
    /* Unless it is one value, it could add members of its own. */
    g_autoptr(json_t) alone =
        meta ? json_loads(meta, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;
    if (meta && !alone)
        submission_fail(submission, STATUS_INVALID, "--meta must be one valid JSON object");
    return submission;
}

static enum exit_status run_push(const struct config *config, char **arguments)
{
    struct push_options options;

    if (!read_options(&options))
        return EXIT_BAD_INPUT;
    if (arguments[0] && (user || goods || quantity || max_price || items || id || meta))
        return bad_usage("give either a file or --user and --goods, not both");
    if (arguments[0])
        return push_file(config, options, arguments[0]);
    if (items && (goods || quantity))
        return bad_usage("give either --goods and --quantity, or --item GOODS=QUANTITY, not both");
    if (!user || (!goods && !items))
        return bad_usage("give --user and --goods or --item, or a file of JSON Lines (- for standard input)");
    return push_one(config, options, submission_from_flags());
}

static enum exit_status run_result(const struct config *config, char **arguments)
{
    struct push_options options;

    if (!read_options(&options))
        return EXIT_BAD_INPUT;
    return push_one(config, options, submission_new_lookup(span_of(arguments[0])));
}

static const GOptionEntry push_options[] = {
    { "user", 0, 0, G_OPTION_ARG_FILENAME, &user, "The buyer", "U" },
    { "goods", 0, 0, G_OPTION_ARG_FILENAME, &goods, "The id of the goods", "G" },
    { "quantity", 0, 0, G_OPTION_ARG_FILENAME, &quantity, "Units to buy (default 1)", "N" },
    { "item", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &items, "One goods of a basket, in place of those two; repeat it",
      "GOODS[=QUANTITY]" },
    { "max-price", 0, 0, G_OPTION_ARG_FILENAME, &max_price, "The most to pay for any one unit", "AMOUNT" },
    { "id", 0, 0, G_OPTION_ARG_FILENAME, &id, "The idempotency key (default: a new one)", "ID" },
    { "meta", 0, 0, G_OPTION_ARG_FILENAME, &meta, "An object to store with the order", "JSON" },
#define REPLY_OPTIONS (push_options + 7)
    { "wait", 0, 0, G_OPTION_ARG_FILENAME, &wait_seconds, "Wait this long for the decision", "SECONDS" },
    { "json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print each reply as a line of JSON", NULL },
    { 0 },
};

static const struct command commands[] = {
    { "push", "[FILE|-]", "Queue one intent, or a file of them as JSON Lines", 0, 1, push_options, run_push },
    { "result", "ID", "Show what became of an intent", 1, 1, REPLY_OPTIONS, run_result },
    { "serve", "", "Run the HTTP front", 0, 0, NULL, serve },
    { 0 },
};

int main(int argc, char **argv)
{
    return config_main(&(struct program){ "orderq-producer", "Puts purchase intents on the queue.", NULL, commands },
                       argv);
}
