/* Whatever is accepted, as YAML or as CSV, can be sent to the database as JSON. */
#include "tests/fuzz/fuzz.h"

#include "admin/commands/goods_file.h"

static void check_entry(const json_t *entry, int line, void *context)
{
    g_autofree char *json = json_dumps(entry, 0);

    g_assert(json && line > 0 && !member_text(entry, "id") != !member_text(entry, "group"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = { (const char *)data, size };

    goods_file_parse(&(struct goods_file){ .name = "goods.yaml", .take = check_entry }, bytes);
    goods_file_parse(&(struct goods_file){ .name = "goods.csv", .is_csv = true, .take = check_entry }, bytes);
    return 0;
}
