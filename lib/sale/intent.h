/* intent.h: a buyer's wish to buy, and the one parser of its JSON form. */
#pragma once

#include "core/tokens.h"

#define ID_MAX_BYTES 128
#define QUANTITY_MAX 1000000
#define BASKET_MAX_ITEMS 50
#define INTENT_MAX_BYTES (16 * 1024)
#define QUEUED_INTENT_MAX_BYTES (INTENT_MAX_BYTES + 128) /* the producer may add an id, and adds queued_at */
#define INTENT_TOO_LARGE "the intent is too large: the limit is 16 KiB"
#define NO_STAMP (-1)

struct item {
    const char *goods_id;
    const char *max_price; /* a plain decimal, or NULL */
    int64_t quantity;

    struct supply *goods; /* set by the batch */
    const char *price;    /* set once it is accepted */
};

/* A plain intent is one item. Only its replies and its rows differ from those of a basket with that item. */
struct intent {
    const char *id, *user_id;
    struct item *items; /* one for each goods, sorted by goods. Their allocation also holds all the text. */
    int item_count;
    bool is_basket;
    bool has_nulls;       /* among its own fields */
    int64_t queued_at_ms; /* or NO_STAMP */
    struct span meta;     /* the sender's own bytes, so that numbers stay exact; empty for none */
};

#define FOR_EACH_ITEM(each, intent)                                                                                    \
    for (struct item *each = (intent)->items; (each) < (intent)->items + (intent)->item_count; (each)++)

enum intent_source {
    INTENT_FROM_REQUEST, /* the id may be left out */
    INTENT_FROM_FILE,
    INTENT_FROM_QUEUE, /* queued_at is allowed */
    INTENT_FROM_REPLY, /* a decision repeats its intent, among other members */
};

/* Returns NULL, or the fault, which the caller frees. Either way the intent must be cleared, and borrows `json`. After
 * a fault only the id and the stamp are meaningful; the id is empty if it could not be read. */
char *intent_parse(struct intent *intent, struct span json, enum intent_source source);
char *intent_read(struct intent *intent, const struct token *object, enum intent_source source);

/* One with nothing but an id, to look it up by. */
void intent_init_id(struct intent *intent, struct span id);
void intent_clear(struct intent *intent);

/* Returns NULL for a valid intent, user or goods id, and otherwise the rest of a sentence about it. */
const char *id_fault(struct span id);

/* GOODS[=QUANTITY], from a command line. Returns the goods, which the caller frees; *quantity is NULL if there is none.
 * The last = splits it, so an id that has one needs its quantity. */
char *item_option_split(const char *option, const char **quantity);
