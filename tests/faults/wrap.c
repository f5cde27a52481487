#include "wrap.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

fault (*_Atomic on_host_call)(const char *name);
_Atomic long host_held;

#define REAL(name) extern __typeof__(name) __real_##name
REAL(malloc);
REAL(calloc);
REAL(realloc);
REAL(aligned_alloc);
REAL(posix_memalign);
REAL(free);
REAL(pthread_attr_init);
REAL(pthread_create);
REAL(pthread_join);
REAL(dlopen);

static bool fails(const char *name)
{
    fault (*const ask)(const char *) = on_host_call;
    return ask && ask(name) != NO_FAULT;
}

static void *held(void *block)
{
    host_held += block != NULL;
    return block;
}

static int held_unless(int error)
{
    host_held += error == 0;
    return error;
}

void *__wrap_malloc(size_t size)
{
    return fails("malloc") ? NULL : held(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails("calloc") ? NULL : held(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size)
{
    return fails("realloc") ? NULL : block ? __real_realloc(block, size) : held(__real_malloc(size));
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return fails("aligned_alloc") ? NULL : held(__real_aligned_alloc(alignment, size));
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t size)
{
    return fails("posix_memalign") ? ENOMEM : held_unless(__real_posix_memalign(block, alignment, size));
}

void __wrap_free(void *block)
{
    host_held -= block != NULL;
    __real_free(block);
}

int __wrap_pthread_attr_init(pthread_attr_t *attributes)
{
    return fails("pthread_attr_init") ? ENOMEM : __real_pthread_attr_init(attributes);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument)
{
    return fails("pthread_create") ? EAGAIN : held_unless(__real_pthread_create(thread, attributes, run, argument));
}

int __wrap_pthread_join(pthread_t thread, void **result)
{
    host_held--;
    return __real_pthread_join(thread, result);
}

/* A real failure, so that dlerror has something to say. */
void *__wrap_dlopen(const char *file, int flags)
{
    return __real_dlopen(fails("dlopen") ? "/dev/null/out of memory" : file, flags);
}
