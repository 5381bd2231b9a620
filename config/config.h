/* config.h: the settings of all three programs. */
#pragma once

#include "core/address.h"
#include "core/cli.h"
#include "core/text.h"

enum durability {
    DURABILITY_DEFAULT,
    DURABILITY_FSYNC,
    DURABILITY_REPLICA,
    DURABILITY_UNCHECKED
};

struct redis_url {
    struct address address;
    bool tls;
    char *user, *password; /* or NULL */
    int64_t database;
};

struct redis_config {
    struct redis_url url;
    char *password_file, *sentinel_password_file, *ca_file; /* or NULL */
    GArray *sentinels;                                      /* of struct address; or NULL */
    char *master_name;
    enum durability durability;
};

struct postgres_config {
    char *url;
    char *password_file; /* or NULL */
};

struct queue_config {
    char *name;
    int64_t max_depth, result_ttl_ms, max_results, waitlist;
};

struct config {
    struct redis_config redis;
    struct postgres_config postgres;
    struct queue_config queue;
    struct {
        int64_t lanes, batch_size;
        struct address metrics_listen; /* port 0 for none */
    } worker;
    struct http_config {
        struct address listen;
        char *token_file; /* or NULL */
        int64_t idle_timeout_ms, max_waiting;
    } http;
    struct {
        struct address listen;
    } dashboard;
};

/* Defaults, then the file (`path` may be NULL), then the environment. Logs the cause and returns NULL on failure. */
struct config *config_load(const char *path);
void config_free(struct config *config);

/* As config_load, from a file that is already read. */
struct node;
struct config *config_from_yaml(const struct node *root);

/* Secrets are read only by what uses them, so that a program needs no right to the others. Returns the file's one line
 * in *value, which the caller frees, or NULL there if no file is set. Logs the cause and returns false on failure. */
bool config_read_secret(const char *path, char **value);

/* The whole of a program's main: parses the command line, loads the configuration and runs the command. */
int config_main(const struct program *program, char **argv);
