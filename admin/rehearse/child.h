/* child.h: another of orderq's programs, from the folder that this one is in.
 *
 * Ctrl-C does not reach a child, and it does not outlive us. Its streams are in memory, so no file is written. */
#pragma once

#include "core/cli.h"
#include "core/text.h"

struct child;

/* `command` is borrowed: a program and its arguments, between spaces. `input` is what /dev/stdin reads as. Logs the
 * cause and returns NULL on failure. */
struct child *child_start(const char *command, char **environment, const char *input);

bool child_is_running(struct child *child);

/* Stops it if need be, passes on its complaints, and frees it. One that was running has done well to stop. */
enum exit_status child_end(struct child *child);

/* Runs a command to its end, or until we are interrupted. *document is its output, or NULL if that is not JSON. */
enum exit_status child_run(const char *command, char **environment, const char *input, json_t **document);
