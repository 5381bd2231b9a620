/* cli.h: command lines, with subcommands as data. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Where several apply, the highest wins. */
enum exit_status {
    EXIT_DONE = 0,
    EXIT_REFUSED = 1,     /* or not found, or the audit found a fault */
    EXIT_BAD_INPUT = 2,   /* usage, input or configuration */
    EXIT_UNAVAILABLE = 3, /* or busy, or a wait ran out; trying again is safe */
};

struct config;

struct command {
    const char *name;     /* "goods apply"; empty for a program without subcommands */
    const char *synopsis; /* of its arguments */
    const char *summary;
    int min_arguments, max_arguments;
    const GOptionEntry *options; /* may be NULL. Take text as G_OPTION_ARG_FILENAME, which ignores the locale. */
    enum exit_status (*run)(const struct config *config, char **arguments);
};

struct program {
    const char *name;
    const char *summary;
    const GOptionEntry *options;    /* of every command, besides --config and --version; may be NULL */
    const struct command *commands; /* ends with a NULL name */
};

struct invocation {
    const struct command *command;
    char **arguments; /* ends with NULL */
    const char *config_path;
};

/* Exits after --help, --version or bad usage. What it returns lasts as long as the process. */
const struct invocation *cli_parse(const struct program *program, char **argv);
