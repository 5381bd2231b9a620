/* goods_file.h: reads a goods file, YAML or CSV, an entry at a time, as far as that can be done without the database.
 */
#pragma once

#include "core/text.h"

#define GOODS_FILE_MAX_ENTRIES 500000
#define GOODS_FILE_MAX_BAD_ENTRIES 100

struct goods_file {
    const char *name;
    bool is_csv;
    void (*take)(const json_t *entry, int line, void *context); /* as orderq.apply_goods wants it; borrowed */
    void *context;

    int goods_count, group_count, bad_count;
};

/* Logs each fault with its line, and goes on past a bad entry. Returns whether it got to the end. */
bool goods_file_parse(struct goods_file *file, struct span bytes);

/* Counts a bad entry. Returns false, having said so, once there are too many to go on. */
bool goods_file_count_bad(struct goods_file *file);

/* The keys of goods and groups, as a CSV's header has them. It ends with NULL; the caller frees only the array. */
const char **goods_file_keys(void);
