/* signature.h: signing a message as Standard Webhooks specifies. */
#pragma once

#include "core/text.h"

/* Reads "whsec_" and base64 from the file. Logs the cause and returns NULL on failure. */
GBytes *signing_key_read(const char *path);

/* The three headers, as "name: value". The caller frees them. */
GStrv signature_headers(GBytes *key, const char *message_id, struct span body);
