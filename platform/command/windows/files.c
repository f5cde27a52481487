/* isorand.manifest makes UTF-8 the process's code page, so the arguments arrive in it. */
#include "platform/command/files.h"

#include <stdlib.h>

#include "handles.h"
#include "platform/command/draft.h"

enum { MOST_BYTES_AT_ONCE = 1 << 30 };

static unsigned capped(size_t size_bytes)
{
    return size_bytes < MOST_BYTES_AT_ONCE ? (unsigned)size_bytes : MOST_BYTES_AT_ONCE;
}

/* The console outlives the process, so it gets back what it had. */
static UINT consoles_code_page;
static DWORD consoles_mode;
static bool has_changed_mode;

static void restore_console(void)
{
    if (consoles_code_page)
        SetConsoleOutputCP(consoles_code_page);
    if (has_changed_mode)
        SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), consoles_mode);
}

static BOOL WINAPI restore_before_stop(DWORD event)
{
    (void)event;
    restore_console();
    return FALSE;
}

void prepare_process(void)
{
    /* In text mode, the runtime would add a carriage return to each byte 10, and end the input at a byte 26. */
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    if (!is_terminal(stdout) && !is_terminal(stderr))
        return;
    consoles_code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    HANDLE errors = GetStdHandle(STD_ERROR_HANDLE);
    has_changed_mode = GetConsoleMode(errors, &consoles_mode) &&
                       SetConsoleMode(errors, consoles_mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    atexit(restore_console);
    SetConsoleCtrlHandler(restore_before_stop, TRUE);
}

void end_process(int exit_status)
{
    fflush(stderr);
    discard_draft();
    restore_console();
    _Exit(exit_status);
}

/* _isatty would say so of NUL too. */
bool is_terminal(FILE *stream)
{
    DWORD mode;
    return GetConsoleMode(handle_of(_fileno(stream)), &mode);
}

bool is_regular_file(const char *path)
{
    uint64_t size_bytes;
    return size_of_regular_file(path, &size_bytes);
}

int open_to_read(const char *path)
{
    if (!path)
        return _dup(_fileno(stdin));
    HANDLE file = open_existing(path, GENERIC_READ);
    return file == INVALID_HANDLE_VALUE ? -1 : descriptor_of(file, _O_RDONLY);
}

int open_scratch_file(void)
{
    char folder[MAX_PATH + 1], name[MAX_PATH];
    const bool is_made = GetTempPathA(sizeof folder, folder) && GetTempFileNameA(folder, "iso", 0, name);
    return descriptor_of(is_made ? CreateFileA(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, CREATE_ALWAYS,
                                               FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, NULL)
                                 : INVALID_HANDLE_VALUE,
                         _O_RDWR);
}

void close_file(int descriptor)
{
    _close(descriptor);
}

file_kind kind_of_file(int descriptor, uint64_t *size_bytes)
{
    LARGE_INTEGER size = {.QuadPart = 0};
    const DWORD type = GetFileType(handle_of(descriptor));
    if (type == FILE_TYPE_UNKNOWN || (type == FILE_TYPE_DISK && !GetFileSizeEx(handle_of(descriptor), &size))) {
        take_windows_error();
        return UNKNOWN_FILE;
    }
    *size_bytes = (uint64_t)size.QuadPart;
    return type == FILE_TYPE_DISK ? REGULAR_FILE : type == FILE_TYPE_PIPE ? PIPED_FILE : DEVICE_FILE;
}

int64_t read_some(int descriptor, void *to, size_t size_bytes)
{
    return _read(descriptor, to, capped(size_bytes));
}

int64_t read_some_at(int descriptor, void *to, size_t size_bytes, uint64_t offset_bytes)
{
    DWORD got = 0;
    OVERLAPPED place = {.Offset = (DWORD)offset_bytes, .OffsetHigh = (DWORD)(offset_bytes >> 32)};
    if (ReadFile(handle_of(descriptor), to, capped(size_bytes), &got, &place) || GetLastError() == ERROR_HANDLE_EOF)
        return got;
    take_windows_error();
    return -1;
}

bool write_all(int descriptor, const void *bytes, size_t size_bytes)
{
    for (size_t done = 0; done < size_bytes;) {
        const int put = _write(descriptor, (const char *)bytes + done, capped(size_bytes - done));
        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return true;
}
