#include "admin/api/poster.h"

#include <curl/curl.h>
#include <errno.h>
#include <unistd.h>

#include "core/log.h"
#include "core/loop.h"

#define CONNECT_TIMEOUT_MS 4000L

struct poster {
    struct event_base *loop;
    CURLM *transfers;
    CURL *http;
    struct curl_slist *headers; /* while a POST is under way */
    struct event *timer;
    GHashTable *sockets; /* their events */
    posted_callback *done;
    void *context;
};

static void finish(struct poster *poster, CURLcode result)
{
    long code = 0;

    curl_easy_getinfo(poster->http, CURLINFO_RESPONSE_CODE, &code);
    g_autofree char *failure = result != CURLE_OK ? g_strdup(curl_easy_strerror(result))
                               : code / 100 != 2  ? g_strdup_printf("the receiver answered %ld", code)
                                                  : NULL;
    poster_abandon(poster);
    poster->done(failure, poster->context);
}

static void on_event(evutil_socket_t socket, short what, void *context)
{
    struct poster *poster = context;
    int ready = (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0), unused;

    curl_multi_socket_action(poster->transfers, ready ? socket : CURL_SOCKET_TIMEOUT, ready, &unused);
    const CURLMsg *message = curl_multi_info_read(poster->transfers, &unused);
    if (message)
        finish(poster, message->data.result);
}

static int watch_socket(CURL *http, curl_socket_t socket, int wanted, void *context, void *unused)
{
    struct poster *poster = context;
    void *key = GINT_TO_POINTER(socket); // NOLINT(performance-no-int-to-ptr)

    g_hash_table_remove(poster->sockets, key);
    if (wanted & CURL_POLL_INOUT) {
        int what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0) | EV_PERSIST;
        struct event *event = event_new(poster->loop, socket, (short)what, on_event, poster);

        event_add(event, NULL);
        g_hash_table_insert(poster->sockets, key, event);
    }
    return 0;
}

static int set_timer(CURLM *transfers, long delay_ms, void *context)
{
    const struct poster *poster = context;

    if (delay_ms < 0)
        event_del(poster->timer);
    else
        timer_start(poster->timer, delay_ms);
    return 0;
}

static size_t discard(char *bytes, size_t size, size_t count, void *context)
{
    return count;
}

static bool is_web_url(const char *text)
{
    CURLU *url = curl_url();
    char *scheme = NULL;
    bool is_web = curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
                  curl_url_get(url, CURLUPART_SCHEME, &scheme, 0) == CURLUE_OK &&
                  (g_str_equal(scheme, "http") || g_str_equal(scheme, "https"));

    curl_free(scheme);
    curl_url_cleanup(url);
    return is_web;
}

struct poster *poster_new(struct event_base *loop, const struct webhook_config *config, posted_callback *done,
                          void *context)
{
    if (!is_web_url(config->url)) {
        log_error("webhook.url must be a URL that starts with https:// or http://");
        return NULL;
    }
    if (config->ca_file && access(config->ca_file, R_OK) != 0) {
        log_error("could not read webhook.ca_file \"%s\": %s", config->ca_file, g_strerror(errno));
        return NULL;
    }

    struct poster *poster = g_new(struct poster, 1);
    *poster = (struct poster){ loop, curl_multi_init(), curl_easy_init(), .done = done, .context = context };
    poster->timer = evtimer_new(loop, on_event, poster);
    poster->sockets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)event_free);
    curl_multi_setopt(poster->transfers, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(poster->transfers, CURLMOPT_SOCKETDATA, poster);
    curl_multi_setopt(poster->transfers, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(poster->transfers, CURLMOPT_TIMERDATA, poster);

    curl_easy_setopt(poster->http, CURLOPT_URL, config->url);
    curl_easy_setopt(poster->http, CURLOPT_USERAGENT, "orderq/" ORDERQ_VERSION);
    curl_easy_setopt(poster->http, CURLOPT_PROXY, ""); /* whatever the environment says */
    curl_easy_setopt(poster->http, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(poster->http, CURLOPT_QUICK_EXIT, 1L); /* or a timeout would block the loop on a silent resolver */
    curl_easy_setopt(poster->http, CURLOPT_DNS_CACHE_TIMEOUT, 5L); /* a receiver may come back elsewhere */
    curl_easy_setopt(poster->http, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(poster->http, CURLOPT_TIMEOUT_MS, (long)config->timeout_ms);
    curl_easy_setopt(poster->http, CURLOPT_WRITEFUNCTION, discard);
    if (config->ca_file) {
        curl_easy_setopt(poster->http, CURLOPT_CAINFO, config->ca_file);
        curl_easy_setopt(poster->http, CURLOPT_CAPATH, NULL);
    }
    return poster;
}

void poster_send(struct poster *poster, char **headers, struct span body)
{
    poster->headers = curl_slist_append(curl_slist_append(NULL, "Content-Type: application/json"), "Expect:");
    for (; *headers; headers++)
        poster->headers = curl_slist_append(poster->headers, *headers);
    curl_easy_setopt(poster->http, CURLOPT_HTTPHEADER, poster->headers);
    curl_easy_setopt(poster->http, CURLOPT_POSTFIELDSIZE, (long)body.length);
    curl_easy_setopt(poster->http, CURLOPT_POSTFIELDS, body.bytes);
    curl_multi_add_handle(poster->transfers, poster->http);
}

void poster_abandon(struct poster *poster)
{
    curl_multi_remove_handle(poster->transfers, poster->http);
    g_clear_pointer(&poster->headers, curl_slist_free_all);
}

void poster_free(struct poster *poster)
{
    poster_abandon(poster);
    curl_easy_cleanup(poster->http);
    curl_multi_cleanup(poster->transfers);
    g_hash_table_unref(poster->sockets);
    event_free(poster->timer);
    g_free(poster);
}
