#include "cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "platform/threads.h"

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* A file that cannot be read is empty. */
static void read_text(const char *folder, const char *name, char *text, size_t size_bytes)
{
    char path[PATH_MAX];
    const bool fits = snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path;
    const int file = fits ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t length = file < 0 ? 0 : read(file, text, size_bytes - 1);
    text[length > 0 ? length : 0] = '\0';
    if (file >= 0)
        close(file);
}

/* Version 2 has "quota period" in one file, and version 1 a file for each. No limit is "max" or -1. */
static uint64_t allowance_in(const char *folder, bool is_version_2)
{
    char text[64], *rest;
    read_text(folder, is_version_2 ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text);
    const long long quota = strtoll(text, &rest, 10);
    if (quota > 0 && !is_version_2)
        read_text(folder, "cpu.cfs_period_us", rest = text, sizeof text);
    const long long period = strtoll(rest, NULL, 10);
    return quota > 0 && period > 0 ? (uint64_t)((quota - 1) / period + 1) : ISORAND_MAX_THREADS;
}

/* Every group above this one limits it too. A container may show only its own, at the top. */
static uint64_t allowance_of_group(const char *root, const char *group, bool is_version_2)
{
    char folder[PATH_MAX];
    uint64_t least = ISORAND_MAX_THREADS;
    const int top = snprintf(folder, sizeof folder, "%s%s", root, is_version_2 ? "" : "/cpu");
    snprintf(folder + top, sizeof folder - (size_t)top, "%s/", group);
    for (char *slash; (slash = strrchr(folder + top, '/'));) {
        *slash = '\0';
        least = lesser(least, allowance_in(folder, is_version_2));
    }
    return least;
}

/* A line is "number:controllers:group", and version 2's names no controller. */
unsigned isorand_cgroup_allowance(char *membership, const char *root)
{
    uint64_t least = ISORAND_MAX_THREADS;
    for (char *line; (line = strsep(&membership, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        for (const char *name; line && (name = strsep(&controllers, ","));)
            if (name[0] == '\0' || strcmp(name, "cpu") == 0)
                least = lesser(least, allowance_of_group(root, line, name[0] == '\0'));
    }
    return (unsigned)least;
}

unsigned isorand_processor_quota(void)
{
    static _Atomic unsigned quota;
    if (quota == 0) {
        char membership[8192];
        read_text("/proc/self", "cgroup", membership, sizeof membership);
        quota = isorand_cgroup_allowance(membership, "/sys/fs/cgroup");
    }
    return quota;
}
