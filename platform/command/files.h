/* The command's standard streams, and the files that it reads. Paths are UTF-8, and bytes pass unchanged.
 * A call that fails gives -1 or false, and sets errno. */
#ifndef ISORAND_PLATFORM_COMMAND_FILES_H
#define ISORAND_PLATFORM_COMMAND_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Comes before any input or output. */
void prepare_process(void);
/* Discards any draft, and ends at once: the system takes back what is still held. */
_Noreturn void end_process(int exit_status);
bool is_terminal(FILE *stream);

typedef enum { UNKNOWN_FILE, REGULAR_FILE, PIPED_FILE, DEVICE_FILE } file_kind;

/* Asks without opening, which a pipe would make wait. */
bool is_regular_file(const char *path);
/* Gives a descriptor. A NULL path is standard input. */
int open_to_read(const char *path);
/* An empty file to write and read, which goes when it is closed. */
int open_scratch_file(void);
void close_file(int descriptor);
/* UNKNOWN_FILE is a failure. The size is 0 unless the file is regular. */
file_kind kind_of_file(int descriptor, uint64_t *size_bytes);
/* Each gives the number of bytes, which is 0 only at the end. A file is read with one of the two, not both. */
int64_t read_some(int descriptor, void *to, size_t size_bytes);
int64_t read_some_at(int descriptor, void *to, size_t size_bytes, uint64_t offset_bytes);
bool write_all(int descriptor, const void *bytes, size_t size_bytes);

#endif
