#include "redis/cluster.h"

#define SLOT_COUNT 16384
#define CRC16_POLYNOMIAL 0x1021

/* The members of a range. */
enum {
    FIRST_SLOT,
    LAST_SLOT,
    PRIMARY,
    FIRST_REPLICA
};

void cluster_list_nodes(const redisReply *ranges, GArray *nodes)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < ranges->elements; i++) {
        for (size_t j = PRIMARY; j < ranges->element[i]->elements; j++) {
            const redisReply *node = ranges->element[i]->element[j];
            struct address address;

            if (address_set(&address, reply_text(reply_at(node, 0)), (int)reply_integer(reply_at(node, 1))) &&
                g_hash_table_add(seen, g_strdup(address.text)))
                g_array_append_val(nodes, address);
        }
    }
}

/* As CLUSTER KEYSLOT, which would need a right of its own. Only what is in braces counts, if anything is. */
static int slot_of(const char *key)
{
    const char *open = strchr(key, '{'), *close = open ? strchr(open, '}') : NULL;
    struct span tag = close && close > open + 1 ? (struct span){ open + 1, close - open - 1 } : span_of(key);
    uint16_t crc = 0;

    for (size_t i = 0; i < tag.length; i++) {
        crc ^= (unsigned char)tag.bytes[i] << 8;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 15 ? CRC16_POLYNOMIAL : 0);
    }
    return crc % SLOT_COUNT;
}

struct sighting cluster_replicas(const redisReply *ranges, const char *key)
{
    struct sighting sighting = { 0 };
    int slot = slot_of(key);

    for (size_t i = 0; i < ranges->elements; i++) {
        const redisReply *range = ranges->element[i];

        if (slot < reply_integer(reply_at(range, FIRST_SLOT)) || slot > reply_integer(reply_at(range, LAST_SLOT)))
            continue;
        for (size_t j = FIRST_REPLICA; j < range->elements; j++)
            sighting_add(&sighting, 0);
    }
    return sighting;
}
