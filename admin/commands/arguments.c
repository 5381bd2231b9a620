#include "admin/commands/arguments.h"

#include "core/log.h"

bool argument_read(const char *name, const struct value_kind *kind, char **text)
{
    if (!*text)
        return true;

    struct value value = { .text = *text };
    g_autoptr(json_t) plain = g_utf8_validate(*text, -1, NULL) ? kind->read(&value) : NULL;
    if (!plain) {
        log_error("%s %s%s", name, value.fault ? "" : "must be ", value.fault ? value.fault : kind->expected);
        return false;
    }
    g_free(*text);
    *text = g_strdup(json_string_value(plain));
    return true;
}
