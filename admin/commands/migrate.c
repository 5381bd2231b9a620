#include "admin/commands.h"
#include "admin/database.h"
#include "admin/print.h"
#include "store/schema.h"

enum exit_status run_migrate(const struct config *config, char **arguments)
{
    g_autoptr(database_handle) database = database_new(config);
    g_autoptr(json_t) report = json_pack("{s:i}", "version", store_schema_version());

    if (!database)
        return EXIT_BAD_INPUT;
    store_migrate(database->store, database_answer, database);
    if (!database_await(database))
        return database_failure(database);
    store_identify(database->store, NULL, database_answer, database);
    if (!database_await(database))
        return database_failure(database);

    print_json(report);
    print_line("The schema is up to date, at version %d.", store_schema_version());
    return EXIT_DONE;
}
