/* A library to preload into the command. DISK_LACKS_TMPFILE imitates a file system without O_TMPFILE, such as NFS.
 * DISK_FULL_AT names a call that finds the disk full, as NFS may only at fclose; DISK_KILL_AT one at which the
 * process gets SIGKILL, or the signal whose number is DISK_SIGNAL. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool is_named_by(const char *variable, const char *call)
{
    const char *value = getenv(variable);
    return value && strcmp(value, call) == 0;
}

static bool fails(const char *call)
{
    const char *number = getenv("DISK_SIGNAL");
    if (is_named_by("DISK_KILL_AT", call))
        raise(number ? (int)strtol(number, NULL, 10) : SIGKILL);
    if (!is_named_by("DISK_FULL_AT", call))
        return false;
    errno = ENOSPC;
    return true;
}

int open(const char *path, int flags, ...)
{
    const bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = unnamed || flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    if (unnamed && getenv("DISK_LACKS_TMPFILE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    return fails("open") ? -1 : NEXT(open)(path, flags, mode);
}

int mkstemp(char *pattern)
{
    return fails("open") ? -1 : NEXT(mkstemp)(pattern);
}

/* A signal comes when half of a long write is in the file. */
size_t fwrite(const void *items, size_t size, size_t count, FILE *file)
{
    const size_t half = size * count > BUFSIZ ? NEXT(fwrite)(items, size, count / 2, file) : 0;
    if (half > 0 && fails("fwrite"))
        return half;
    return half + NEXT(fwrite)((const char *)items + half * size, size, count - half, file);
}

int fclose(FILE *file)
{
    return fails("fclose") ? EOF : NEXT(fclose)(file);
}

int fsync(int descriptor)
{
    return fails("fsync") ? -1 : NEXT(fsync)(descriptor);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    return fails("linkat") ? -1 : NEXT(linkat)(from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to)
{
    return fails("rename") ? -1 : NEXT(rename)(from, to);
}
