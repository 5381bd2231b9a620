/* Real servers on loopback, each in a thread, with routes of shapes that no program's table need have. */
#include <netinet/in.h>
#include <unistd.h>

#include "core/loop.h"
#include "http/metrics.h"
#include "unit.h"

struct served {
    struct event_base *loop;
    struct http_server *server;
    GThread *thread;
    struct sockaddr_in address;
};

static void echo(struct http_request *request, struct span parameter, void *context)
{
    g_autofree char *shown = text_printable(parameter), *after = http_query(request, "after");
    g_autofree char *text = g_strdup_printf("<%s|%s>", shown, after ? after : "absent");

    http_reply(request, 200, "text/plain", span_of(text));
}

static void conflict(struct http_request *request, struct span parameter, void *context)
{
    http_reply_error(request, 409, "the other method");
}

static void quit(struct http_request *request, struct span parameter, void *context)
{
    struct served *served = context;

    http_reply_health(request, NULL);
    http_server_stop_listening(served->server);
    event_base_loopbreak(served->loop);
}

static const struct route routes[] = {
    { "POST", "/orders/*/pay", echo, HTTP_ACCESS_WRITE },
    { "GET", "/orders/*", echo, HTTP_ACCESS_READ },
    { "POST", "/quit", quit, HTTP_ACCESS_PUBLIC },
    { "DELETE", "/orders/*", conflict, HTTP_ACCESS_WRITE },
    { 0 },
};

static int bind_loopback(void)
{
    return http_bind(&(struct address){ .host = "127.0.0.1" }, "a free port");
}

static void *run(void *context)
{
    struct served *served = context;

    event_base_dispatch(served->loop);
    http_server_free(served->server);
    event_base_free(served->loop);
    return NULL;
}

static void serve(struct served *served, int socket)
{
    getsockname(socket, (struct sockaddr *)&served->address, &(socklen_t){ sizeof served->address });
    served->loop = loop_new();
    served->server = http_server_on_socket(served->loop, &(struct http_config){ .idle_timeout_ms = 30000 }, socket,
                                           "a free port", routes, served);
    assert_non_null(served->server);
    served->thread = g_thread_new("server", run, served);
}

static void expect(const struct served *served, const char *request_line, const char *part_of_reply)
{
    g_autofree char *request = g_strconcat(request_line, " HTTP/1.0\r\n\r\n", NULL);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    char reply[1024] = "";

    assert_int_equal(connect(client, (const struct sockaddr *)&served->address, sizeof served->address), 0);
    assert_int_equal(write(client, request, strlen(request)), strlen(request));
    recv(client, reply, sizeof reply - 1, MSG_WAITALL);
    close(client);
    if (!strstr(reply, part_of_reply))
        fail_msg("%s got: %s", request_line, reply);
}

static void requests_find_their_routes(void **state)
{
    struct served served;

    serve(&served, bind_loopback());
    expect(&served, "POST /orders/a%2Fb%00+/pay", "<a/b\\x00+|absent>");
    expect(&served, "GET /orders/a/b?x&after=1+%32", "<a/b|1 2>");
    expect(&served, "GET /orders/?after", "<|>");
    expect(&served, "GET /orders/7?after=1%002", "<7|>");
    expect(&served, "GET http://localhost/orders/7", "<7|absent>");
    expect(&served, "HEAD /orders/7", "Content-Length: 10\r\n");
    expect(&served, "DELETE /orders/7", " 409 ");
    expect(&served, "PUT /orders/7", "Allow: GET, HEAD, DELETE\r\n");
    expect(&served, "GET /orders/7/pay", "Allow: POST\r\n");
    expect(&served, "POST /orders/7/8/pay", " 405 ");
    expect(&served, "POST /quit/", " 404 ");
    expect(&served, "POST /quit", " 200 ");
    g_thread_join(served.thread);
}

static void servers_can_share_a_socket(void **state)
{
    struct served both[2];
    int socket = bind_loopback();

    serve(&both[0], dup(socket));
    serve(&both[1], socket);
    for (int running = 2; running > 0; running--) {
        for (int i = 0; i < 50; i++)
            expect(both, "GET /livez", " 200 ");
        expect(both, "POST /quit", " 200 ");
    }
    g_thread_join(both[0].thread);
    g_thread_join(both[1].thread);
}

static void a_server_with_its_own_token_needs_it_on_loopback(void **state)
{
    g_autoptr(event_base) loop = loop_new();
    struct http_config config = { .own_token_key = "api.token_file", .idle_timeout_ms = 30000 };

    assert_null(http_server_on_socket(loop, &config, bind_loopback(), "a free port", routes, NULL));
}

static void a_label_stays_text(void **state)
{
    g_autoptr(GString) out = g_string_new(NULL);

    metrics_labelled(out, "stock", "goods", "a\"} 1\n\\é", 7);
    assert_string_equal(out->str, "stock{goods=\"a\\\"} 1\\n\\\\é\"} 7\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_find_their_routes),
        cmocka_unit_test(servers_can_share_a_socket),
        cmocka_unit_test(a_server_with_its_own_token_needs_it_on_loopback),
        cmocka_unit_test(a_label_stays_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
