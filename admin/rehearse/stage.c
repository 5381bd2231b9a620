#include "admin/rehearse/stage.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/rehearse/interrupt.h"
#include "core/log.h"
#include "http/server.h"

/* A child would find a pipe empty, and go to the default servers. */
bool stage_can_share_settings(const struct config *config)
{
    const char *path = config->path;
    struct stat file;

    if (!path || stat(path, &file) != 0 ||
        !(S_ISFIFO(file.st_mode) || g_regex_match_simple("^/(dev/(stdin|tty|fd/)|proc/self/)", path, G_REGEX_RAW, 0)))
        return true;
    log_error("a rehearsal needs the configuration in a file that other programs can read again, which %s is not",
              path);
    return false;
}

/* It goes last, where it wins over any other spelling. */
static void set(struct stage *stage, const char *variable, const char *value)
{
    stage->environment = g_environ_setenv(g_environ_unsetenv(stage->environment, variable), variable, value, TRUE);
}

static void share_settings(struct stage *stage, const struct scratch *scratch)
{
    stage->environment = g_get_environ();
    set(stage, "ORDERQ_CONFIG", scratch->config.path ? scratch->config.path : "");
    set(stage, "ORDERQ_QUEUE_NAME", scratch->name);
    set(stage, "ORDERQ_POSTGRES_URL", scratch_database_url(scratch->database));
    set(stage, "ORDERQ_WORKER_METRICS_LISTEN", "");
    set(stage, "ORDERQ_HTTP_TOKEN_FILE", "/dev/stdin");
    set(stage, "ORDERQ_HTTP_READ_TOKEN_FILE", "");
}

/* While we hold it bound, the kernel gives the port to nobody else, and the front can still listen there. */
static bool reserve_port(struct stage *stage)
{
    struct sockaddr_in bound = { 0 };

    stage->port_holder = http_bind(&(struct address){ .host = "127.0.0.1" }, "a loopback port");
    if (stage->port_holder < 0)
        return false;
    getsockname(stage->port_holder, (struct sockaddr *)&bound, &(socklen_t){ sizeof bound });
    stage->front_address = g_strdup_printf("127.0.0.1:%d", ntohs(bound.sin_port));
    set(stage, "ORDERQ_HTTP_LISTEN", stage->front_address);
    return true;
}

enum exit_status stage_open(struct stage *stage, const struct scratch *scratch, int64_t units)
{
    g_autofree char *goods = g_strdup_printf("- {id: " STAGE_GOODS ", name: Rehearsal, price: 199.00, offered: %" PRId64
                                             ", per_user_limit: 1, pay_within: 1d}",
                                             units);

    *stage = (struct stage){ .token = g_uuid_string_random() };
    share_settings(stage, scratch);
    if (!reserve_port(stage))
        return EXIT_UNAVAILABLE;

    enum exit_status status = child_run("orderq-admin migrate", stage->environment, "", NULL);
    if (status == EXIT_DONE)
        status = child_run("orderq-admin goods apply /dev/stdin", stage->environment, goods, NULL);
    if (status != EXIT_DONE)
        return status;

    stage->worker = child_start("orderq-worker", stage->environment, "");
    stage->front = child_start("orderq-producer serve", stage->environment, stage->token);
    return stage->worker && stage->front ? EXIT_DONE : EXIT_BAD_INPUT;
}

bool stage_is_up(struct stage *stage)
{
    return !is_interrupted() && child_is_running(stage->worker) && child_is_running(stage->front);
}

enum exit_status stage_close(struct stage *stage)
{
    enum exit_status front = stage->front ? child_end(stage->front) : EXIT_DONE;
    enum exit_status worker = stage->worker ? child_end(stage->worker) : EXIT_DONE;

    if (stage->front_address)
        close(stage->port_holder);
    g_strfreev(stage->environment);
    g_free(stage->front_address);
    g_free(stage->token);
    return MAX(front, worker);
}
