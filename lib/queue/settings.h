/* settings.h: a queue's name and bounds. */
#pragma once

#include <stdint.h>

struct queue_config {
    char *name;
    int64_t max_depth, result_ttl_ms, max_results, waitlist;
};
