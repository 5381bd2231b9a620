#include "admin/status_reader.h"

#include "admin/database.h"
#include "admin/print.h"
#include "health/problems.h"
#include "queue/dead.h"

#define GOODS_LISTED_WHOLE 5000
#define DEAD_LETTERS_SHOWN 5
#define PAYLOAD_SHOWN_BYTES 200

/* What has come in so far of one document. It owns all that it points to. */
struct findings {
    int answers_awaited;
    struct query *goods_query; /* until it is sent */
    json_t *redis, *dead_letters, *database, *overview;
    struct queue_status queue;
    char *bound_database, *redis_failure;
    const struct durability_fault *redis_fault;
    enum store_outcome postgres_outcome;
};

struct status_reader {
    struct queue *queue;
    struct store *store;
    struct durability_check durability;
    status_document_callback *done;
    void *context;
    struct findings found;
};

static void findings_clear(struct findings *found)
{
    g_clear_pointer(&found->goods_query, query_free);
    json_decref(found->redis);
    json_decref(found->dead_letters);
    json_decref(found->database);
    json_decref(found->overview);
    g_free(found->bound_database);
    g_free(found->redis_failure);
    *found = (struct findings){ 0 };
}

static json_t *describe_outage(const char *cause)
{
    return json_pack("{s:b, s:o}", "up", false, "error", json_of_bytes(span_of(cause)));
}

static json_t *describe_processes(const struct live_process *processes, int count)
{
    json_t *described = json_array();

    for (const struct live_process *each = processes; each < processes + count; each++)
        json_array_append_new(described, json_pack("{s:o, s:I}", "name", json_of_bytes(span_of(each->name)),
                                                   "seen_ms_ago", (json_int_t)each->seen_ms_ago));
    return described;
}

static json_t *describe_queue(const struct queue_status *queue)
{
    json_t *counters = json_object(), *described = json_pack("{s:b}", "up", true);

    for (enum status counted = 0; counted < COUNTED_STATUS_COUNT; counted++)
        json_object_set_new(counters, statuses[counted].name, json_integer(queue->counters[counted]));
    json_object_set_new(described, "depth", json_integer(queue->depth));
    json_object_set_new(described, "in_flight", json_integer(queue->in_flight));
    json_object_set_new(described, "oldest_ms", queue->oldest_ms < 0 ? json_null() : json_integer(queue->oldest_ms));
    json_object_set_new(described, "rate", json_integer(queue->rate));
    json_object_set_new(described, "paused", json_boolean(queue->paused));
    json_object_set_new(described, "dead_letters", json_integer(queue->dead_letters));
    json_object_set_new(described, "counters", counters);
    json_object_set_new(described, "workers", describe_processes(queue->workers, queue->worker_count));
    json_object_set_new(described, "fronts", describe_processes(queue->fronts, queue->front_count));
    return described;
}

static json_t *describe_redis(const struct findings *found)
{
    if (!found->redis)
        return describe_outage(found->redis_failure);
    json_object_set(found->redis, "newest_dead_letters", found->dead_letters);
    return json_incref(found->redis);
}

static json_t *describe_postgres(const struct findings *found, const char *failure)
{
    json_t *described = failure ? describe_outage(failure) : json_pack("{s:b}", "up", true);

    json_object_update(described, found->overview);
    if (found->postgres_outcome == STORE_LOCKED)
        json_object_set_new(described, "locked", json_true());
    return described;
}

static json_t *describe_all(const struct status_reader *reader)
{
    const struct findings *found = &reader->found;
    struct symptoms symptoms = {
        .config = reader->queue->config,
        .redis_failure = found->redis_failure,
        .redis_fault = found->redis_fault,
        .queue = found->redis ? &found->queue : NULL,
        .postgres_failure = found->postgres_outcome == STORE_DONE ? NULL : store_failure(reader->store),
        .postgres_is_locked = found->postgres_outcome == STORE_LOCKED,
        .database = found->database,
    };
    const char *health = problems_first(&symptoms, SEVERITY_CRITICAL)  ? "critical"
                         : problems_first(&symptoms, SEVERITY_WARNING) ? "warning"
                                                                       : "ok";

    /* Rates are worked out from two documents' counters, so Redis's is the moment that counts. */
    return json_pack("{s:s, s:I, s:s, s:o, s:o, s:o}", "queue", reader->queue->config->name, "now_ms",
                     (json_int_t)(found->redis ? found->queue.now_ms : g_get_real_time() / 1000), "health", health,
                     "problems", problems_describe(&symptoms), "redis", describe_redis(found), "postgres",
                     describe_postgres(found, symptoms.postgres_failure));
}

