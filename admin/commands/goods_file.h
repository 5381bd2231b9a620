/* goods_file.h: reads a goods file, as far as that can be done without the database. */
#pragma once

#include "core/text.h"

#define UNITS_MAX INT64_C(1000000000000)

/* Both return the entries as orderq.apply_goods takes them, or log the line and the cause and return NULL. */
json_t *goods_file_read(const char *path);
json_t *goods_file_parse(const char *file, struct span bytes);
