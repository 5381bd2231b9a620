#include "http/access.h"

#include <microhttpd.h>
#include <openssl/crypto.h>

#include "core/log.h"
#include "core/secret.h"

static struct token token_of(struct span text)
{
    struct token token = { .is_set = true };

    SHA256((const unsigned char *)text.bytes, text.length, token.digest);
    return token;
}

/* Comparing digests takes the same time whatever the token's length or content. */
static bool are_same(const struct token *one, const struct token *other)
{
    return one->is_set && other->is_set && CRYPTO_memcmp(one->digest, other->digest, sizeof one->digest) == 0;
}

static bool read_token(struct token *token, const char *path)
{
    g_autofree char *text = NULL;
    bool is_read = secret_read(path, &text);

    *token = text ? token_of(span_of(text)) : (struct token){ 0 };
    return is_read;
}

static bool has_write_route(const struct route *route)
{
    while (route->path && route->access != HTTP_ACCESS_WRITE)
        route++;
    return route->path != NULL;
}

void access_hint_at_token(const char *key)
{
    log_hint("Put a secret in a file, for example from \"openssl rand -hex 32\", and name it in %s.", key);
}

bool access_init(struct access *access, const struct http_config *config, const struct route *routes)
{
    if (!read_token(&access->write, config->token_file) || !read_token(&access->read, config->read_token_file))
        return false;
    if (config->own_token_key && !access->write.is_set) {
        log_error("this server needs a token, even on loopback");
        access_hint_at_token(config->own_token_key);
    } else if (access->read.is_set && !access->write.is_set && has_write_route(routes)) {
        log_error("http.read_token_file is set, but this server also has routes that only http.token_file opens");
        access_hint_at_token("http.token_file");
    } else if (are_same(&access->read, &access->write)) {
        log_error("the token in http.read_token_file is also in http.token_file, so it would open every route");
        access_hint_at_token("http.read_token_file");
    } else {
        return true;
    }
    return false;
}

bool access_is_guarded(const struct access *access)
{
    return access->write.is_set || access->read.is_set;
}

static const char *after_scheme(const char *authorization, const char *scheme)
{
    return g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) == 0 ? authorization + strlen(scheme) : NULL;
}

static struct token offered_token(const struct http_request *request)
{
    const char *authorization = http_header(request, "Authorization");
    const char *bearer = after_scheme(authorization, "Bearer "), *basic = after_scheme(authorization, "Basic ");
    gsize length = 0;

    if (bearer)
        return token_of(span_trim(span_of(bearer)));

    g_autofree char *pair = basic ? (char *)g_base64_decode(basic, &length) : NULL;
    const char *colon = length ? memchr(pair, ':', length) : NULL;
    return colon ? token_of((struct span){ colon + 1, pair + length - colon - 1 }) : (struct token){ 0 };
}

static bool has_token(const struct access *access, const struct http_request *request, enum http_access needed)
{
    struct token offered = offered_token(request);

    return are_same(&offered, &access->write) || (needed == HTTP_ACCESS_READ && are_same(&offered, &access->read));
}

/* A web page can point its own host name at 127.0.0.1, and so have a visitor's browser call a server that trusts
 * loopback. The Host header gives it away. */
static bool is_browser_misled(const struct http_request *request)
{
    if (!g_str_has_prefix(http_header(request, "User-Agent"), "Mozilla/"))
        return false;

    const char *host = http_header(request, "Host");
    g_autofree char *name = g_strndup(host, *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":"));
    return *host && !g_str_equal(name, "localhost") && !g_str_equal(name, "[::1]") &&
           !(g_str_has_prefix(name, "127.") && g_hostname_is_ip_address(name));
}

bool access_admit(const struct access *access, struct http_request *request, enum http_access needed)
{
    static const struct http_header challenge[] = { { "WWW-Authenticate", "Basic realm=\"orderq\"" }, { 0 } };

    if (access_is_guarded(access) && needed != HTTP_ACCESS_PUBLIC && !has_token(access, request, needed)) {
        http_set_reply_headers(request, challenge);
        http_reply_error(request, MHD_HTTP_UNAUTHORIZED,
                         "send the token as \"Authorization: Bearer TOKEN\", or as the Basic password");
    } else if (!access_is_guarded(access) && is_browser_misled(request)) {
        http_reply_error(request, MHD_HTTP_FORBIDDEN,
                         "without http.token_file, a browser must call this server by a loopback name");
    } else {
        return true;
    }
    return false;
}
