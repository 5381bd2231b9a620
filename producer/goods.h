/* goods.h: goods as the front shows them. The caller frees each document. */
#pragma once

#include "queue/snapshot.h"

json_t *describe_goods(const struct goods_page *page, int index);

/* `offset` is the one that the page was asked for with. */
json_t *describe_group(const struct goods_page *page, int64_t offset);
