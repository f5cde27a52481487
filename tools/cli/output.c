#include "output.h"

#include <errno.h>
#include <fcntl.h>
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
static bool is_draft;
static volatile sig_atomic_t has_draft;
/* Where the file system allows, the draft has no name until it is complete, so that even SIGKILL leaves nothing. */
static int unnamed = -1;
static char unnamed_path[32];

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

/* A descriptor that cannot be taken for a standard stream that was closed, whose text would then land in the file. */
static int copy_of(int descriptor)
{
    const int copy = descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0)
        cannot_write();
    return copy;
}

static int moved(int descriptor)
{
    const int copy = copy_of(descriptor);
    close(descriptor);
    return copy;
}

static int folder_length(void)
{
    return (int)(basename(final_path) - final_path);
}

/* Returns -1 if the file system has no such files, or there is no /proc through which to name one. */
static int open_unnamed(void)
{
    snprintf(draft_path, sizeof draft_path, "%.*s.", folder_length(), final_path);
    const int descriptor = open(draft_path, O_TMPFILE | O_WRONLY, 0600);
    if (descriptor < 0)
        return -1;
    unnamed = moved(descriptor);
    snprintf(unnamed_path, sizeof unnamed_path, "/proc/self/fd/%d", unnamed);
    if (access(unnamed_path, F_OK) == 0)
        return copy_of(unnamed); /* the stream is closed, and that is checked, before the file gets a name */
    close(unnamed);
    return unnamed = -1;
}

/* Between a draft getting a name and `has_draft` saying so, or the name going again, no signal may end the process. */
static sigset_t hold_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    return before;
}

static int open_named(void)
{
    snprintf(draft_path, sizeof draft_path, "%.*s.isorand-XXXXXX", folder_length(), final_path);
    const sigset_t before = hold_signals();
    const int descriptor = mkstemp(draft_path);
    has_draft = descriptor >= 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return moved(descriptor);
}

static void discard_at_any_end(void)
{
    static const int stops[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGABRT};
    atexit(discard_draft);
    at_quick_exit(discard_draft);
    for (size_t j = 0; j < LENGTH(stops); j++)
        if (signal(stops[j], discard_and_stop) == SIG_IGN)
            signal(stops[j], SIG_IGN);
}

static int open_draft(const char *path, mode_t mode, uint64_t least_bytes)
{
    resolve(path);
    is_draft = true;
    discard_at_any_end();
    int descriptor = open_unnamed();
    if (descriptor < 0)
        descriptor = open_named();
    fchmod(descriptor, mode); /* not every file system has modes */
    struct statvfs disk;
    if (fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0 && least_bytes / disk.f_frsize > disk.f_bfree)
        die(EXIT_USAGE, "cannot write %s: it needs at least %" PRIu64 " bytes, and its disk has %" PRIu64 " free", name,
            least_bytes, (uint64_t)disk.f_bfree * disk.f_frsize);
    return descriptor;
}

static bool link_as(const char *path)
{
    return linkat(AT_FDCWD, unnamed_path, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

/* A link cannot replace a file, so the draft then takes a name of its own for the moment before the rename. */
static bool put_in_place(void)
{
    if (unnamed >= 0 && link_as(final_path))
        return true;
    for (unsigned attempt = 0; unnamed >= 0 && !has_draft; attempt++) {
        if (errno != EEXIST)
            return false;
        snprintf(draft_path, sizeof draft_path, "%.*s.isorand-%d-%u", folder_length(), final_path, getpid(), attempt);
        has_draft = link_as(draft_path);
    }
    return !has_draft || rename(draft_path, final_path) == 0;
}

static bool names_a_descriptor(const char *path)
{
    return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0;
}

void protect_other_kinds(const char *path, const char *kind, bool (*is_of_kind)(const char *start, size_t size_bytes))
{
    static char start[(1 << 16) + 1];
    struct stat old;
    if (!path || strcmp(path, "-") == 0 || names_a_descriptor(path) || stat(path, &old) != 0 || !S_ISREG(old.st_mode) ||
        old.st_size == 0)
        return;
    name = path;
    const int descriptor = open(path, O_RDONLY);
    const ssize_t size_bytes = descriptor < 0 ? -1 : read(descriptor, start, sizeof start - 1);
    if (size_bytes < 0)
        cannot_write();
    close(descriptor);
    start[size_bytes] = '\0';
    if (!is_of_kind(start, (size_t)size_bytes))
        die(EXIT_USAGE,
            "%s is there already and is not %s, so it was left as it is; choose another name, or delete it first", path,
            kind);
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
    file = fdopen(names_a_descriptor(path) || (exists && !S_ISREG(old.st_mode))
                      ? moved(open(path, O_WRONLY | O_APPEND))
                      : open_draft(path, exists ? old.st_mode & 0777 : 0666 & ~mask, least_bytes),
                  "wb");
    if (!file)
        cannot_write();
    return file;
}

void write_output(const void *bytes, size_t size_bytes)
{
    if (fwrite(bytes, 1, size_bytes, file) != size_bytes)
        cannot_write();
}

/* So that the new name lasts too. The file is whole under one name or the other even if this fails. */
static void sync_folder(void)
{
    snprintf(draft_path, sizeof draft_path, "%.*s.", folder_length(), final_path);
    const int folder = open(draft_path, O_RDONLY | O_DIRECTORY);
    if (folder >= 0) {
        fsync(folder);
        close(folder);
    }
}

void finish_output(void)
{
    if (fflush(file) != 0 || ferror(file))
        cannot_write();
    /* Without this, a power cut could leave an empty file in place of the old one. */
    if (is_draft && fsync(fileno(file)) != 0 && errno != EINVAL)
        cannot_write();
    if (file != stdout && fclose(file) != 0)
        cannot_write();
    const sigset_t before = hold_signals();
    if (!put_in_place())
        cannot_write();
    has_draft = 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (unnamed >= 0)
        close(unnamed);
    unnamed = -1;
    if (is_draft)
        sync_folder();
    is_draft = false;
}
