#include "store/failure.h"

/* The first match wins. */
static const struct {
    const char *sqlstate_prefix;
    int field; /* that must also match, if `value` is set */
    const char *value;
    enum store_outcome outcome;
} outcomes[] = {
    { "OQ001", .outcome = STORE_STALE },
    { "OQ002", .outcome = STORE_OVER_LIMIT },
    { "OQ003", .outcome = STORE_LISTS_FIRST },
    { "OQ010", .outcome = STORE_NO_SCHEMA },
    { "OQ011", .outcome = STORE_WRONG_DATABASE },
    { "23505", PG_DIAG_CONSTRAINT_NAME, "one_decision_per_intent", STORE_ALREADY_DECIDED },
    { "23505", PG_DIAG_CONSTRAINT_NAME, "one_open_entry", STORE_OVER_LIMIT },

    /* Faults of the order ids, under codes that would otherwise blame the data. */
    { "23505", PG_DIAG_CONSTRAINT_NAME, "orders_pkey", STORE_FAILED },
    { "2200H", .outcome = STORE_FAILED },

    { "22", .outcome = STORE_REJECTED },
    { "23503", .outcome = STORE_REJECTED }, /* a shop's foreign key, unique, check and exclusion constraints */
    { "23505", .outcome = STORE_REJECTED },
    { "23514", .outcome = STORE_REJECTED },
    { "23P01", .outcome = STORE_REJECTED },
    { "23", .outcome = STORE_PERHAPS_REJECTED },
    { "54000", PG_DIAG_TABLE_NAME, "", STORE_AT_A_LIMIT },
    { "54", .outcome = STORE_PERHAPS_REJECTED },
    { "P0", .outcome = STORE_PERHAPS_REJECTED },

    { "40", .outcome = STORE_STALE },
    { "55P03", .outcome = STORE_LOCKED },
    { "57014", .outcome = STORE_TOO_SLOW },
    { "08", .outcome = STORE_UNREACHABLE },
    { "57P", .outcome = STORE_UNREACHABLE },
    { "25", .outcome = STORE_UNREACHABLE },    /* read-only: connect again, to find the writable host */
    { "26000", .outcome = STORE_UNREACHABLE }, /* the session's prepared statements are not those that we made */
    { "42P05", .outcome = STORE_UNREACHABLE },
};

const char *error_field(const PGresult *error, int field)
{
    const char *value = PQresultErrorField(error, field);

    return value ? value : "";
}

enum store_outcome classify_error(const PGresult *error)
{
    const char *state = PQresultErrorField(error, PG_DIAG_SQLSTATE);

    if (!state)
        return STORE_UNREACHABLE;
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        if (g_str_has_prefix(state, outcomes[i].sqlstate_prefix) &&
            (!outcomes[i].value || g_str_equal(error_field(error, outcomes[i].field), outcomes[i].value)))
            return outcomes[i].outcome;
    }
    return STORE_FAILED;
}

bool is_standby_given_up(const PGresult *notice)
{
    return g_strcmp0(PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION), "SyncRepWaitForLSN") == 0;
}

/* A connection that fails has no SQLSTATE to go by. */
bool is_password_refused(PGconn *connection)
{
    return PQconnectionNeedsPassword(connection) || strstr(PQerrorMessage(connection), "authentication failed");
}

/* libpq puts two spaces after the severity, in any language. */
bool is_refused_by_server(const PGconn *connection)
{
    return strstr(PQerrorMessage(connection), ":  ") != NULL;
}
