/* settings.h: where PostgreSQL is. */
#pragma once

struct postgres_config {
    char *url;
    char *password_file; /* or NULL */
};
