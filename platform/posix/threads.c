#include "platform/threads.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "platform/float_mode.h"

void isorand_take_lock(isorand_lock *lock)
{
    pthread_mutex_lock(lock);
}

bool isorand_try_lock(isorand_lock *lock)
{
    return pthread_mutex_trylock(lock) == 0;
}

void isorand_drop_lock(isorand_lock *lock)
{
    pthread_mutex_unlock(lock);
}

void isorand_await(isorand_condition *condition, isorand_lock *lock)
{
    pthread_cond_wait(condition, lock);
}

void isorand_wake_all(isorand_condition *condition)
{
    pthread_cond_broadcast(condition);
}

void isorand_run_once(isorand_once *once, void (*run)(void))
{
    pthread_once(once, run);
}

static void *begin(void *started)
{
    const isorand_thread *thread = started;
    isorand_enter_default_mode();
    thread->run(thread->argument);
    return NULL;
}

bool isorand_start_thread(isorand_thread *thread, void (*run)(void *argument), void *argument)
{
    sigset_t all, before;
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    thread->run = run;
    thread->argument = argument;
    pthread_attr_setstacksize(&attributes, ISORAND_THREAD_STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(&thread->handle, &attributes, begin, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started;
}

void isorand_join_thread(isorand_thread *thread)
{
    pthread_join(thread->handle, NULL);
}

void isorand_yield(void)
{
    sched_yield();
}

unsigned isorand_processor_count(void)
{
#ifdef __linux__
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) == 0)
        return (unsigned)CPU_COUNT(&set);
#endif
    const long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count < 1 ? 1 : (unsigned)count;
}

int isorand_process_id(void)
{
    return getpid();
}

void isorand_on_fork(void (*run)(void))
{
    pthread_atfork(NULL, NULL, run);
}
