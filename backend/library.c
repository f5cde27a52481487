#include "driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The library stays loaded: drivers leave threads and exit handlers behind. */
static void load(isorand_library *library)
{
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        snprintf(library->problem, sizeof library->problem, "%s", dlerror());
        return;
    }
    for (size_t j = 0; library->symbols[j]; j++) {
        void *entry = dlsym(handle, library->symbols[j]);
        if (!entry) {
            snprintf(library->problem, sizeof library->problem, "%s is too old: it lacks %s", library->file,
                     library->symbols[j]);
            return;
        }
        memcpy((char *)library->entries + j * sizeof entry, &entry, sizeof entry);
    }
}

isorand_status isorand_load_library(isorand_library *library)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (library->loader_pid == 0) {
        library->loader_pid = getpid();
        load(library);
    }
    pthread_mutex_unlock(&lock);
    if (library->problem[0])
        return fail(ISORAND_ENODEV, "%s", library->problem);
    if (library->loader_pid != getpid())
        return fail(
            ISORAND_ENODEV,
            "%s was loaded before this process forked, and does not survive that; start workers with exec or spawn",
            library->file);
    return ISORAND_OK;
}
