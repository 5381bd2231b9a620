/* address.h: where a server is, or where to listen. */
#pragma once

#include <stdbool.h>

struct address {
    char host[256]; /* a name or IP address; or, with port 0, the path of a unix socket */
    int port;
    char text[272]; /* for messages */
};

bool address_set(struct address *address, const char *host, int port);

/* "host:port" or "[::1]:port". An empty host becomes `default_host`, and is refused if that is NULL. */
bool address_parse(struct address *address, const char *text, const char *default_host);
