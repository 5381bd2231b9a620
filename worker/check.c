#include "worker/check.h"

#include "core/log.h"
#include "core/loop.h"
#include "queue/operate.h"
#include "redis/durability.h"
#include "store/schema.h"
#include "worker/worker.h"

struct check {
    struct queue *queue;
    struct store *store;
    struct durability_check durability;
    enum exit_status redis_status, postgres_status;
    bool redis_done, postgres_done;
    char *bound_database_id, *database_id;
};

static void end_redis(struct check *check, enum exit_status status)
{
    if (status == EXIT_DONE)
        puts("Redis: ok");
    check->redis_status = status;
    check->redis_done = true;
}

static void on_status(const struct queue_status *status, void *context)
{
    struct check *check = context;

    check->bound_database_id = status ? g_strdup(status->database_id) : NULL;
    if (!status)
        log_hint("The Redis user needs scripts, and the queue's keys; nothing else may use those keys.");
    else if (status->paused)
        log_warning("the queue is paused; \"orderq-admin resume\" ends that");
    end_redis(check, status ? EXIT_DONE : EXIT_BAD_INPUT);
}

static void on_durability(bool reached, const struct durability_fault *fault, void *context)
{
    struct check *check = context;

    if (fault) {
        log_error("%s", fault->problem);
        log_hint("%s", fault->remedy);
        end_redis(check, fault->is_setting ? EXIT_BAD_INPUT : EXIT_UNAVAILABLE);
    } else if (reached) {
        queue_read_status(check->queue, on_status, check);
    } else {
        end_redis(check, redis_failure_status(check->queue->redis));
    }
}

static void on_postgres(enum store_outcome outcome, void *context)
{
    struct check *check = context;

    check->postgres_done = true;
    if (outcome == STORE_DONE) {
        puts("PostgreSQL: ok");
        return;
    }
    log_error("PostgreSQL: %s", store_failure(check->store));
    if (outcome == STORE_UNREACHABLE)
        log_hint("Check that PostgreSQL is running and writable, and postgres.url and any password file.");
    else if (outcome == STORE_FAILED)
        log_hint("As the schema's owner, give the role its rights: SELECT orderq.grant_worker('ROLE');");
    check->postgres_status = store_failure_status(check->store, outcome);
}

static void on_schema(enum store_outcome outcome, void *context)
{
    struct check *check = context;

    if (outcome == STORE_DONE)
        store_check_worker_setup(check->store, on_postgres, check);
    else
        on_postgres(outcome, check);
}

enum exit_status check_setup(const struct config *config)
{
    g_autoptr(event_base) loop = loop_new();
    g_autoptr(queue_handle) queue = queue_new(loop, &config->redis, &config->queue);
    g_autoptr(store_handle) store = store_new(loop, &config->postgres);

    if (!queue || !store)
        return EXIT_BAD_INPUT;
    puts("Configuration: ok");
    fflush(stdout);

    struct check check = { queue, store, .durability = { queue->redis, on_durability, .context = &check } };
    durability_check(&check.durability);
    loop_run_until(loop, &check.redis_done);
    fflush(stdout);
    store_identify(store, &check.database_id, on_schema, &check);
    loop_run_until(loop, &check.postgres_done);
    if (check.bound_database_id && check.database_id && !g_str_equal(check.bound_database_id, check.database_id)) {
        log_wrong_database(config);
        check.postgres_status = EXIT_BAD_INPUT;
    }
    g_free(check.bound_database_id);
    g_free(check.database_id);
    return MAX(check.redis_status, check.postgres_status);
}
