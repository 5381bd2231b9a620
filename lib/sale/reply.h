/* reply.h: what an intent can be answered, and the JSON form of each answer. */
#pragma once

#include "core/cli.h"
#include "sale/intent.h"

enum status {
    STATUS_ACCEPTED,
    STATUS_ENTERED,
    STATUS_STANDBY,
    STATUS_WITHDRAWN,
    STATUS_SOLD_OUT,
    STATUS_LIMIT_REACHED,
    STATUS_NOT_ON_SALE,
    STATUS_PRICE_CHANGED,
    STATUS_MIXED_CURRENCIES,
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

#define CONFLICT_CAUSE "this id was used for another user, goods or quantity"

extern const struct status_meaning {
    const char *name;
    int http_code;
    enum exit_status exit_status;
} statuses[STATUS_COUNT];

/* Whether it is a decision that is not final, and so makes the intent an entry. */
static inline bool status_is_open(enum status status)
{
    return status == STATUS_ENTERED || status == STATUS_STANDBY;
}

/* An unknown name is STATUS_UNAVAILABLE, which is always safe to say. */
enum status status_named(struct span name);

/* Any text may be NULL, and any number 0, for none. */
struct reply {
    enum status status;
    const struct intent *intent; /* its id may be empty if the status is invalid. Its items have the prices. */
    const char *stored;          /* a worker's reply, to be repeated word for word */
    int64_t position;            /* queued, or standby */
    int64_t order_id;            /* accepted, as are the next three */
    const char *total, *currency, *expires_at;
    const char *goods_id, *group; /* what a refusal is due to */
    const char *error;
    int64_t line;
};

void reply_append_json(GString *out, const struct reply *reply);

/* The members that a plain intent's refusal by its goods does not have; perhaps none. Each follows a comma. */
void reply_append_details(GString *out, const struct reply *reply);

/* Reads a stored reply's status and order id. If it is a decision, fills in `decided`, which the caller must clear. */
struct reply reply_parse(struct span json, struct intent *decided);

/* What tells a repeat of an id from a conflict: the buyer, the form, the goods and their quantities. */
void fingerprint_append(GString *out, const struct intent *intent);
bool is_same_purchase(const struct intent *a, const struct intent *b);
