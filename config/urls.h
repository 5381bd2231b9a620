/* urls.h: the settings that say where Redis is. Faults never quote the text, which may hold a password. */
#pragma once

#include "config/config.h"

/* Each returns NULL, or the rest of a sentence about the setting, which the caller frees. */
char *redis_url_parse(struct redis_url *url, const char *text);
char *sentinels_parse(GArray **sentinels, const char *text);

void redis_url_clear(struct redis_url *url);
