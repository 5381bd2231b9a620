/* Whatever is accepted can be sent to the database as JSON. */
#include "tests/fuzz/fuzz.h"

#include "admin/commands/goods_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(json_t) entries = goods_file_parse("goods.yaml", (struct span){ (const char *)data, size });
    g_autofree char *json = json_dumps(entries, 0);

    g_assert(!entries || json);
    return 0;
}
