#include "admin/rehearse/crowd.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/log.h"

#define PATIENCE_MS 30000 /* for the stage to be ready, and between two decisions */
#define RETRY_MS 100
#define TICK_MS 20
#define REDRAW_MS 100
#define BAR "##############################"

/* One connection, and the buyer who is using it. */
struct caller {
    CURL *http;
    GString *request, *reply;
    int64_t asked_at_us, retry_at_ms;
};

struct crowd {
    struct stage *stage;
    struct tally *tally;
    CURLM *transfers;
    struct curl_slist *headers;
    struct caller callers[CROWD_AT_ONCE];
    GQueue resting; /* callers, by retry_at_ms */
    int64_t buyers, arrived, decided;
    int64_t deadline_ms, next_redraw_ms;
    char last_answer[256]; /* that was no decision */
    bool has_wrong_answer;
};

static size_t on_bytes(char *bytes, size_t size, size_t count, void *reply)
{
    g_string_append_len(reply, bytes, (gssize)count);
    return count;
}

static void caller_init(struct caller *caller, const struct crowd *crowd)
{
    *caller = (struct caller){ curl_easy_init(), g_string_new(NULL), .reply = g_string_new(NULL) };
    curl_easy_setopt(caller->http, CURLOPT_PRIVATE, caller);
    curl_easy_setopt(caller->http, CURLOPT_PROXY, ""); /* whatever the environment says */
    curl_easy_setopt(caller->http, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(caller->http, CURLOPT_HTTPHEADER, crowd->headers);
    curl_easy_setopt(caller->http, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(caller->http, CURLOPT_WRITEDATA, caller->reply);
}

static void caller_clear(struct caller *caller, const struct crowd *crowd)
{
    curl_multi_remove_handle(crowd->transfers, caller->http);
    curl_easy_cleanup(caller->http);
    g_string_free(caller->request, TRUE);
    g_string_free(caller->reply, TRUE);
}

static void aim(struct caller *caller, const struct crowd *crowd, const char *path)
{
    g_autofree char *url = g_strconcat("http://", crowd->stage->front_address, path, NULL);

    curl_easy_setopt(caller->http, CURLOPT_URL, url);
}

/* Returns its HTTP status, or 0 if there was no answer. */
static long note_answer(struct crowd *crowd, const struct caller *caller, CURLcode result)
{
    long code = 0;

    if (result == CURLE_OK)
        curl_easy_getinfo(caller->http, CURLINFO_RESPONSE_CODE, &code);
    g_strlcpy(crowd->last_answer, code ? caller->reply->str : curl_easy_strerror(result), sizeof crowd->last_answer);
    return code;
}

static bool may_go_on(struct crowd *crowd)
{
    return stage_is_up(crowd->stage) && !crowd->has_wrong_answer && monotonic_ms() < crowd->deadline_ms;
}

static bool await_success(struct crowd *crowd, const char *path)
{
    struct caller probe;
    bool succeeded = false;

    caller_init(&probe, crowd);
    aim(&probe, crowd, path);
    curl_easy_setopt(probe.http, CURLOPT_TIMEOUT, 2L);
    while (!succeeded && may_go_on(crowd)) {
        g_usleep(TICK_MS * 1000);
        g_string_truncate(probe.reply, 0);
        succeeded = note_answer(crowd, &probe, curl_easy_perform(probe.http)) == 200;
    }
    caller_clear(&probe, crowd);
    return succeeded;
}

static void ask(struct crowd *crowd, struct caller *caller)
{
    g_string_truncate(caller->reply, 0);
    curl_multi_add_handle(crowd->transfers, caller->http);
}

static void admit_next_buyer(struct crowd *crowd, struct caller *caller)
{
    if (crowd->arrived == crowd->buyers)
        return;

    /* Scattered, as real ids are: an index takes ascending ones more cheaply. */
    uint64_t id = (uint64_t)++crowd->arrived * UINT64_C(0x9e3779b97f4a7c15);
    g_string_printf(caller->request,
                    "{\"id\":\"%016" PRIx64 "\",\"user_id\":\"buyer-%016" PRIx64 "\",\"goods_id\":\"" STAGE_GOODS "\"}",
                    id, id);
    curl_easy_setopt(caller->http, CURLOPT_POSTFIELDS, caller->request->str);
    caller->asked_at_us = g_get_monotonic_time();
    ask(crowd, caller);
}

static void count_decision(struct crowd *crowd, struct caller *caller, struct outcome *outcome)
{
    int64_t now_us = g_get_monotonic_time();
    float wait_ms = (float)(now_us - caller->asked_at_us) / 1000;

    if (outcome->waits_ms->len == 0 || caller->asked_at_us < outcome->first_asked_us)
        outcome->first_asked_us = caller->asked_at_us;
    outcome->last_answered_us = now_us;
    g_array_append_val(outcome->waits_ms, wait_ms);
    crowd->decided++;
    crowd->deadline_ms = monotonic_ms() + PATIENCE_MS;
    admit_next_buyer(crowd, caller);
}

static void on_answer(struct crowd *crowd, struct caller *caller, CURLcode result)
{
    g_autoptr(json_t) reply = json_loads(caller->reply->str, 0, NULL);
    const char *status = json_string_value(json_object_get(reply, "status"));

    if (g_strcmp0(status, "accepted") == 0) {
        count_decision(crowd, caller, &crowd->tally->accepted);
        return;
    }
    if (g_strcmp0(status, "sold_out") == 0) {
        count_decision(crowd, caller, &crowd->tally->sold_out);
        return;
    }

    long code = note_answer(crowd, caller, result);
    crowd->has_wrong_answer = code != 0 && code != 202 && code != 503;
    crowd->tally->retries++;
    caller->retry_at_ms = monotonic_ms() + RETRY_MS;
    g_queue_push_tail(&crowd->resting, caller);
}

static void take_answers(struct crowd *crowd)
{
    const CURLMsg *message;
    int unused;

    while (!crowd->has_wrong_answer && (message = curl_multi_info_read(crowd->transfers, &unused))) {
        CURLcode result = message->data.result;
        char *caller;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &caller);
        curl_multi_remove_handle(crowd->transfers, message->easy_handle);
        on_answer(crowd, (struct caller *)caller, result);
    }
}

static void wake_rested(struct crowd *crowd)
{
    const struct caller *first;

    while ((first = g_queue_peek_head(&crowd->resting)) && first->retry_at_ms <= monotonic_ms())
        ask(crowd, g_queue_pop_head(&crowd->resting));
}

static void draw_progress(const struct crowd *crowd, const char *end)
{
    int width = (int)strlen(BAR), filled = (int)(width * crowd->decided / crowd->buyers);

    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r[%-*.*s] %" PRId64 " of %" PRId64 " buyers%s", width, filled, BAR, crowd->decided,
                crowd->buyers, end);
}

