#include "platform/command/draft.h"

#include <wchar.h>

#include "handles.h"

enum { NAME_CHARACTERS = 32 };

static wchar_t final_path[PATH_CHARACTERS], draft_path[PATH_CHARACTERS + NAME_CHARACTERS];
static bool is_draft, has_closed_draft;

/* While the draft is open it is marked for deletion, so that the system takes it away however the process ends. */
static bool mark_for_deletion(HANDLE draft, bool is_marked)
{
    FILE_DISPOSITION_INFO disposition = {is_marked};
    return SetFileInformationByHandle(draft, FileDispositionInfo, &disposition, sizeof disposition);
}

void discard_draft(void)
{
    if (has_closed_draft)
        DeleteFileW(draft_path);
}

bool would_replace_data(const char *path)
{
    uint64_t size_bytes;
    return size_of_regular_file(path, &size_bytes) && size_bytes > 0;
}

/* Through `old`, if there is one, so that a link's file is replaced and not the link. */
static bool resolve(const char *path, HANDLE old)
{
    DWORD length = old == INVALID_HANDLE_VALUE ? 0 : GetFinalPathNameByHandleW(old, final_path, PATH_CHARACTERS, 0);
    if (length == 0)
        length = GetFullPathNameW(widened(path), PATH_CHARACTERS, final_path, NULL);
    return length > 0 && length < PATH_CHARACTERS && wcschr(final_path, L'\\');
}

/* The draft is open to those whom `old` was open to. */
static HANDLE open_beside(const char *path, HANDLE old, uint64_t *free_bytes)
{
    static _Alignas(8) char access_list[1 << 16];
    DWORD size_bytes;
    ULARGE_INTEGER room;
    SECURITY_ATTRIBUTES security = {sizeof security, NULL, FALSE};
    if (!resolve(path, old))
        return INVALID_HANDLE_VALUE;
    if (old != INVALID_HANDLE_VALUE &&
        GetKernelObjectSecurity(old, DACL_SECURITY_INFORMATION, access_list, sizeof access_list, &size_bytes))
        security.lpSecurityDescriptor = access_list;
    wchar_t *name = wcsrchr(wcscpy(draft_path, final_path), L'\\') + 1;
    *name = L'\0';
    if (GetDiskFreeSpaceExW(draft_path, &room, NULL, NULL))
        *free_bytes = room.QuadPart;
    HANDLE draft;
    unsigned attempt = 0;
    do {
        swprintf(name, NAME_CHARACTERS, L".isorand-%lu-%u", GetCurrentProcessId(), attempt++);
        draft = CreateFileW(draft_path, GENERIC_WRITE | DELETE, 0, &security, CREATE_NEW, 0, NULL);
    } while (draft == INVALID_HANDLE_VALUE && GetLastError() == ERROR_FILE_EXISTS);
    is_draft = draft != INVALID_HANDLE_VALUE;
    if (is_draft)
        mark_for_deletion(draft, true);
    return draft;
}

FILE *open_draft(const char *path, uint64_t *free_bytes)
{
    *free_bytes = UINT64_MAX;
    HANDLE old = open_existing(path, GENERIC_WRITE);
    if (old == INVALID_HANDLE_VALUE && errno != ENOENT)
        return NULL;
    const bool is_stream = old != INVALID_HANDLE_VALUE && GetFileType(old) != FILE_TYPE_DISK;
    const int descriptor = descriptor_of(is_stream ? old : open_beside(path, old, free_bytes), _O_WRONLY);
    if (!is_stream && old != INVALID_HANDLE_VALUE)
        CloseHandle(old);
    return descriptor < 0 ? NULL : _fdopen(descriptor, "wb");
}

bool finish_draft(FILE *stream)
{
    if (!is_draft)
        return fclose(stream) == 0;
    HANDLE draft = handle_of(_fileno(stream));
    /* Without the flush, a power cut could leave an empty file in place of the old one. */
    has_closed_draft = FlushFileBuffers(draft) && mark_for_deletion(draft, false);
    if (!has_closed_draft || fclose(stream) != 0 ||
        !MoveFileExW(draft_path, final_path, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) {
        take_windows_error();
        return false;
    }
    is_draft = has_closed_draft = false;
    return true;
}
