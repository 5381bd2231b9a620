#include "config/config.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "config/urls.h"
#include "config/yaml_file.h"
#include "core/background.h"
#include "core/clock.h"
#include "core/log.h"

#define DEFAULT_PATH "/etc/orderq/orderq.yaml"

struct option;

/* One setting on its way into a struct config. */
struct setting {
    const struct option *option;
    void *field;
    const char *text;
    const char *folder; /* that a relative path starts from */
};

struct option {
    const char *key;
    char *(*parse)(const struct setting *setting); /* returns NULL, or the rest of a sentence about the key */
    size_t offset;
    const char *fallback;
    int64_t min, max;
};

static char *parse_text(const struct setting *setting)
{
    char **field = setting->field;

    g_free(*field);
    *field = *setting->text ? g_strdup(setting->text) : NULL;
    return NULL;
}

/* systemd names the credential from secrets/redis "secrets_redis". */
static char *parse_path(const struct setting *setting)
{
    const char *credentials = g_getenv("CREDENTIALS_DIRECTORY");
    char **field = setting->field;

    g_clear_pointer(field, g_free);
    if (!*setting->text)
        return NULL;
    if (credentials) {
        g_autofree char *name = g_strdelimit(g_strdup(setting->text), "/", '_');
        g_autofree char *credential = g_build_filename(credentials, name, NULL);
        if (access(credential, F_OK) == 0)
            *field = g_steal_pointer(&credential);
    }
    if (!*field)
        *field = g_canonicalize_filename(setting->text, setting->folder);
    return NULL;
}

static char *parse_count(const struct setting *setting)
{
    const struct option *option = setting->option;

    if (text_to_count(setting->text, option->min, option->max, setting->field))
        return NULL;
    return g_strdup_printf("must be a whole number from %" PRId64 " to %" PRId64 " in plain digits, not \"%s\"",
                           option->min, option->max, setting->text);
}

static char *parse_duration(const struct setting *setting)
{
    int64_t *duration_ms = setting->field;

    if (duration_parse(setting->text, duration_ms) && *duration_ms > 0)
        return NULL;
    return g_strdup_printf("must be a duration with a unit, such as 30s, 15m or 24h, not \"%s\"", setting->text);
}

static char *parse_listen(const struct setting *setting)
{
    struct address *address = setting->field;

    address->port = 0;
    if ((!*setting->text && !*setting->option->fallback) || address_parse(address, setting->text, "0.0.0.0"))
        return NULL;
    return g_strdup_printf("must be host:port, such as 127.0.0.1:8080, not \"%s\"", setting->text);
}

static char *parse_durability(const struct setting *setting)
{
    static const char *const names[] = { "", "fsync", "replica", "unchecked" };

    for (enum durability durability = 0; durability < G_N_ELEMENTS(names); durability++) {
        *(enum durability *)setting->field = durability;
        if (g_str_equal(setting->text, names[durability]))
            return NULL;
    }
    return g_strdup_printf("must be fsync, replica or unchecked, not \"%s\"", setting->text);
}

