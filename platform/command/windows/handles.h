/* Between Windows's handles and errors, and the C runtime's. */
#ifndef ISORAND_PLATFORM_COMMAND_WINDOWS_HANDLES_H
#define ISORAND_PLATFORM_COMMAND_WINDOWS_HANDLES_H

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <windows.h>

/* Sets errno from the last call of Windows, which failed. */
static inline void take_windows_error(void)
{
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH: errno = ENOENT; break;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT: errno = EACCES; break;
    case ERROR_SHARING_VIOLATION: /* as while a spreadsheet has the file open */
    case ERROR_LOCK_VIOLATION: errno = EBUSY; break;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: errno = ENOSPC; break;
    case ERROR_FILENAME_EXCED_RANGE: errno = ENAMETOOLONG; break;
    case ERROR_INVALID_NAME: errno = EINVAL; break;
    default: errno = EIO;
    }
}

static inline HANDLE handle_of(int descriptor)
{
    return (HANDLE)_get_osfhandle(descriptor);
}

/* Takes the handle over. For one that could not be opened, it gives -1 and sets errno. */
static inline int descriptor_of(HANDLE file, int flags)
{
    if (file != INVALID_HANDLE_VALUE)
        return _open_osfhandle((intptr_t)file, flags | _O_BINARY | _O_NOINHERIT);
    take_windows_error();
    return -1;
}

enum { PATH_CHARACTERS = 32768 };

/* Only Windows's wide calls take a path of more than 260 characters. The text lasts until the next call. */
static inline const wchar_t *widened(const char *path)
{
    static wchar_t wide[PATH_CHARACTERS];
    return MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, PATH_CHARACTERS) ? wide : L"";
}

/* Others may write meanwhile, or a file that a spreadsheet has open could not be read. A failure sets errno. */
static inline HANDLE open_existing(const char *path, DWORD access)
{
    const DWORD shared = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE file = CreateFileW(widened(path), access, shared, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE) {
        take_windows_error();
        const DWORD attributes = GetFileAttributesW(widened(path));
        if (attributes != INVALID_FILE_ATTRIBUTES && attributes & FILE_ATTRIBUTE_DIRECTORY)
            errno = EISDIR;
    }
    return file;
}

static inline bool size_of_regular_file(const char *path, uint64_t *size_bytes)
{
    LARGE_INTEGER size = {.QuadPart = 0};
    if (strncmp(path, "\\\\.\\", 4) == 0) /* a device, or a pipe that a look would use up */
        return false;
    HANDLE file = open_existing(path, FILE_READ_ATTRIBUTES);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    const bool is_regular = GetFileType(file) == FILE_TYPE_DISK && GetFileSizeEx(file, &size);
    CloseHandle(file);
    *size_bytes = (uint64_t)size.QuadPart;
    return is_regular;
}

#endif
