/* Threads, and what they wait with. */
#ifndef ISORAND_PLATFORM_THREADS_H
#define ISORAND_PLATFORM_THREADS_H

#include <stdbool.h>

enum { ISORAND_MAX_THREADS = 1024, ISORAND_THREAD_STACK_BYTES = 1 << 20 };

#ifdef _WIN32 /* Each of Windows's own is one pointer, so no other file need see windows.h. */
typedef void *isorand_lock, *isorand_condition, *isorand_once, *isorand_thread_handle;
#define ISORAND_LOCK_INIT 0
#define ISORAND_CONDITION_INIT 0
#define ISORAND_ONCE_INIT 0
#else
#include <pthread.h>
typedef pthread_mutex_t isorand_lock;
typedef pthread_cond_t isorand_condition;
typedef pthread_once_t isorand_once;
typedef pthread_t isorand_thread_handle;
#define ISORAND_LOCK_INIT PTHREAD_MUTEX_INITIALIZER
#define ISORAND_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define ISORAND_ONCE_INIT PTHREAD_ONCE_INIT
#endif

/* A lock is not recursive. Neither it nor a condition needs to be destroyed. */
void isorand_take_lock(isorand_lock *lock);
bool isorand_try_lock(isorand_lock *lock);
void isorand_drop_lock(isorand_lock *lock);
/* Drops the lock while it sleeps. It may wake for no reason. */
void isorand_await(isorand_condition *condition, isorand_lock *lock);
void isorand_wake_all(isorand_condition *condition);
void isorand_run_once(isorand_once *once, void (*run)(void));

/* It must stay where it is from its start until it is joined. */
typedef struct {
    isorand_thread_handle handle;
    void (*run)(void *argument);
    void *argument;
} isorand_thread;

/* The thread runs in the default float mode, and takes no signals. Returns false if none could be had. */
bool isorand_start_thread(isorand_thread *thread, void (*run)(void *argument), void *argument);
void isorand_join_thread(isorand_thread *thread);
void isorand_yield(void);

/* The processors that this thread may run on now; at least 1. */
unsigned isorand_processor_count(void);
/* The processors' worth of time that this process is allowed, rounded up, or ISORAND_MAX_THREADS without a limit. */
unsigned isorand_processor_quota(void);

/* Never 0. A forked child has another, and none of its parent's threads. */
int isorand_process_id(void);
/* Has `run` called in each child that is forked from now on. */
void isorand_on_fork(void (*run)(void));

#endif
