/* access.h: who may call a route. For lib/http only. */
#pragma once

#include <openssl/sha.h>

#include "http/routes.h"
#include "http/settings.h"

struct token {
    bool is_set;
    unsigned char digest[SHA256_DIGEST_LENGTH];
};

struct access {
    struct token write, read;
};

/* Reads the tokens. Logs the cause and returns false if they cannot guard these routes. */
bool access_init(struct access *access, const struct http_config *config, const struct route *routes);

/* Without any token, everybody who can connect is trusted. */
bool access_is_guarded(const struct access *access);

/* If it returns false, it has replied. */
bool access_admit(const struct access *access, struct http_request *request, enum http_access needed);

void access_hint_at_token(const char *key);
