#include "admin/rehearse/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "admin/rehearse/interrupt.h"
#include "core/clock.h"
#include "core/log.h"

#define POLL_MS 5
#define STOP_WITHIN_MS 15000 /* a daemon gives itself ten seconds */

struct child {
    const char *command;
    GPid pid; /* 0 once it has ended */
    int wait_status;
    int input, output, errors;
};

static void child_free(struct child *child)
{
    close(child->input);
    close(child->output);
    close(child->errors);
    g_free(child);
}

static void detach(void *unused)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static char *beside_us(const char *program)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self);

    return g_build_filename(folder, program, NULL);
}

struct child *child_start(const char *command, char **environment, const char *input)
{
    g_auto(GStrv) words = g_strsplit(command, " ", 0);
    g_autofree char *program = words[0];
    g_autoptr(GError) error = NULL;
    struct child *child = g_new0(struct child, 1);

    words[0] = beside_us(program);
    child->command = command;
    child->input = memfd_create("input", MFD_CLOEXEC);
    child->output = memfd_create("output", MFD_CLOEXEC);
    child->errors = memfd_create("errors", MFD_CLOEXEC);
    if (child->output >= 0 && child->errors >= 0 && pwrite(child->input, input, strlen(input), 0) >= 0 &&
        g_spawn_async_with_fds(NULL, words, environment, G_SPAWN_DO_NOT_REAP_CHILD, detach, NULL, &child->pid,
                               child->input, child->output, child->errors, &error))
        return child;

    log_error("could not start %s: %s", program, error ? error->message : g_strerror(errno));
    child_free(child);
    return NULL;
}

bool child_is_running(struct child *child)
{
    if (child->pid && waitpid(child->pid, &child->wait_status, WNOHANG) != 0)
        child->pid = 0;
    return child->pid != 0;
}

static char *contents_of(int file)
{
    size_t length = lseek(file, 0, SEEK_END);
    char *text = g_malloc(length + 1);
    ssize_t got = pread(file, text, length, 0);

    text[MAX(got, 0)] = '\0';
    return text;
}

static void pass_on_log(const struct child *child, bool in_full)
{
    g_autofree char *text = contents_of(child->errors);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);

    for (char **line = lines; *line; line++) {
        if (in_full || g_regex_match_simple(" (error|warning|hint): ", *line, G_REGEX_RAW, 0))
            log_info("%s: %s", child->command, *line);
    }
}

static void stop(struct child *child)
{
    int64_t deadline_ms = monotonic_ms() + STOP_WITHIN_MS;

    kill(child->pid, SIGTERM);
    while (child_is_running(child)) {
        if (monotonic_ms() > deadline_ms)
            kill(child->pid, SIGKILL);
        g_usleep(POLL_MS * 1000);
    }
}

enum exit_status child_end(struct child *child)
{
    bool was_running = child_is_running(child);

    if (was_running)
        stop(child);

    int signal_number = WIFSIGNALED(child->wait_status) ? WTERMSIG(child->wait_status) : 0;
    int status = signal_number ? EXIT_UNAVAILABLE : MIN(WEXITSTATUS(child->wait_status), EXIT_UNAVAILABLE);
    if (was_running && signal_number == SIGTERM)
        status = EXIT_DONE;
    else if (signal_number)
        log_error("%s died: %s", child->command, g_strsignal(signal_number));
    pass_on_log(child, status != EXIT_DONE);
    child_free(child);
    return status;
}

enum exit_status child_run(const char *command, char **environment, const char *input, json_t **document)
{
    struct child *child = child_start(command, environment, input);

    if (!child)
        return EXIT_BAD_INPUT;
    while (child_is_running(child) && !is_interrupted())
        g_usleep(POLL_MS * 1000);
    if (document) {
        g_autofree char *output = contents_of(child->output);
        *document = json_loads(output, 0, NULL);
    }

    enum exit_status status = child_end(child);
    return is_interrupted() ? EXIT_UNAVAILABLE : status;
}
