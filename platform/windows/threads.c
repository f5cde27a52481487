#include "platform/threads.h"

#include <process.h>
#include <windows.h>

#include "platform/float_mode.h"

_Static_assert(sizeof(SRWLOCK) == sizeof(isorand_lock) && sizeof(CONDITION_VARIABLE) == sizeof(isorand_condition) &&
                   sizeof(INIT_ONCE) == sizeof(isorand_once),
               "threads.h stands in for these types");

void isorand_take_lock(isorand_lock *lock)
{
    AcquireSRWLockExclusive((SRWLOCK *)lock);
}

bool isorand_try_lock(isorand_lock *lock)
{
    return TryAcquireSRWLockExclusive((SRWLOCK *)lock);
}

void isorand_drop_lock(isorand_lock *lock)
{
    ReleaseSRWLockExclusive((SRWLOCK *)lock);
}

void isorand_await(isorand_condition *condition, isorand_lock *lock)
{
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)lock, INFINITE, 0);
}

void isorand_wake_all(isorand_condition *condition)
{
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

void isorand_run_once(isorand_once *once, void (*run)(void))
{
    BOOL is_first;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) && is_first) {
        run();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
}

static unsigned __stdcall begin(void *started)
{
    const isorand_thread *thread = started;
    isorand_enter_default_mode();
    thread->run(thread->argument);
    return 0;
}

bool isorand_start_thread(isorand_thread *thread, void (*run)(void *argument), void *argument)
{
    thread->run = run;
    thread->argument = argument;
    thread->handle = (void *)_beginthreadex(NULL, ISORAND_THREAD_STACK_BYTES, begin, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->handle != NULL;
}

void isorand_join_thread(isorand_thread *thread)
{
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

void isorand_yield(void)
{
    SwitchToThread();
}

/* A mask covers one group of at most 64 processors. It is empty if the process spans several. */
unsigned isorand_processor_count(void)
{
    DWORD_PTR own, all;
    if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != 0)
        return (unsigned)__builtin_popcountll(own);
    const DWORD count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return count < 1 ? 1 : count;
}

unsigned isorand_processor_quota(void)
{
    return ISORAND_MAX_THREADS;
}

int isorand_process_id(void)
{
    return (int)GetCurrentProcessId();
}

void isorand_on_fork(void (*run)(void))
{
    (void)run; /* Windows does not fork */
}
