#include "output.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static FILE *file;
static const char *name;
static char final_path[PATH_MAX], draft_path[PATH_MAX + 32];
static volatile sig_atomic_t has_draft;

static _Noreturn void cannot_write(void)
{
    die(EXIT_USAGE, "cannot write %s: %s", name, strerror(errno));
}

static void discard_draft(void)
{
    if (has_draft)
        unlink(draft_path);
}

static void discard_and_stop(int signal_number)
{
    discard_draft();
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

/* Follows symbolic links, so that the file is replaced and not the link, even if the file is not there yet. */
static void resolve(const char *path)
{
    char target[PATH_MAX];
    size_t folder = 0;
    for (int links = 0; links < 40; links++, path = target) {
        if (snprintf(final_path + folder, sizeof final_path - folder, "%s", path) >=
            (int)(sizeof final_path - folder)) {
            errno = ENAMETOOLONG;
            cannot_write();
        }
        const ssize_t length = readlink(final_path, target, sizeof target - 1);
        if (length < 0)
            return;
        target[length] = '\0';
        folder = target[0] == '/' ? 0 : (size_t)(basename(final_path) - final_path);
    }
}

static FILE *open_draft(const char *path, mode_t mode, uint64_t least_bytes)
{
    static const int stops[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    resolve(path);
    snprintf(draft_path, sizeof draft_path, "%.*s.isorand-XXXXXX", (int)(basename(final_path) - final_path),
             final_path);
    at_quick_exit(discard_draft);
    for (size_t j = 0; j < LENGTH(stops); j++)
        if (signal(stops[j], discard_and_stop) == SIG_IGN)
            signal(stops[j], SIG_IGN);
    const int descriptor = mkstemp(draft_path);
    if (descriptor < 0)
        cannot_write();
    has_draft = 1;
    fchmod(descriptor, mode); /* not every file system has modes */
    struct statvfs disk;
    if (fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0 && least_bytes / disk.f_frsize > disk.f_bfree)
        die(EXIT_USAGE, "cannot write %s: it needs at least %" PRIu64 " bytes, and its disk has %" PRIu64 " free", name,
            least_bytes, (uint64_t)disk.f_bfree * disk.f_frsize);
    return fdopen(descriptor, "wb");
}

FILE *open_output(const char *path, uint64_t least_bytes)
{
    const bool standard = !path || strcmp(path, "-") == 0;
    name = standard ? "to standard output" : path;
    if (standard)
        return file = stdout;
    if (!*path)
        die(EXIT_USAGE, "the output's name is empty; give a file, or - for standard output");
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        cannot_write();
    const mode_t mask = umask(0);
    umask(mask);
    /* A device, a pipe or a descriptor that is already open cannot be replaced; appending loses nothing. */
    const bool descriptor =
        strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0;
    file = descriptor || (exists && !S_ISREG(old.st_mode))
               ? fopen(path, "ab")
               : open_draft(path, exists ? old.st_mode & 0777 : 0666 & ~mask, least_bytes);
    if (!file)
        cannot_write();
    return file;
}

void write_output(const void *bytes, size_t size_bytes)
{
    if (fwrite(bytes, 1, size_bytes, file) != size_bytes)
        cannot_write();
}

void finish_output(void)
{
    if (fflush(file) != 0 || ferror(file) || (file != stdout && fclose(file) != 0) ||
        (has_draft && rename(draft_path, final_path) != 0))
        cannot_write();
    has_draft = 0;
}
