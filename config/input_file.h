/* input_file.h: reads a file that a user wrote, up to a limit. */
#pragma once

#include <stdio.h>

#include "core/text.h"

#define INPUT_MAX_MIB 64

/* Both log the cause and return NULL on failure. The caller frees the bytes, which are not terminated. */
char *input_read_file(const char *path, size_t *length);
char *input_read_stream(const char *name, FILE *stream, size_t *length);
