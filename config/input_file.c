#include "config/input_file.h"

#include <errno.h>

#include "core/log.h"

#define MAX_BYTES ((size_t)INPUT_MAX_MIB << 20)

static char *refuse(const char *name, const char *cause)
{
    log_error("could not read %s: %s", name, cause);
    return NULL;
}

char *input_read_stream(const char *name, FILE *stream, size_t *length)
{
    g_autofree char *bytes = g_malloc(MAX_BYTES + 1); /* pages that stay untouched cost nothing */

    *length = fread(bytes, 1, MAX_BYTES + 1, stream);
    if (ferror(stream))
        return refuse(name, g_strerror(errno));
    if (*length > MAX_BYTES)
        return refuse(name, "it is larger than " G_STRINGIFY(INPUT_MAX_MIB) " MiB");
    return g_steal_pointer(&bytes);
}

char *input_read_file(const char *path, size_t *length)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return refuse(path, g_strerror(errno));
    char *bytes = input_read_stream(path, file, length);
    fclose(file);
    return bytes;
}