/* Braces would put the queue and its other keys in different slots of a Cluster. */
static char *parse_queue_name(const struct setting *setting)
{
    size_t length = strlen(setting->text);

    if (length == 0 || length > 64 || strspn(setting->text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.:") < length)
        return g_strdup_printf("must be 1 to 64 letters, digits and _ - . : characters, not \"%s\"", setting->text);
    return parse_text(setting);
}

static char *parse_redis_url(const struct setting *setting)
{
    return redis_url_parse(setting->field, setting->text);
}

static char *parse_sentinels(const struct setting *setting)
{
    return sentinels_parse(setting->field, setting->text);
}

#define FIELD(member) .offset = offsetof(struct config, member)

/* config/orderq.yaml explains each of these, and a test keeps the two in step. */
static const struct option options[] = {
    { "redis.url", parse_redis_url, FIELD(redis.url), .fallback = "redis://127.0.0.1:6379" },
    { "redis.password_file", parse_path, FIELD(redis.password_file), .fallback = "" },
    { "redis.ca_file", parse_path, FIELD(redis.ca_file), .fallback = "" },
    { "redis.cert_file", parse_path, FIELD(redis.cert_file), .fallback = "" },
    { "redis.key_file", parse_path, FIELD(redis.key_file), .fallback = "" },
    { "redis.sentinels", parse_sentinels, FIELD(redis.sentinels), .fallback = "" },
    { "redis.master_name", parse_text, FIELD(redis.master_name), .fallback = "" },
    { "redis.sentinel_password_file", parse_path, FIELD(redis.sentinel_password_file), .fallback = "" },
    { "redis.durability", parse_durability, FIELD(redis.durability), .fallback = "" },
    { "postgres.url", parse_text, FIELD(postgres.url), .fallback = "postgresql:///orderq" },
    { "postgres.password_file", parse_path, FIELD(postgres.password_file), .fallback = "" },
    { "queue.name", parse_queue_name, FIELD(queue.name), .fallback = "orderq" },
    { "queue.max_depth", parse_count, FIELD(queue.max_depth), .fallback = "2000000", .min = 1, .max = 1000000000 },
    { "queue.waitlist", parse_count, FIELD(queue.waitlist), .fallback = "10000", .min = 0, .max = 1000000000 },
    { "queue.result_ttl", parse_duration, FIELD(queue.result_ttl_ms), .fallback = "24h" },
    { "queue.max_results", parse_count, FIELD(queue.max_results), .fallback = "1000000", .min = 1, .max = 1000000000 },
    { "worker.lanes", parse_count, FIELD(worker.lanes), .fallback = "5", .min = 1, .max = 64 },
    { "worker.batch_size", parse_count, FIELD(worker.batch_size), .fallback = "3000", .min = 1, .max = 20000 },
    { "worker.metrics_listen", parse_listen, FIELD(worker.metrics_listen), .fallback = "" },
    { "http.listen", parse_listen, FIELD(http.listen), .fallback = "127.0.0.1:8080" },
    { "http.token_file", parse_path, FIELD(http.token_file), .fallback = "" },
    { "http.read_token_file", parse_path, FIELD(http.read_token_file), .fallback = "" },
    { "http.idle_timeout", parse_duration, FIELD(http.idle_timeout_ms), .fallback = "30s" },
    { "http.max_waiting", parse_count, FIELD(http.max_waiting), .fallback = "10000", .min = 1, .max = 1000000 },
    { "http.threads", parse_count, FIELD(http.threads), .fallback = "0", .min = 0, .max = 64 },
    { "dashboard.listen", parse_listen, FIELD(dashboard.listen), .fallback = "127.0.0.1:8081" },
    { "api.listen", parse_listen, FIELD(api.listen), .fallback = "127.0.0.1:8082" },
    { "api.token_file", parse_path, FIELD(api.token_file), .fallback = "" },
    { "api.connections", parse_count, FIELD(api.connections), .fallback = "10", .min = 4, .max = 256 },
    { "webhook.url", parse_text, FIELD(webhook.url), .fallback = "" },
    { "webhook.secret_file", parse_path, FIELD(webhook.secret_file), .fallback = "" },
    { "webhook.ca_file", parse_path, FIELD(webhook.ca_file), .fallback = "" },
    { "webhook.timeout", parse_duration, FIELD(webhook.timeout_ms), .fallback = "8s" },
};

#define FOR_EACH_OPTION(each)                                                                                          \
    for (const struct option *each = options; (each) < options + G_N_ELEMENTS(options); (each)++)

static char *set(struct config *config, const struct option *option, const char *text, const char *folder)
{
    return option->parse(&(struct setting){ option, (char *)config + option->offset, text, folder });
}

static const struct option *find_option(const char *key)
{
    FOR_EACH_OPTION (option) {
        if (g_str_equal(option->key, key))
            return option;
    }
    return NULL;
}

/* The section's keys, as a list for a message; empty if there is no such section. */
static char *keys_of(const char *section)
{
    g_autofree char *prefix = g_strconcat(section, ".", NULL);
    GString *keys = g_string_new(NULL);

    FOR_EACH_OPTION (option) {
        if (g_str_has_prefix(option->key, prefix))
            g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", option->key + strlen(prefix));
    }
    return g_string_free(keys, FALSE);
}

static bool apply_section(struct config *config, const struct node *section, const char *folder)
{
    g_autofree char *keys = keys_of(section->key);

    if (!*keys)
        return node_error(section,
                          "unknown section \"%s\"; keys go indented under redis, postgres, queue, worker, "
                          "http, dashboard, api or webhook",
                          section->key);
    if (section->kind != NODE_MAP && section->kind != NODE_NULL)
        return node_error(section, "\"%s\" is a section, whose keys are %s", section->key, keys);

    for (guint i = 0; i < section->children->len; i++) {
        const struct node *member = section->children->pdata[i];
        g_autofree char *key = g_strjoin(".", section->key, member->key, NULL);
        const struct option *option = find_option(key);

        if (!option)
            return node_error(member, "unknown key \"%s\"; %s has %s", key, section->key, keys);
        if (member->kind == NODE_LIST || member->kind == NODE_MAP)
            return node_error(member, "%s must be a single value", key);
        g_autofree char *fault = set(config, option, member->text ? member->text : "", folder);
        if (fault)
            return node_error(member, "%s %s", key, fault);
    }
    return true;
}

static bool apply_file(struct config *config, const struct node *root)
{
    g_autofree char *path = g_canonicalize_filename(root->file, NULL);
    g_autofree char *folder = g_path_get_dirname(path);

    if (root->kind != NODE_MAP && root->kind != NODE_NULL)
        return node_error(root, "expected sections such as \"redis:\", each with its keys indented below it");
    for (guint i = 0; i < root->children->len; i++) {
        if (!apply_section(config, root->children->pdata[i], folder))
            return false;
    }
    return true;
}

/* Kubernetes gives each pod such variables for every Service, and a shop may well name one orderq-redis. */
static bool describes_a_service(const char *name)
{
    return g_regex_match_simple("_SERVICE_(HOST|PORT(_.+)?)$|_PORT_[0-9]+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?$", name,
                                0, 0) ||
           (g_str_has_suffix(name, "_PORT") && g_regex_match_simple("^(tcp|udp|sctp)://", g_getenv(name), 0, 0));
}

static bool apply_variable(struct config *config, const char *name)
{
    g_autofree char *key = g_ascii_strdown(name + strlen("ORDERQ_"), -1);
    g_autofree char *section = g_strndup(key, strcspn(key, "_"));
    g_autofree char *keys = keys_of(section);

    if (!*keys || g_str_equal(key, section))
        return true; /* ORDERQ_CONFIG, or a variable of the shop's own */
    key[strlen(section)] = '.';

    const struct option *option = find_option(key);
    if (!option && describes_a_service(name))
        return true;

    g_autofree char *fault = option ? set(config, option, g_getenv(name), NULL)
                                    : g_strdup_printf("is an unknown key; %s has %s", section, keys);
    if (fault)
        log_error("environment variable %s: %s %s", name, key, fault);
    return !fault;
}

static bool apply_environment(struct config *config)
{
    g_auto(GStrv) names = g_listenv();

    for (char **name = names; *name; name++) {
        if (g_str_has_prefix(*name, "ORDERQ_") && !apply_variable(config, *name))
            return false;
    }
    return true;
}

static bool is_consistent(const struct redis_config *redis)
{
    const char *fault = NULL;

    if (!redis->sentinels != !redis->master_name)
        fault = "redis.sentinels and redis.master_name must be set together";
    else if (redis->ca_file && !redis->url.tls)
        fault = "redis.ca_file is set, but redis.url does not start with rediss://";
    else if (redis->cert_file && !redis->url.tls)
        fault = "redis.cert_file is set, but redis.url does not start with rediss://";
    else if (redis->key_file && !redis->cert_file)
        fault = "redis.key_file is set, but redis.cert_file is not";
    else if (redis->url.user && !redis->url.password && !redis->password_file)
        fault = "redis.url names a user but no password; write redis://:password@host, or set redis.password_file";
    if (fault)
        log_error("%s", fault);
    return !fault;
}

struct config *config_from_yaml(const struct node *root)
{
    struct config *config = g_new0(struct config, 1);

    FOR_EACH_OPTION (option)
        g_free(set(config, option, option->fallback, NULL));
    if ((!root || apply_file(config, root)) && apply_environment(config) && is_consistent(&config->redis))
        return config;
    config_free(config);
    return NULL;
}

struct config *config_load(const char *path)
{
    const char *from_environment = g_getenv("ORDERQ_CONFIG");

    if (!path && from_environment && *from_environment)
        path = from_environment;
    if (!path && access(DEFAULT_PATH, F_OK) != 0 && errno == ENOENT)
        return config_from_yaml(NULL);

    if (!path)
        path = DEFAULT_PATH;

    g_autoptr(yaml_root) root = yaml_read_file(path);
    struct config *config = root ? config_from_yaml(root) : NULL;
    if (config)
        config->path = g_strdup(path);
    return config;
}

void config_free(struct config *config)
{
    FOR_EACH_OPTION (option) {
        if (option->parse == parse_text || option->parse == parse_path || option->parse == parse_queue_name)
            g_free(G_STRUCT_MEMBER(char *, config, option->offset));
    }
    redis_url_clear(&config->redis.url);
    g_clear_pointer(&config->redis.sentinels, g_array_unref);
    g_free(config->path);
    g_free(config);
}

int config_main(const struct program *program, char **argv)
{
    const struct invocation *invocation = cli_parse(program, argv);
    struct config *config = config_load(invocation->config_path);

    if (!config)
        return EXIT_BAD_INPUT;
    enum exit_status status = invocation->command->run(config, invocation->arguments);
    config_free(config);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("could not write to standard output: %s", g_strerror(errno));
        status = EXIT_UNAVAILABLE;
    }
    if (background_may_be_running())
        _exit(status); /* exit handlers would tear libraries down under a thread that is still connecting */
    return status;
}
