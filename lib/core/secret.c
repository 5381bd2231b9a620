#include "core/secret.h"

#include "core/log.h"
#include "core/text.h"

bool secret_read(const char *path, char **value)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *contents = NULL;
    size_t length;

    *value = NULL;
    if (!path)
        return true;
    if (!g_file_get_contents(path, &contents, &length, &error)) {
        log_error("could not read a secret: %s", error->message);
        return false;
    }

    struct span line = span_trim((struct span){ contents, length });
    if (line.length == 0 || strcspn(line.bytes, "\r\n") < line.length) {
        log_error("%s must hold the secret and nothing else, on one line of UTF-8 text", path);
        return false;
    }
    *value = g_strndup(line.bytes, line.length);
    return true;
}
