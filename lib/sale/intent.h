/* intent.h: a buyer's wish to buy, and the one parser of its JSON form. */
#pragma once

#include "core/text.h"

#define ID_MAX_BYTES 128
#define QUANTITY_MAX 1000000
#define INTENT_MAX_DEPTH 64
#define INTENT_MAX_BYTES (16 * 1024)
#define QUEUED_INTENT_MAX_BYTES (INTENT_MAX_BYTES + 128) /* the producer may add an id, and adds queued_at */
#define INTENT_TOO_LARGE "the intent is too large: the limit is 16 KiB"
#define NO_STAMP (-1)

struct intent {
    int64_t quantity;
    int64_t queued_at_ms; /* or NO_STAMP */
    struct span meta;     /* the sender's own bytes, so that numbers stay exact; empty for none */
    char id[ID_MAX_BYTES + 1];
    char user_id[ID_MAX_BYTES + 1];
    char goods_id[ID_MAX_BYTES + 1];
};

enum intent_source {
    INTENT_FROM_REQUEST, /* the id may be left out */
    INTENT_FROM_FILE,
    INTENT_FROM_QUEUE, /* queued_at is allowed */
};

/* Returns NULL, or the fault, which the caller frees. The intent borrows `json`. After a fault only the id is
 * meaningful, and is empty if it could not be read. */
char *intent_parse(struct intent *intent, struct span json, enum intent_source source);

/* Returns NULL for a valid intent, user or goods id, and otherwise the rest of a sentence about it. */
const char *id_fault(struct span id);

/* Whether two uses of one id are a repeat, rather than a conflict. */
bool intent_same_purchase(const struct intent *a, const struct intent *b);
