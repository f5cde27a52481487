#include "platform/command/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static char final_path[PATH_MAX], draft_path[PATH_MAX + 32];
static bool is_draft;
static volatile sig_atomic_t has_draft;
/* Where the file system allows, the draft has no name until it is complete, so that even SIGKILL leaves nothing. */
static int unnamed = -1;
static char unnamed_path[32];

void discard_draft(void)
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

static int folder_length(void)
{
    const char *slash = strrchr(final_path, '/');
    return slash ? (int)(slash + 1 - final_path) : 0;
}

/* Follows symbolic links, so that the file is replaced and not the link, even if the file is not there yet. */
static bool resolve(const char *path)
{
    char target[PATH_MAX];
    size_t folder = 0;
    for (int links = 0; links < 40; links++, path = target) {
        if (snprintf(final_path + folder, sizeof final_path - folder, "%s", path) >=
            (int)(sizeof final_path - folder)) {
            errno = ENAMETOOLONG;
            return false;
        }
        const ssize_t length = readlink(final_path, target, sizeof target - 1);
        if (length < 0)
            break;
        target[length] = '\0';
        folder = target[0] == '/' ? 0 : (size_t)folder_length();
    }
    return true;
}

/* A descriptor that cannot be taken for a standard stream that was closed, whose text would then land in the file. */
static int copy_of(int descriptor)
{
    return descriptor < 0 ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int moved(int descriptor)
{
    const int copy = copy_of(descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return copy;
}

/* Returns -1 if the file system has no such files, or there is no /proc through which to name one. */
static int open_unnamed(void)
{
#ifdef O_TMPFILE
    snprintf(draft_path, sizeof draft_path, "%.*s.", folder_length(), final_path);
    unnamed = moved(open(draft_path, O_TMPFILE | O_WRONLY, 0600));
#endif
    if (unnamed < 0)
        return -1;
    snprintf(unnamed_path, sizeof unnamed_path, "/proc/self/fd/%d", unnamed);
    /* A copy, because the stream is closed, and that is checked, before the file gets a name. */
    const int copy = access(unnamed_path, F_OK) == 0 ? copy_of(unnamed) : -1;
    if (copy >= 0)
        return copy;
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
    for (size_t j = 0; j < sizeof stops / sizeof *stops; j++)
        if (signal(stops[j], discard_and_stop) == SIG_IGN)
            signal(stops[j], SIG_IGN);
}

static int open_beside(const char *path, mode_t mode, uint64_t *free_bytes)
{
    if (!resolve(path))
        return -1;
    is_draft = true;
    discard_at_any_end();
    int descriptor = open_unnamed();
    if (descriptor < 0 && (descriptor = open_named()) < 0)
        return -1;
    fchmod(descriptor, mode); /* not every file system has modes */
    struct statvfs disk;
    if (fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0)
        *free_bytes = (uint64_t)disk.f_bfree * disk.f_frsize;
    return descriptor;
}

static bool names_a_descriptor(const char *path)
{
    return strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0;
}

bool would_replace_data(const char *path)
{
    struct stat old;
    return !names_a_descriptor(path) && stat(path, &old) == 0 && S_ISREG(old.st_mode) && old.st_size > 0;
}

FILE *open_draft(const char *path, uint64_t *free_bytes)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return NULL;
    const mode_t mask = umask(0);
    umask(mask);
    *free_bytes = UINT64_MAX;
    const int descriptor = names_a_descriptor(path) || (exists && !S_ISREG(old.st_mode))
                               ? moved(open(path, O_WRONLY | O_APPEND))
                               : open_beside(path, exists ? old.st_mode & 0777 : 0666 & ~mask, free_bytes);
    return descriptor < 0 ? NULL : fdopen(descriptor, "wb");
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

bool finish_draft(FILE *stream)
{
    /* Without the fsync, a power cut could leave an empty file in place of the old one. */
    if ((is_draft && fsync(fileno(stream)) != 0 && errno != EINVAL) || fclose(stream) != 0)
        return false;
    const sigset_t before = hold_signals();
    if (!put_in_place())
        return false;
    has_draft = 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (unnamed >= 0)
        close(unnamed);
    unnamed = -1;
    if (is_draft)
        sync_folder();
    is_draft = false;
    return true;
}
