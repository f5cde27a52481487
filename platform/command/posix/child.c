#include "platform/command/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ; // NOLINT(readability-redundant-declaration): macOS declares it nowhere

static void (*earlier_handler)(int);

static bool open_pipe(int ends[2])
{
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 && fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

bool start_child(child *c, const char *const *arguments)
{
    int to[2] = {-1, -1}, from[2] = {-1, -1};
    posix_spawn_file_actions_t actions;
    pid_t process = 0;
    int error = open_pipe(to) && open_pipe(from) ? posix_spawn_file_actions_init(&actions) : errno;
    if (!error) {
        error = posix_spawn_file_actions_adddup2(&actions, to[0], STDIN_FILENO);
        error = error ? error : posix_spawn_file_actions_adddup2(&actions, from[1], STDOUT_FILENO);
        error = error ? error : posix_spawnp(&process, arguments[0], &actions, NULL, (char *const *)arguments, environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    close(to[0]);
    close(from[1]);
    *c = (child){to[1], from[0], process};
    if (error) {
        close(c->input);
        close(c->output);
    } else {
        earlier_handler = signal(SIGPIPE, SIG_IGN);
    }
    errno = error;
    return !error;
}

bool finish_child(child *c)
{
    int status;
    close(c->input);
    close(c->output);
    signal(SIGPIPE, earlier_handler);
    return waitpid((pid_t)c->process, &status, 0) >= 0 && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}
