#include "config/urls.h"

#include "core/url.h"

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

static bool parse_url(struct redis_url *url, const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD, NULL);

    redis_url_clear(url);
    if (!uri || !g_uri_get_host(uri) || g_uri_get_fragment(uri) || strchr(g_uri_get_host(uri), '@'))
        return false;

    const char *scheme = g_uri_get_scheme(uri), *host = g_uri_get_host(uri), *path = g_uri_get_path(uri);
    const char *query = g_uri_get_query(uri), *database = "";
    int port = g_uri_get_port(uri) < 0 ? DEFAULT_REDIS_PORT : g_uri_get_port(uri);
    bool is_plain_tcp = g_str_equal(scheme, "redis") || g_str_equal(scheme, "valkey");

    url->tls = g_str_equal(scheme, "rediss") || g_str_equal(scheme, "valkeys");
    if (g_str_equal(scheme, "unix")) {
        if (*host || !address_set(&url->address, path, 0))
            return false;
    } else if ((url->tls || is_plain_tcp) && port && address_set(&url->address, host, port)) {
        database = *path ? path + 1 : "";
    } else {
        return false;
    }

    if (query && (*database || !g_str_has_prefix(query, "db=")))
        return false;
    database = query ? query + strlen("db=") : database;
    if (*database && !text_to_count(database, 0, INT32_MAX, &url->database))
        return false;

    url->user = copy_unless_empty(g_uri_get_user(uri));
    url->password = copy_unless_empty(g_uri_get_password(uri));
    return true;
}

static bool is_database(const char *parameter)
{
    return g_str_has_prefix(parameter, "db=");
}

char *redis_url_parse(struct redis_url *url, const char *text)
{
    if (parse_url(url, text))
        return NULL;

    g_autofree char *unknown = url_unknown_parameter(text, is_database);
    return unknown ? g_strconcat(unknown, "; it takes only db, and the other redis.* keys set the rest", NULL)
                   : g_strdup(URL_FORMS);
}

char *sentinels_parse(GArray **sentinels, const char *text)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    g_clear_pointer(sentinels, g_array_unref);
    for (char **item = items; *item; item++) {
        struct address address;

        if (!address_parse(&address, g_strstrip(*item), NULL))
            return g_strdup("must look like host:port,host:port");
        if (!*sentinels)
            *sentinels = g_array_new(FALSE, FALSE, sizeof address);
        g_array_append_val(*sentinels, address);
    }
    return NULL;
}
