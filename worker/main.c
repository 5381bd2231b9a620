#include <malloc.h>
#include <unistd.h>

#include "core/loop.h"
#include "worker/check.h"
#include "worker/heartbeat.h"
#include "worker/monitor.h"
#include "worker/pool.h"
#include "worker/upkeep.h"

#define KEPT_MEMORY_BYTES (16 * 1024 * 1024)

static gboolean only_check;

static void stop(void *pool)
{
    pool_stop(pool);
}

static void serve(struct worker *worker)
{
    const struct config *config = worker->config;
    const struct address *address = &config->worker.metrics_listen;
    struct http_server *monitor = NULL;

    if (address->port) {
        monitor =
            http_server_new(worker->loop, &config->http, address, "worker.metrics_listen", monitor_routes, worker);
        if (!monitor)
            return;
    }
    log_info("orderq-worker " ORDERQ_VERSION " serves the queue \"%s\" with %d lanes", config->queue.name,
             worker->pool->lane_count);
    worker->exit_status = EXIT_DONE;
    loop_serve(worker->loop, stop, worker->pool);
    g_clear_pointer(&monitor, http_server_free);
}

static enum exit_status run(const struct config *config, char **arguments)
{
    if (only_check)
        return check_setup(config);

    g_autoptr(event_base) loop = loop_new();
    g_autofree char *name = g_strdup_printf("%s:%d", g_get_host_name(), getpid());
    struct worker worker = { loop, config, .name = name, .exit_status = EXIT_BAD_INPUT };

    /* Every batch needs the same few megabytes. Left alone, malloc would return them and fault them in again. */
    mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY_BYTES);
    mallopt(M_TRIM_THRESHOLD, KEPT_MEMORY_BYTES);
    log_as_daemon();
    worker.queue = queue_new(loop, &config->redis, &config->queue);
    worker.upkeep = worker.queue ? upkeep_new(&worker) : NULL;
    worker.pool = worker.upkeep ? pool_new(&worker) : NULL;
    worker.monitor = worker.pool ? monitor_new(&worker) : NULL;
    if (worker.monitor) {
        worker.heartbeat = heartbeat_new(&worker);
        serve(&worker);
    }
    g_clear_pointer(&worker.heartbeat, heartbeat_free);
    g_clear_pointer(&worker.monitor, monitor_free);
    g_clear_pointer(&worker.pool, pool_free);
    g_clear_pointer(&worker.upkeep, upkeep_free);
    g_clear_pointer(&worker.queue, queue_free);
    g_free(worker.database_id);
    return worker.exit_status;
}

int main(int argc, char **argv)
{
    static const GOptionEntry options[] = {
        { "check", 0, 0, G_OPTION_ARG_NONE, &only_check, "Try the configuration and both servers, then exit", NULL },
        { 0 },
    };
    static const struct command commands[] = {
        { "", "", "Decides the intents in the Redis queue, and writes the orders to PostgreSQL.", 0, 0, options, run },
        { 0 },
    };

    return config_main(&(struct program){ "orderq-worker", .commands = commands }, argv);
}
