#include "admin/api/signature.h"

#include <time.h>

#include "core/log.h"
#include "core/secret.h"

#define PREFIX "whsec_"
#define MIN_KEY_BYTES 16
#define SHA256_BYTES 32

GBytes *signing_key_read(const char *path)
{
    g_autofree char *secret = NULL;

    if (!secret_read(path, &secret))
        return NULL;
    if (secret && g_regex_match_simple("^" PREFIX "[A-Za-z0-9+/]+={0,2}$", secret, 0, 0)) {
        g_autofree char *padded = g_strconcat(secret + strlen(PREFIX), "==", NULL); /* or its end would be dropped */
        gsize length;

        padded[strlen(padded) / 4 * 4] = '\0';
        g_autofree guchar *key = g_base64_decode(padded, &length);
        if (length >= MIN_KEY_BYTES)
            return g_bytes_new(key, length);
    }
    log_error("webhook.secret_file must name a file with \"" PREFIX "\" and the base64 of at least %d bytes",
              MIN_KEY_BYTES);
    log_hint("Make one with: echo " PREFIX "$(openssl rand -base64 32)");
    return NULL;
}

GStrv signature_headers(GBytes *key, const char *message_id, struct span body)
{
    long long now = time(NULL);
    g_autofree char *start = g_strdup_printf("%s.%lld.", message_id, now);
    g_autoptr(GHmac) hmac = g_hmac_new(G_CHECKSUM_SHA256, g_bytes_get_data(key, NULL), g_bytes_get_size(key));
    guint8 digest[SHA256_BYTES];

    g_hmac_update(hmac, (const guchar *)start, -1);
    g_hmac_update(hmac, (const guchar *)body.bytes, (gssize)body.length);
    g_hmac_get_digest(hmac, digest, &(gsize){ sizeof digest });

    g_autofree char *signature = g_base64_encode(digest, sizeof digest);
    char *headers[] = { g_strdup_printf("webhook-id: %s", message_id), g_strdup_printf("webhook-timestamp: %lld", now),
                        g_strdup_printf("webhook-signature: v1,%s", signature), NULL };
    return g_memdup2(headers, sizeof headers);
}
