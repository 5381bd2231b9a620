#include "sale/supply.h"

int64_t units_available(const struct supply *goods)
{
    int64_t units = goods->units_left;

    for (int i = 0; i < goods->offer.group_count; i++)
        units = MIN(units, goods->offer.groups[i]->units_left);
    return units;
}

bool takes_entries(const struct supply *goods)
{
    bool has_draw = goods->offer.draw.is_open;

    for (int i = 0; i < goods->offer.group_count; i++)
        has_draw |= goods->offer.groups[i]->offer.draw.is_open;
    return has_draw || goods->offer.standby;
}

void catalog_init(struct catalog *catalog)
{
    *catalog = (struct catalog){ .supplies = g_ptr_array_new_null_terminated(8, g_free, true),
                                 .goods = g_hash_table_new(g_str_hash, g_str_equal),
                                 .groups = g_hash_table_new(g_str_hash, g_str_equal),
                                 .strings = g_string_chunk_new(1024) };
}

void catalog_clear(struct catalog *catalog)
{
    g_hash_table_unref(catalog->goods);
    g_hash_table_unref(catalog->groups);
    g_ptr_array_unref(catalog->supplies);
    g_string_chunk_free(catalog->strings);
}

const char *catalog_copy(struct catalog *catalog, const char *text)
{
    return text ? g_string_chunk_insert_const(catalog->strings, text) : NULL;
}

struct supply *catalog_find(const struct catalog *catalog, bool is_group, const char *id)
{
    return g_hash_table_lookup(is_group ? catalog->groups : catalog->goods, id);
}

struct supply *catalog_get(struct catalog *catalog, bool is_group, const char *id)
{
    struct supply *supply = catalog_find(catalog, is_group, id);

    if (!supply) {
        supply = g_new0(struct supply, 1);
        supply->id = g_string_chunk_insert(catalog->strings, id);
        supply->is_group = is_group;
        g_ptr_array_add(catalog->supplies, supply);
        g_hash_table_insert(is_group ? catalog->groups : catalog->goods, (char *)supply->id, supply);
    }
    return supply;
}

static void reuse_supply(struct supply *supply, const struct supply *known)
{
    supply->exists = true;
    supply->units_left = known->units_left;
    supply->per_user_limit = known->per_user_limit;
    supply->rules_digest = known->rules_digest;
    supply->revision = known->revision;
}

bool catalog_reuse(struct catalog *catalog, const struct catalog *earlier)
{
    guint goods_count = catalog->supplies->len; /* groups come after */

    for (guint i = 0; i < goods_count; i++) {
        struct supply *goods = catalog->supplies->pdata[i];
        const struct supply *known = catalog_find(earlier, false, goods->id);

        if (!known || !known->exists || takes_entries(known) || known->offer.draw.at_ms != NO_TIME)
            return false;
        reuse_supply(goods, known);
        goods->offer = known->offer;
        goods->offer.price = catalog_copy(catalog, known->offer.price);
        goods->offer.currency = catalog_copy(catalog, known->offer.currency);
        for (int n = 0; n < known->offer.group_count; n++) {
            goods->offer.groups[n] = catalog_get(catalog, true, known->offer.groups[n]->id);
            reuse_supply(goods->offer.groups[n], known->offer.groups[n]);
        }
    }
    catalog->epoch = earlier->epoch;
    catalog->read_ms = earlier->read_ms;
    return true;
}

void changes_init(struct changes *changes)
{
    *changes = (struct changes){ .after_goods = g_strdup(""), .after_group = g_strdup("") };
    catalog_init(&changes->page);
}

void changes_clear(struct changes *changes)
{
    catalog_clear(&changes->page);
    g_free(changes->after_goods);
    g_free(changes->after_group);
    g_free(changes->bookmark);
}
