/* Another program, whose standard input and output are pipes and whose standard error is ours. No shell is involved. */
#ifndef ISORAND_PLATFORM_COMMAND_CHILD_H
#define ISORAND_PLATFORM_COMMAND_CHILD_H

#include <stdbool.h>
#include <stdint.h>

#ifdef _WIN32
#define USUAL_PYTHON "python"
#else
#define USUAL_PYTHON "python3"
#endif

typedef struct {
    int input, output; /* descriptors for write_all and read_some; a write fails, and no more, if it has gone */
    intptr_t process;
} child;

/* `arguments` ends with NULL. The first is the program, which is sought on the PATH unless it names a folder.
 * A failure gives false, and sets errno. */
bool start_child(child *c, const char *const *arguments);
/* Closes the pipes, waits, and says whether it succeeded. */
bool finish_child(child *c);

#endif
