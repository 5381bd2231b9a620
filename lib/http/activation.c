#include "http/activation.h"

#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "core/log.h"
#include "core/loop.h"

#define KEPT_PREFIX "kept-"

struct inheritance {
    int kept;  /* by an earlier run, for the same address; or -1 */
    int given; /* by a socket unit; or -1 */
    int given_count;
};

/* systemd closes its copy only later, so the shutdown is what frees the port. */
static void discard(int socket, const char *label)
{
    sd_notifyf(false, "FDSTOREREMOVE=1\nFDNAME=%s", label);
    shutdown(socket, SHUT_RDWR);
    close(socket);
}

static struct inheritance inherit(const char *label)
{
    struct inheritance found = { .kept = -1, .given = -1 };
    g_auto(GStrv) labels = NULL;
    int count = sd_listen_fds_with_names(true, &labels);

    for (int i = 0; i < count; i++) {
        if (g_str_equal(labels[i], label)) {
            found.kept = SD_LISTEN_FDS_START + i;
        } else if (g_str_has_prefix(labels[i], KEPT_PREFIX)) {
            discard(SD_LISTEN_FDS_START + i, labels[i]);
        } else {
            found.given = SD_LISTEN_FDS_START + i;
            found.given_count++;
        }
    }
    return found;
}

struct http_server *http_server_activate(struct event_base *loop, const struct http_config *config, const char *key,
                                         const struct route *routes, void *context)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, config->listen.text, -1);
    g_autofree char *label = g_strconcat(KEPT_PREFIX, digest, NULL); /* a label cannot hold an address's colons */
    struct inheritance found = inherit(label);
    bool is_given = found.given_count > 0;

    if (is_given && (found.given_count > 1 || sd_is_socket(found.given, AF_UNSPEC, SOCK_STREAM, true) <= 0)) {
        log_error("systemd must pass exactly one socket, and a listening one");
        log_hint("Give the socket unit one ListenStream=, after an empty one in a drop-in, and no Accept=yes.");
        return NULL;
    }
    if (is_given && found.kept >= 0)
        discard(found.kept, label);

    g_autofree char *name =
        is_given ? g_strdup("the socket from systemd") : g_strdup_printf("%s (%s)", config->listen.text, key);
    int socket = is_given ? found.given : found.kept >= 0 ? found.kept : http_bind(&config->listen, name);
    struct http_server *server = socket < 0 ? NULL : http_server_on_socket(loop, config, socket, name, routes, context);

    if (!server)
        return NULL;
    if (!is_given && found.kept < 0) {
        g_autofree char *request = g_strconcat("FDSTORE=1\nFDNAME=", label, NULL);
        sd_pid_notify_with_fds(0, false, request, &socket, 1);
    }
    log_info("listening on %s%s", is_given ? "" : "http://", is_given ? name : config->listen.text);
    loop_set_status("Listening on %s", is_given ? name : config->listen.text);
    return server;
}
