#include <inttypes.h>

#include "admin/commands.h"
#include "admin/print.h"
#include "admin/session.h"

enum exit_status run_front_forget(const struct config *config, char **arguments)
{
    g_autoptr(session_handle) session = session_new(config);

    if (!session)
        return EXIT_BAD_INPUT;
    queue_forget_fronts(session->queue, session_answer, session);
    int64_t count = session_await(session);
    if (count == QUEUE_UNCONFIRMED)
        return session_failure(session);

    g_autoptr(json_t) report = json_pack("{s:I}", "forgotten", (json_int_t)count);
    print_json(report);
    print_line("%" PRId64 " stopped front%s forgotten.", count, count == 1 ? "" : "s");
    return EXIT_DONE;
}
