/* reply.h: what an intent can be answered, and the JSON form of each answer. */
#pragma once

#include "core/cli.h"
#include "sale/intent.h"

enum status {
    STATUS_ACCEPTED,
    STATUS_SOLD_OUT,
    STATUS_LIMIT_REACHED,
    STATUS_NOT_ON_SALE,
    STATUS_UNKNOWN_GOODS, /* the last that a worker can decide */
    STATUS_QUEUED,
    STATUS_CONFLICT,
    STATUS_INVALID,
    STATUS_BUSY, /* the last that Redis counts */
    STATUS_UNAVAILABLE,
    STATUS_NOT_FOUND,
};
#define DECISION_STATUS_COUNT (STATUS_UNKNOWN_GOODS + 1)
#define COUNTED_STATUS_COUNT (STATUS_BUSY + 1)
#define STATUS_COUNT (STATUS_NOT_FOUND + 1)

extern const struct status_meaning {
    const char *name;
    int http_code;
    enum exit_status exit_status;
} statuses[STATUS_COUNT];

/* An unknown name is STATUS_UNAVAILABLE, which is always safe to say. */
enum status status_named(struct span name);

struct reply {
    enum status status;
    const struct intent *intent; /* its id may be empty if the status is invalid */
    const char *stored;          /* a worker's reply, to be repeated word for word */
    int64_t position;            /* queued */
    int64_t order_id;            /* accepted */
    const char *price;           /* accepted */
    const char *expires_at;      /* accepted, with a time to pay */
    const char *error;
    int64_t line;
};

void reply_append_json(GString *out, const struct reply *reply);
enum status reply_json_status(const char *json);

/* The part of a decision's JSON that tells a repeat from a conflict. */
void reply_append_purchase(GString *out, const struct intent *intent);
