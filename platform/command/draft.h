/* A file that appears under its name only when it is complete; until then any old one stays. One at a time.
 * A call that fails gives NULL or false, and sets errno. */
#ifndef ISORAND_PLATFORM_COMMAND_DRAFT_H
#define ISORAND_PLATFORM_COMMAND_DRAFT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Whether a draft would replace a file there that is not empty. */
bool would_replace_data(const char *path);
/* A device, a pipe or a descriptor that is already open cannot be replaced, so it is appended to. `free_bytes` is the
 * room on the disk, or UINT64_MAX if that is not known. */
FILE *open_draft(const char *path, uint64_t *free_bytes);
/* Closes the stream, which has been flushed, and gives the file its name. */
bool finish_draft(FILE *stream);
/* For end_process. Any other end that a process can see discards the draft by itself. */
void discard_draft(void);

#endif
