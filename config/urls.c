#include "config/urls.h"

#define DEFAULT_REDIS_PORT 6379
#define URL_FORMS                                                                                                      \
    "must look like redis://[user:password@]host[:port][/database], rediss://... or unix:///path[?db=N], with any "    \
    "special characters in the password percent-encoded"

void redis_url_clear(struct redis_url *url)
{
    g_free(url->user);
    g_free(url->password);
    *url = (struct redis_url){ 0 };
}

static char *copy_unless_empty(const char *text)
{
    return text && *text ? g_strdup(text) : NULL;
}

const char *redis_url_parse(struct redis_url *url, const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD, NULL);

    redis_url_clear(url);
    if (!uri || !g_uri_get_host(uri) || g_uri_get_fragment(uri) || strchr(g_uri_get_host(uri), '@'))
        return URL_FORMS;

    const char *scheme = g_uri_get_scheme(uri), *host = g_uri_get_host(uri), *path = g_uri_get_path(uri);
    const char *query = g_uri_get_query(uri), *database = "";
    int port = g_uri_get_port(uri) < 0 ? DEFAULT_REDIS_PORT : g_uri_get_port(uri);

    url->tls = g_str_equal(scheme, "rediss");
    if (g_str_equal(scheme, "unix")) {
        if (*host || !address_set(&url->address, path, 0))
            return URL_FORMS;
    } else if ((url->tls || g_str_equal(scheme, "redis")) && port && address_set(&url->address, host, port)) {
        database = *path ? path + 1 : "";
    } else {
        return URL_FORMS;
    }

    if (query && (*database || !g_str_has_prefix(query, "db=")))
        return URL_FORMS;
    database = query ? query + strlen("db=") : database;
    if (*database && !text_to_count(database, 0, INT32_MAX, &url->database))
        return URL_FORMS;

    url->user = copy_unless_empty(g_uri_get_user(uri));
    url->password = copy_unless_empty(g_uri_get_password(uri));
    return NULL;
}

const char *sentinels_parse(GArray **sentinels, const char *text)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    g_clear_pointer(sentinels, g_array_unref);
    for (char **item = items; *item; item++) {
        struct address address;

        if (!address_parse(&address, g_strstrip(*item), NULL))
            return "must look like host:port,host:port";
        if (!*sentinels)
            *sentinels = g_array_new(FALSE, FALSE, sizeof address);
        g_array_append_val(*sentinels, address);
    }
    return NULL;
}
