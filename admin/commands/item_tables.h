/* item_tables.h: tables of things that have items. */
#pragma once

#include "core/text.h"

#define ORDER_COLUMNS "id created_at status user_id items total currency"

/* As print_table, with each row's `items` in one cell, as --item spells them. It changes the rows. */
void print_item_table(json_t *rows, const char *keys);
