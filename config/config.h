/* config.h: the settings of all three programs. */
#pragma once

#include "core/cli.h"
#include "core/text.h"
#include "http/settings.h"
#include "queue/settings.h"
#include "redis/settings.h"
#include "store/settings.h"

struct webhook_config {
    char *url, *secret_file, *ca_file; /* each may be NULL */
    int64_t timeout_ms;
};

struct config {
    char *path; /* of the file that it was read from, or NULL */
    struct redis_config redis;
    struct postgres_config postgres;
    struct queue_config queue;
    struct {
        int64_t lanes, batch_size;
        struct address metrics_listen; /* port 0 for none */
    } worker;
    struct http_config http;
    struct {
        struct address listen;
    } dashboard;
    struct {
        struct address listen;
        char *token_file;
        int64_t connections;
    } api;
    struct webhook_config webhook;
};

/* Defaults, then the file (`path` may be NULL), then the environment. Logs the cause and returns NULL on failure. */
struct config *config_load(const char *path);
void config_free(struct config *config);

/* As config_load, from a file that is already read. */
struct node;
struct config *config_from_yaml(const struct node *root);

/* The whole of a program's main: parses the command line, loads the configuration and runs the command. */
int config_main(const struct program *program, char **argv);