/* A mistake in the settings counts for more than an outage, since trying again will not mend it. */
static enum exit_status find_exit_status(const struct status_reader *reader)
{
    enum exit_status redis = reader->found.redis ? EXIT_DONE : redis_failure_status(reader->queue->redis);
    enum exit_status postgres = store_failure_status(reader->store, reader->found.postgres_outcome);

    return redis == EXIT_DONE || postgres == EXIT_BAD_INPUT ? postgres : redis;
}

static void count_answer(struct status_reader *reader)
{
    if (--reader->found.answers_awaited > 0)
        return;

    g_autoptr(json_t) status = describe_all(reader);
    enum exit_status exit_status = find_exit_status(reader);
    findings_clear(&reader->found);
    reader->done(status, exit_status, reader->context);
}

static void count_redis_answer(struct status_reader *reader, bool is_confirmed)
{
    if (!is_confirmed && !reader->found.redis_failure)
        reader->found.redis_failure = g_strdup(redis_failure(reader->queue->redis));
    count_answer(reader);
}

static void on_queue(const struct queue_status *queue, void *context)
{
    struct status_reader *reader = context;
    struct findings *found = &reader->found;

    if (queue) {
        found->redis = describe_queue(queue);
        found->queue = *queue;
        found->queue.workers = found->queue.fronts = NULL;
        found->queue.database_id = found->bound_database = g_strdup(queue->database_id);
    }
    count_redis_answer(reader, queue != NULL);
}

static void on_dead_letters(const struct dead_letter *letters, int count, void *context)
{
    struct status_reader *reader = context;

    for (int i = 0; i < count; i++) {
        struct span payload = letters[i].payload;
        g_autofree char *start =
            text_printable((struct span){ payload.bytes, MIN(payload.length, PAYLOAD_SHOWN_BYTES) });

        json_array_append_new(reader->found.dead_letters,
                              json_pack("{s:s, s:o, s:s, s:b}", "id", letters[i].id, "reason",
                                        json_of_bytes(span_of(letters[i].reason)), "start", start, "is_cut",
                                        payload.length > PAYLOAD_SHOWN_BYTES));
    }
    count_redis_answer(reader, count != QUEUE_UNCONFIRMED);
}

static void on_durability(bool reached, const struct durability_fault *fault, void *context)
{
    struct status_reader *reader = context;

    reader->found.redis_fault = fault;
    count_redis_answer(reader, reached);
}

static void on_goods(enum store_outcome outcome, const struct rows *rows, void *context)
{
    struct status_reader *reader = context;

    reader->found.postgres_outcome = outcome;
    reader->found.overview = rows_document(rows);
    count_answer(reader);
}

/* Apart from the goods, since it must say who holds the lock that they may wait for. */
static void on_health(enum store_outcome outcome, const struct rows *rows, void *context)
{
    struct status_reader *reader = context;

    reader->found.database = rows_document(rows);
    if (rows)
        store_call(reader->store, g_steal_pointer(&reader->found.goods_query), on_goods, reader);
    else
        on_goods(outcome, NULL, reader);
}

void status_reader_start(struct status_reader *reader, const struct goods_search *search)
{
    struct query *goods = query_new("SELECT orderq.goods_overview($1, $2, $3)");

    query_add_text(goods, search ? search->filter : "");
    query_add_integer(goods, search ? search->offset : 0);
    query_add_integer(goods, search ? 0 : GOODS_LISTED_WHOLE);

    g_assert(reader->found.answers_awaited == 0);
    reader->found = (struct findings){ .answers_awaited = 4, .goods_query = goods, .dead_letters = json_array() };
    queue_read_status(reader->queue, on_queue, reader);
    queue_list_dead(reader->queue, (struct dead_letter_search){ "", true, DEAD_LETTERS_SHOWN, PAYLOAD_SHOWN_BYTES + 1 },
                    on_dead_letters, reader);
    durability_check(&reader->durability);
    store_call(reader->store, query_new("SELECT orderq.health()"), on_health, reader);
}

struct status_reader *status_reader_new(struct event_base *loop, const struct config *config,
                                        status_document_callback *done, void *context)
{
    g_autoptr(queue_handle) queue = queue_new(loop, &config->redis, &config->queue);
    struct store *store = queue ? store_new(loop, &config->postgres) : NULL;

    if (!store)
        return NULL;

    struct status_reader *reader = g_new(struct status_reader, 1);
    *reader = (struct status_reader){ .store = store,
                                      .durability = { queue->redis, on_durability, .context = reader },
                                      .done = done,
                                      .context = context };
    reader->queue = g_steal_pointer(&queue);
    return reader;
}

void status_reader_free(struct status_reader *reader)
{
    queue_free(reader->queue);
    store_free(reader->store);
    findings_clear(&reader->found);
    g_free(reader);
}
