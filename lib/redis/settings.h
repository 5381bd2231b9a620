/* settings.h: where Redis is, and what it must promise. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "core/address.h"

enum durability {
    DURABILITY_DEFAULT,
    DURABILITY_FSYNC,
    DURABILITY_REPLICA,
    DURABILITY_UNCHECKED
};

struct redis_url {
    struct address address;
    bool tls;
    char *user, *password; /* or NULL */
    int64_t database;
};

struct redis_config {
    struct redis_url url;
    char *password_file, *sentinel_password_file, *ca_file, *cert_file, *key_file; /* or NULL */
    GArray *sentinels;                                                             /* of struct address; or NULL */
    char *master_name;
    enum durability durability;
};
