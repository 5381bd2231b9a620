#include "store/url.h"

#include <libpq-fe.h>

#include "core/log.h"
#include "core/url.h"

/* libpq quotes what it cannot parse, and takes the tail of a password with a bare @ or / for a host or port. */
static bool is_safe_to_use(const char *url)
{
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool safe = options != NULL;

    for (const PQconninfoOption *option = options; safe && option->keyword; option++) {
        const char *value = option->val ? option->val : "";

        if (g_str_equal(option->keyword, "host") || g_str_equal(option->keyword, "dbname"))
            safe = !*value || !strchr(value + 1, '@');
        else if (g_str_equal(option->keyword, "port"))
            safe = !value[strspn(value, G_CSET_DIGITS ",")];
    }
    PQconninfoFree(options);
    return safe;
}

/* The name is also tried without its value, so that a badly encoded value is not blamed on it. */
static bool is_known_to_libpq(const char *parameter)
{
    g_autofree char *whole = g_strconcat("postgresql:///?", parameter, NULL);
    g_autofree char *name_only = g_strdup_printf("%.*s=", (int)strcspn(whole, "="), whole);

    return is_safe_to_use(whole) || is_safe_to_use(name_only);
}

bool postgres_url_check(const char *url)
{
    if (!url || is_safe_to_use(url))
        return true;

    g_autofree char *unknown = url_unknown_parameter(url, is_known_to_libpq);
    if (unknown) {
        log_error("postgres.url %s", unknown);
        log_hint("Take it out. Only libpq's parameters, such as sslmode, are understood.");
    } else {
        log_error("postgres.url is not a valid libpq connection string");
        log_hint("Write postgresql://user@host:port/database, with any special characters in a password "
                 "percent-encoded.");
    }
    return false;
}
