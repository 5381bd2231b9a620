#include "tests/fuzz/fuzz.h"

#include "config/config.h"
#include "config/yaml_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(yaml_root) root = yaml_parse("orderq.yaml", (struct span){ (const char *)data, size });
    struct config *config = root ? config_from_yaml(root) : NULL;

    g_clear_pointer(&config, config_free);
    return 0;
}
