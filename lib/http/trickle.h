/* trickle.h: a deadline for a whole request. evhttp times only silence, which a byte now and then never is. */
#pragma once

#include <event2/http.h>

/* For the one server in the process. */
void trickle_guard(struct evhttp *http, int64_t deadline_ms);

/* The request has arrived whole, so the next byte on its connection starts another. */
void trickle_note_complete(struct evhttp_request *request);
