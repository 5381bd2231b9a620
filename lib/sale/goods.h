/* goods.h: one reading of a goods row. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NO_TIME (-1)

/* What the gate needs to know. */
struct reading {
    const char *goods_id;
    int64_t stock;
    bool on_sale;
    int64_t starts_at_ms, ends_at_ms; /* or NO_TIME; the end is exclusive */
};

struct goods {
    struct reading reading;
    int64_t per_user_limit; /* 0 for none */
    int64_t pay_within_us;  /* 0 for none */
    const char *price;
    int64_t terms; /* a digest of all but the stock, by which the write notices a change */
};
