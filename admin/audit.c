#include "admin/commands.h"
#include "admin/database.h"
#include "admin/print.h"
#include "audit_sql.h"

#define AUDIT_DEADLINE_MS (60 * 60 * 1000) /* it reads every order */

enum exit_status run_audit(const struct config *config, char **arguments)
{
    g_autoptr(json_t) faults = NULL;
    struct query *query = query_new(audit_sql);

    query_set_deadline(query, AUDIT_DEADLINE_MS);
    enum exit_status status = database_ask(config, query, &faults);
    if (status != EXIT_DONE)
        return status;

    print_json(faults);
    print_table(faults, "fault subject detail");
    if (json_array_size(faults) > 0)
        return EXIT_REFUSED;
    print_line("No faults: stock, orders, log and limits agree.");
    return EXIT_DONE;
}
