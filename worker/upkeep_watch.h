/* upkeep_watch.h: what upkeep's calls show of PostgreSQL, as far as the clock for holds goes. It does no I/O. Redis
 * weighs one worker's sightings against the others', in check_in.lua. */
#pragma once

#include "sale/stoppage.h"

struct watch {
    struct sightings seen;
    int64_t answered_ms, written_ms; /* when PostgreSQL last did either */
    bool is_down;
};

void watch_init(struct watch *watch);

/* A probe found PostgreSQL writable. Only this ends an outage. */
void watch_note_up(struct watch *watch);

void watch_note_down(struct watch *watch);

/* Any other answer. One that came much later than is usual for its kind of call shows that the server stood still.
 * `usual_ms` is kept for that kind, and starts at 0; or is NULL, if the call had reason to take long. */
void watch_note_answer(struct watch *watch, int64_t asked_ms, int64_t *usual_ms);

/* No probe shows a full disk, so it counts from the last write that succeeded to the last that failed. */
void watch_note_write(struct watch *watch);
void watch_note_full(struct watch *watch);

/* Whether holds have lost time that Redis has not heard of. */
bool watch_has_news(const struct watch *watch);
void watch_note_told(struct watch *watch);
