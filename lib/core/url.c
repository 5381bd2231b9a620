#include "core/url.h"

#include "core/text.h"

char *url_unknown_parameter(const char *url, parameter_test *is_known)
{
    const char *query = strchr(url, '?');
    bool follows_password = false;

    /* What comes before an @ may all be a password, if a colon has begun one. */
    const char *authority = strstr(url, "://"), *last_at = strrchr(url, '@');
    const char *colon = authority ? strchr(authority + 1, ':') : NULL;
    if (colon && last_at && colon < last_at)
        query = strchr(last_at, '?');
    if (!authority || !query)
        return NULL;

    g_auto(GStrv) parameters = g_strsplit(query + 1, "&", -1);
    for (char **parameter = parameters; *parameter; parameter++) {
        g_autofree char *name = g_strndup(*parameter, strcspn(*parameter, "="));

        if (**parameter && !is_known(*parameter))
            return follows_password ? g_strdup("has an unknown parameter after its password")
                                    : g_strdup_printf("has the unknown parameter \"%s\"", name);
        follows_password = follows_password || g_str_has_suffix(name, "password");
    }
    return NULL;
}
