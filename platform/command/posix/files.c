#include "platform/command/files.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/command/draft.h"

enum { MOST_BYTES_AT_ONCE = 1 << 30 }; /* macOS refuses 2 GiB */

static size_t capped(size_t size_bytes)
{
    return size_bytes < MOST_BYTES_AT_ONCE ? size_bytes : MOST_BYTES_AT_ONCE;
}

void prepare_process(void)
{
    signal(SIGXFSZ, SIG_IGN); /* a file size limit is then an error that can be cleaned up after */
}

void end_process(int exit_status)
{
    discard_draft();
    _Exit(exit_status);
}

bool is_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

bool is_regular_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

int open_to_read(const char *path)
{
    return path ? open(path, O_RDONLY) : dup(STDIN_FILENO);
}

int open_scratch_file(void)
{
    char *name;
    if (asprintf(&name, "%s/isorand-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : P_tmpdir) < 0)
        return -1;
    const int descriptor = mkstemp(name);
    if (descriptor >= 0)
        unlink(name);
    free(name);
    return descriptor;
}

void close_file(int descriptor)
{
    close(descriptor);
}

file_kind kind_of_file(int descriptor, uint64_t *size_bytes)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0)
        return UNKNOWN_FILE;
    *size_bytes = S_ISREG(facts.st_mode) ? (uint64_t)facts.st_size : 0;
    if (S_ISCHR(facts.st_mode) || S_ISBLK(facts.st_mode))
        return DEVICE_FILE;
    return S_ISREG(facts.st_mode) ? REGULAR_FILE : PIPED_FILE;
}

int64_t read_some(int descriptor, void *to, size_t size_bytes)
{
    return read(descriptor, to, capped(size_bytes));
}

int64_t read_some_at(int descriptor, void *to, size_t size_bytes, uint64_t offset_bytes)
{
    return pread(descriptor, to, capped(size_bytes), (off_t)offset_bytes);
}

bool write_all(int descriptor, const void *bytes, size_t size_bytes)
{
    for (size_t done = 0; done < size_bytes;) {
        const ssize_t put = write(descriptor, (const char *)bytes + done, capped(size_bytes - done));
        if (put < 0)
            return false;
        done += (size_t)put;
    }
    return true;
}