static void sell(struct crowd *crowd)
{
    int64_t start_us = g_get_monotonic_time();
    clock_t start_clock = clock();
    int running;

    for (struct caller *caller = crowd->callers; caller < crowd->callers + CROWD_AT_ONCE; caller++) {
        caller_init(caller, crowd);
        aim(caller, crowd, "/v1/intents?wait=10");
        admit_next_buyer(crowd, caller);
    }
    while (crowd->decided < crowd->buyers && may_go_on(crowd)) {
        curl_multi_poll(crowd->transfers, NULL, 0, TICK_MS, NULL);
        curl_multi_perform(crowd->transfers, &running);
        take_answers(crowd);
        wake_rested(crowd);
        if (at_most_every(REDRAW_MS, &crowd->next_redraw_ms))
            draw_progress(crowd, "");
    }
    crowd->tally->seconds = (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC;
    crowd->tally->processor_seconds = (double)(clock() - start_clock) / CLOCKS_PER_SEC;

    draw_progress(crowd, "\n");
    for (struct caller *caller = crowd->callers; caller < crowd->callers + CROWD_AT_ONCE; caller++)
        caller_clear(caller, crowd);
}

bool crowd_rush(struct stage *stage, int64_t buyers, struct tally *tally)
{
    g_autofree char *authorization = g_strconcat("Authorization: Bearer ", stage->token, NULL);
    struct crowd crowd = { stage, tally, curl_multi_init(), .buyers = buyers, .last_answer = "none" };

    *tally = (struct tally){ .accepted.waits_ms = g_array_new(FALSE, FALSE, sizeof(float)),
                             .sold_out.waits_ms = g_array_new(FALSE, FALSE, sizeof(float)) };
    crowd.headers = curl_slist_append(curl_slist_append(NULL, "Content-Type: application/json"), authorization);
    crowd.deadline_ms = monotonic_ms() + PATIENCE_MS;
    curl_multi_setopt(crowd.transfers, CURLMOPT_MAXCONNECTS, (long)CROWD_AT_ONCE);

    /* The front knows the goods once the worker has reached both servers. */
    if (await_success(&crowd, "/healthz") && await_success(&crowd, "/v1/goods/" STAGE_GOODS))
        sell(&crowd);
    if (crowd.has_wrong_answer)
        log_error("a buyer got an answer that this sale cannot have: %s", crowd.last_answer);
    else if (crowd.decided < buyers && stage_is_up(stage))
        log_error("no buyer was decided for %d s; the front's last other answer: %s", PATIENCE_MS / 1000,
                  crowd.last_answer);

    g_queue_clear(&crowd.resting);
    curl_slist_free_all(crowd.headers);
    curl_multi_cleanup(crowd.transfers);
    return crowd.decided == buyers;
}

void tally_clear(struct tally *tally)
{
    g_array_unref(tally->accepted.waits_ms);
    g_array_unref(tally->sold_out.waits_ms);
}
