/* supply.h: what can run out, and limit a buyer: a goods, or a group of them. An intent makes claims on supplies. */
#pragma once

#include "core/text.h"

#define NO_TIME (-1)
#define GOODS_MAX_GROUPS 8
#define UNLIMITED INT64_MAX

struct draw {
    int64_t at_ms; /* or NO_TIME, and then nothing else is set */
    const char *seed_hash;
    const char *seed;  /* NULL until it is made */
    const char *queue; /* NULL until one has entered it */
    bool is_open;      /* not yet finished: it takes entries, if only behind all the others */
};

/* What a goods has. A group has only `draw`: the earliest that keeps some of its capacity, if that is open. */
struct offer {
    bool on_sale;
    int64_t starts_at_ms, ends_at_ms; /* or NO_TIME; the end is exclusive */
    const char *price;                /* a plain decimal */
    const char *currency;             /* or NULL */
    int64_t pay_within_us;            /* 0 for none */
    struct draw draw;
    int64_t standby, standing_by; /* the places on its list, or 0; and those that are taken */
    int group_count;
    struct supply *groups[GOODS_MAX_GROUPS];
};

struct supply {
    const char *id;
    bool is_group;

    /* As last read from PostgreSQL. */
    bool exists, is_removed; /* the second only in a page of changes, and whether or not it was made again */
    int64_t units_left;      /* or UNLIMITED, for a group */
    int64_t per_user_limit;  /* 0 for none */
    int64_t rules_digest;    /* of all but the units, by which a write notices a change */
    int64_t revision;        /* the higher of two is the newer; a group's rules_digest counts first */
    struct offer offer;
    int64_t kept;        /* of a group's units, the most that entries in or behind its draw could take */
    const char *members; /* a group's goods, a line each, if they were asked for */

    /* In units. */
    int64_t wanted; /* by the batch, of a goods */
    int64_t ahead;  /* asked for by older batches */
    int64_t taken;  /* by decisions that are not yet committed */

    int64_t needed;    /* for such decisions to stand: what they take, and what they count on being left */
    int64_t joined;    /* places on standby, taken by such decisions */
    int64_t picked_at; /* the units that a goods had available when the batch was picked from its standby list */
    int position;      /* in the latest write's list of goods */

    /* The units that latecomers' uncommitted entries ask for, and the draw that they are behind. */
    int64_t awaited;
    const struct draw *awaited_draw;
};

/* The least that a goods and its groups have left. */
int64_t units_available(const struct supply *goods);

/* Whether an intent for it could become an entry: in its draw, behind a group's, or on standby. */
bool takes_entries(const struct supply *goods);

/* Supplies that are read together. Goods and groups have separate ids. */
struct catalog {
    GPtrArray *supplies;
    GHashTable *goods, *groups; /* by id */
    GStringChunk *strings;
    int64_t epoch;   /* of the server that they were read from. Revisions compare only within one. */
    int64_t read_ms; /* on the monotonic clock */
};

void catalog_init(struct catalog *catalog);
void catalog_clear(struct catalog *catalog);

/* NULL if there is none. */
struct supply *catalog_find(const struct catalog *catalog, bool is_group, const char *id);

/* Adds it, with nothing read, if it is new. */
struct supply *catalog_get(struct catalog *catalog, bool is_group, const char *id);

/* Lasts as long as the catalog. NULL stays NULL. */
const char *catalog_copy(struct catalog *catalog, const char *text);

/* Fills in the goods and their groups from an earlier reading. Fails if that lacks one, or one takes entries. */
bool catalog_reuse(struct catalog *catalog, const struct catalog *earlier);

#define FOR_EACH_SUPPLY(each, catalog)                                                                                 \
    for (struct supply **each##_at = (struct supply **)(catalog)->supplies->pdata, *each; (each = *each##_at);         \
         each##_at++)

/* The goods and groups that have changed since some bookmark, a page at a time. */
struct changes {
    struct catalog page;
    char *after_goods, *after_group; /* where the next page starts; NULL once that kind is finished */

    /* As they were at the first page. */
    char *bookmark;
    int64_t goods_count, group_count; /* changed or not */
    int64_t read_at_us;               /* on PostgreSQL's clock */
};

/* Makes it ready for a first page. */
void changes_init(struct changes *changes);
void changes_clear(struct changes *changes);

static inline bool changes_continue(const struct changes *changes)
{
    return changes->after_goods || changes->after_group;
}
