/* The library's calls for memory, threads and drivers, which the linker's --wrap sends here. */
#ifndef ISORAND_TESTS_FAULTS_WRAP_H
#define ISORAND_TESTS_FAULTS_WRAP_H

#include "../stand_in/controls.h"

/* Asked before each, on any thread. Any fault makes the call fail. */
extern fault (*_Atomic on_host_call)(const char *name);
/* Blocks not freed and threads not joined. */
extern _Atomic long host_held;

#endif
