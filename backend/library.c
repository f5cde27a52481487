#include "driver.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

/* The library stays loaded: drivers leave threads and exit handlers behind. */
static void load(isorand_library *library)
{
    void *handle = isorand_open_shared(library->file, library->problem, sizeof library->problem);
    if (!handle)
        return;
    for (size_t j = 0; library->symbols[j]; j++) {
        void *entry = isorand_find_symbol(handle, library->symbols[j]);
        if (!entry) {
            snprintf(library->problem, sizeof library->problem, "%s is too old: it lacks %s", library->file,
                     library->symbols[j]);
            isorand_close_shared(handle);
            return;
        }
        memcpy((char *)library->entries + j * sizeof entry, &entry, sizeof entry);
    }
    library->problem[0] = '\0';
    library->loaded = true;
}

isorand_status isorand_load_library(isorand_library *library)
{
    const int pid = isorand_process_id();
    int user = 0;
    if (!atomic_compare_exchange_strong(&library->user_pid, &user, pid) && user != pid)
        return library->problem[0] ? fail(ISORAND_ENODEV, "%s", library->problem)
                                   : fail(ISORAND_ENODEV,
                                          "%s was loaded before this process forked, and does not survive that; start "
                                          "workers with exec or spawn",
                                          library->file);
    isorand_take_lock(&library->lock);
    if (!library->loaded)
        load(library);
    const isorand_status status = library->loaded ? ISORAND_OK : fail(ISORAND_ENODEV, "%s", library->problem);
    isorand_drop_lock(&library->lock);
    return status;
}
