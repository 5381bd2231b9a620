/* goods_values.h: the kinds of value in a goods file, and how each may be spelled. */
#pragma once

#include "core/text.h"

#define UNITS_MAX INT64_C(1000000000000)

struct value {
    const char *text;
    bool is_cell;      /* of a CSV, where a spreadsheet may have respelled it */
    const char *fault; /* what a reader has to say of the text, if more than what was expected */
};

struct value_kind {
    json_t *(*read)(struct value *value); /* as PostgreSQL should be given it, or NULL if the text is not one */
    const char *expected;
};

extern const struct value_kind an_id, a_name, a_sku, a_price, a_currency, a_unit_count, a_limit, a_flag, an_instant,
    a_duration, a_list_length, a_group_list;

/* A price as a cell that is read back as the same. The caller frees it. */
char *price_cell(const char *price);

/* Adds to a list of groups, or sets value->fault and returns false. */
bool group_list_add(json_t *groups, struct value *value);

/* The list as one value: joined by |, with a backslash before any | or \ of an id, and a space at either end of one. */
char *group_list_text(const json_t *groups);
