#include "platform/command/child.h"

#include <stdio.h>
#include <stdlib.h>

#include "handles.h"

enum { COMMAND_BYTES = 32768, PIPE_BYTES = 1 << 16 };

/* CreateProcess would look in the current folder first, which may hold anything. */
static bool find_program(const char *name, char *path)
{
    const char *folders = strpbrk(name, "/\\") ? "." : getenv("PATH");
    const DWORD length = folders && *folders ? SearchPathA(folders, name, ".exe", COMMAND_BYTES, path, NULL) : 0;
    errno = ENOENT;
    return length > 0 && length < COMMAND_BYTES;
}

/* Windows passes one line. Only quotes, and backslashes before a quote, would need more than quoting. */
static bool join_arguments(const char *const *arguments, char *line)
{
    errno = EINVAL;
    for (size_t length = 0; *arguments; arguments++) {
        length += (size_t)snprintf(line + length, COMMAND_BYTES - length, "%s\"%s\"", length ? " " : "", *arguments);
        if (length >= COMMAND_BYTES || strchr(*arguments, '"') || line[length - 2] == '\\')
            return false;
    }
    return true;
}

static bool let_inherit(HANDLE handle)
{
    return SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
}

static void close_if_open(HANDLE handle)
{
    if (handle)
        CloseHandle(handle);
}

bool start_child(child *c, const char *const *arguments)
{
    static char program[COMMAND_BYTES], line[COMMAND_BYTES];
    if (!find_program(arguments[0], program) || !join_arguments(arguments, line))
        return false;
    HANDLE input = NULL, output = NULL;
    STARTUPINFOA start = {
        .cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION process;
    const bool started = CreatePipe(&start.hStdInput, &input, NULL, PIPE_BYTES) &&
                         CreatePipe(&output, &start.hStdOutput, NULL, PIPE_BYTES) && let_inherit(start.hStdInput) &&
                         let_inherit(start.hStdOutput) &&
                         CreateProcessA(program, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &process);
    if (started) {
        CloseHandle(process.hThread);
        *c = (child){descriptor_of(input, _O_WRONLY), descriptor_of(output, _O_RDONLY), (intptr_t)process.hProcess};
    } else {
        take_windows_error();
        close_if_open(input);
        close_if_open(output);
    }
    close_if_open(start.hStdInput);
    close_if_open(start.hStdOutput);
    return started;
}

bool finish_child(child *c)
{
    HANDLE process = (HANDLE)c->process;
    DWORD status = 1;
    _close(c->input);
    _close(c->output);
    WaitForSingleObject(process, INFINITE);
    GetExitCodeProcess(process, &status);
    CloseHandle(process);
    return status == 0;
}
