#include "producer/goods.h"

#include "core/clock.h"

static json_t *json_instant(int64_t unix_ms)
{
    g_autofree char *text = unix_ms == NO_TIME ? NULL : instant_format(unix_ms);

    return text ? json_string(text) : json_null();
}

json_t *describe_goods(const struct goods_page *page, int index)
{
    const struct goods_snapshot *goods = &page->goods[index];
    const struct offer *offer = &goods->offer;
    json_t *described = json_pack("{s:s, s:I, s:I, s:b, s:s?, s:s?}", "id", goods->id, "stock",
                                  (json_int_t)goods->stock, "available", (json_int_t)goods->available, "on_sale",
                                  offer->on_sale, "price", offer->price, "currency", offer->currency);

    json_object_set_new(described, "starts_at", json_instant(offer->starts_at_ms));
    json_object_set_new(described, "ends_at", json_instant(offer->ends_at_ms));
    if (offer->draw.at_ms != NO_TIME)
        json_object_update_new(described, json_pack("{s:o, s:s?, s:s?}", "draw_at", json_instant(offer->draw.at_ms),
                                                    "seed_hash", offer->draw.seed_hash, "seed", offer->draw.seed));
    json_object_set_new(described, "as_of", json_instant(page->vouched_at_ms));
    json_object_set_new(described, "now", json_instant(page->now_ms));
    return described;
}

json_t *describe_group(const struct goods_page *page, int64_t offset)
{
    json_t *goods = json_array();

    for (int i = 0; i < page->count; i++)
        json_array_append_new(goods, describe_goods(page, i));
    return json_pack("{s:o, s:o*}", "goods", goods, "next_offset",
                     page->has_more ? json_integer(offset + GOODS_PAGE_SIZE) : NULL);
}
