#include "output.h"

#include <errno.h>
#include <string.h>

#include "platform/command/draft.h"

static FILE *file;
static const char *name;

static _Noreturn void cannot_write(void)
{
    die(EXIT_USAGE, "cannot write %s: %s", name, strerror(errno));
}

void protect_other_kinds(const char *path, const char *kind, bool (*is_of_kind)(const char *start, size_t size_bytes))
{
    static char start[(1 << 16) + 1];
    if (!path || strcmp(path, "-") == 0 || !would_replace_data(path))
        return;
    name = path;
    const int descriptor = open_to_read(path);
    const int64_t size_bytes = descriptor < 0 ? -1 : read_some(descriptor, start, sizeof start - 1);
    if (size_bytes < 0)
        cannot_write();
    close_file(descriptor);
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
    uint64_t free_bytes;
    if (!(file = open_draft(path, &free_bytes)))
        cannot_write();
    if (least_bytes > free_bytes)
        die(EXIT_USAGE, "cannot write %s: it needs at least %" PRIu64 " bytes, and its disk has %" PRIu64 " free", name,
            least_bytes, free_bytes);
    return file;
}

void write_output(const void *bytes, size_t size_bytes)
{
    if (fwrite(bytes, 1, size_bytes, file) != size_bytes)
        cannot_write();
}

void finish_output(void)
{
    if (fflush(file) != 0 || ferror(file) || (file != stdout && !finish_draft(file)))
        cannot_write();
}
