#include "store/upkeep.h"

#include "core/clock.h"
#include "probe_sql.h"
#include "store/request.h"

#define WINNERS_A_PAGE 2000

static enum store_outcome take_probe(const struct rows *rows, const struct store_request *request)
{
    return rows_integer(rows, 0, 0, false) ? store_fail(request->store, STORE_UNREACHABLE, READ_ONLY) : STORE_DONE;
}

void store_probe(struct store *store, store_callback *done, void *context)
{
    store_request(query_new(probe_sql), (struct store_request){ store, take_probe, NULL, done, context });
}

/* A connection that fails has only libpq's message to go by, which has a part for each host. */
bool store_met_silence(const struct store *store)
{
    return store_timed_out(store) ||
           g_regex_match_simple("timeout expired|timed out|No route to host|is unreachable|could not translate host",
                                store_failure(store), 0, 0);
}

static enum store_outcome take_last_write(const struct rows *rows, const struct store_request *request)
{
    struct period *period = request->subject;

    if (!rows_is_null(rows, 0, 0))
        period->began_ms = MAX(period->began_ms, period->ended_ms - rows_integer(rows, 0, 0, 0));
    return STORE_DONE;
}

void store_narrow_to_last_write(struct store *store, struct period *period, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT orderq.last_write_before($1)");

    query_add_integer(query, monotonic_ms() - period->ended_ms);
    store_request(query, (struct store_request){ store, take_last_write, period, done, context });
}

void store_note_stoppages(struct store *store, const char *queue_name, const struct stoppages *stoppages,
                          store_callback *done, void *context)
{
    struct query *query = query_new("SELECT orderq.note_stoppages($1, $2, $3, $4)");

    query_add_text(query, queue_name);
    struct array *names = query_add_array(query, OF_TEXT);
    struct array *began_ms_ago = query_add_array(query, OF_BIGINT), *lengths_ms = query_add_array(query, OF_BIGINT);
    for (const struct stoppage *each = stoppages->list; each < stoppages->list + stoppages->count; each++) {
        array_add_text(names, each->name);
        array_add_bigint(began_ms_ago, monotonic_ms() - each->began_ms);
        if (each->length_ms == STOPPAGE_LASTS)
            array_add_null(lengths_ms);
        else
            array_add_bigint(lengths_ms, each->length_ms);
    }
    store_request(query, (struct store_request){ store, NULL, NULL, done, context });
}

static enum store_outcome take_expiry(const struct rows *rows, const struct store_request *request)
{
    struct expiry_step *step = request->subject;

    step->expired = rows_integer(rows, 0, 0, 0);
    step->has_more = rows_integer(rows, 0, 1, false);
    step->is_caught_up = !rows_integer(rows, 0, 1, true);
    g_strlcpy(step->refusal, rows_text(rows, 0, 2), sizeof step->refusal);
    return STORE_DONE;
}

void store_expire(struct store *store, int at_most, int64_t as_of_us, struct expiry_step *step, store_callback *done,
                  void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.expire($1, to_timestamp($2::bigint / 1e6))");

    query_add_integer(query, at_most);
    query_add_integer(query, as_of_us);
    *step = (struct expiry_step){ 0 };
    store_request(query, (struct store_request){ store, take_expiry, step, done, context });
}

static enum store_outcome take_winners(const struct rows *rows, const struct store_request *request)
{
    struct winners *winners = request->subject;

    g_ptr_array_set_size(winners->intent_ids, 0);
    for (int row = 0; row < rows_count(rows); row++) {
        winners->last = rows_integer(rows, row, 0, 0);
        g_ptr_array_add(winners->intent_ids, g_strdup(rows_text(rows, row, 1)));
    }
    winners->has_more = rows_count(rows) == WINNERS_A_PAGE;
    return STORE_DONE;
}

void store_read_winners(struct store *store, struct winners *winners, store_callback *done, void *context)
{
    struct query *query = query_new("SELECT * FROM orderq.read_winners($1, " G_STRINGIFY(WINNERS_A_PAGE) ")");

    query_add_integer(query, winners->after);
    store_request(query, (struct store_request){ store, take_winners, winners, done, context });
}
