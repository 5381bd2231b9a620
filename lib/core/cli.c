#include "core/cli.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/log.h"

static char *config_path;
static char **arguments;
static gboolean wants_version;

static const GOptionEntry common_options[] = {
    { "config", 0, 0, G_OPTION_ARG_FILENAME, &config_path, "Read FILE, not $ORDERQ_CONFIG or /etc/orderq/orderq.yaml",
      "FILE" },
    { "version", 0, 0, G_OPTION_ARG_NONE, &wants_version, "Show the version", NULL },
    { G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments, NULL, NULL },
    { 0 },
};

/* The command named by the first words of argv, which only the options of every command may precede. */
static const struct command *find_command(const struct program *program, char **argv)
{
    g_autoptr(GString) words = g_string_new(NULL);

    for (argv++; *argv; argv++) {
        if (g_str_equal(*argv, "--config") && argv[1])
            argv++;
        else if (**argv != '-')
            g_string_append_printf(words, "%s ", *argv);
    }
    for (const struct command *command = program->commands; command->name; command++) {
        if (!*command->name ||
            (g_str_has_prefix(words->str, command->name) && words->str[strlen(command->name)] == ' '))
            return command;
    }
    return NULL;
}

static GOptionContext *describe(const struct program *program, const struct command *command)
{
    g_autofree char *usage = command ? g_strjoin(" ", command->name, command->synopsis, NULL) : g_strdup("COMMAND");
    g_autoptr(GString) summary = g_string_new(command ? command->summary : program->summary);
    GOptionContext *context = g_option_context_new(usage);

    if (!command) {
        g_string_append(summary, "\n\nCommands (each has --help):");
        for (const struct command *each = program->commands; each->name; each++) {
            g_autofree char *call = g_strjoin(" ", each->name, each->synopsis, NULL);
            g_string_append_printf(summary, "\n  %-26s %s", call, each->summary);
        }
    }
    g_option_context_set_summary(context, summary->str);
    if (command && command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    if (program->options)
        g_option_context_add_main_entries(context, program->options, NULL);
    g_option_context_add_main_entries(context, common_options, NULL);
    return context;
}

G_GNUC_NORETURN static void exit_with_usage(const struct command *command, const char *problem)
{
    const char *name = command ? command->name : "";

    log_error("%s", problem);
    log_hint("See \"%s %s%s--help\".", g_get_prgname(), name, *name ? " " : "");
    exit(EXIT_BAD_INPUT);
}

const struct invocation *cli_parse(const struct program *program, char **argv)
{
    static struct invocation invocation;
    static GError *error;
    int argc = (int)g_strv_length(argv);

    g_set_prgname(program->name);
    setlocale(LC_CTYPE, "C.UTF-8"); /* all our text is UTF-8, whatever the environment says */
    signal(SIGPIPE, SIG_IGN);

    const struct command *command = find_command(program, argv);
    GOptionContext *context = describe(program, command);
    g_option_context_set_ignore_unknown_options(context, !command);
    g_option_context_parse(context, &argc, &argv, &error);
    g_option_context_free(context);

    if (error)
        exit_with_usage(command, error->message);
    if (wants_version) {
        printf("%s %s\n", program->name, ORDERQ_VERSION);
        exit(EXIT_DONE);
    }
    if (!command)
        exit_with_usage(NULL, arguments ? "unknown or incomplete command" : "no command given");

    static char *no_arguments[] = { NULL };
    int name_words = !*command->name ? 0 : strchr(command->name, ' ') ? 2 : 1;
    int count = (arguments ? (int)g_strv_length(arguments) : 0) - name_words;
    if (count < command->min_arguments || count > command->max_arguments)
        exit_with_usage(command, count < command->min_arguments ? "too few arguments" : "too many arguments");

    invocation = (struct invocation){ command, arguments ? arguments + name_words : no_arguments, config_path };
    return &invocation;
}
