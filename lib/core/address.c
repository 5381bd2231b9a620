#include "core/address.h"

#include "core/text.h"

bool address_set(struct address *address, const char *host, int port)
{
    address->port = port;
    if (port == 0)
        g_strlcpy(address->text, host, sizeof address->text);
    else
        g_snprintf(address->text, sizeof address->text, strchr(host, ':') ? "[%s]:%d" : "%s:%d", host, port);
    return *host && g_strlcpy(address->host, host, sizeof address->host) < sizeof address->host;
}

bool address_parse(struct address *address, const char *text, const char *default_host)
{
    const char *colon = strrchr(text, ':');
    int64_t port;

    if (!colon || !text_to_count(colon + 1, 1, 65535, &port) || strpbrk(text, "/@ "))
        return false;

    int brackets = text[0] == '[' && colon[-1] == ']';
    g_autofree char *host = g_strndup(text + brackets, colon - text - 2 * brackets);
    return address_set(address, !*host && default_host ? default_host : host, (int)port);
}
