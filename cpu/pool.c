#include "pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "backend/request.h"

enum { SPIN_NANOSECONDS = 50000, STACK_BYTES = 1 << 20 };

/* Each thread starts on its own share of the tasks, which keeps a refilled buffer in its cache, and then helps others.
 */
typedef struct {
    _Alignas(64) _Atomic uint64_t next;
    uint64_t end;
    isorand_pool *pool;
    pthread_t thread;
} share;

struct isorand_pool { // NOLINT(clang-analyzer-optin.performance.Padding): the padding separates cache lines
    pid_t pid;
    isorand_pool *inherited; /* from before a fork, without its threads; another caller may still be reading its pid */
    unsigned workers;
    pthread_mutex_t caller; /* held for a whole job */
    pthread_mutex_t sleep;
    pthread_cond_t wake;
    _Alignas(64) _Atomic uint64_t epoch; /* odd while a job is open */
    _Atomic unsigned sleepers;
    _Atomic bool closing;
    unsigned threads;
    isorand_task *run;
    void *context;
    _Alignas(64) _Atomic unsigned helping;
    share shares[ISORAND_MAX_THREADS]; /* the caller's is the first */
};

static void drain(isorand_pool *pool, unsigned own)
{
    for (unsigned j = 0; j < pool->threads; j++) {
        share *s = &pool->shares[(own + j) % pool->threads];
        for (uint64_t task; s->next < s->end && (task = s->next++) < s->end;)
            pool->run(pool->context, task);
    }
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Waits for the epoch to differ from `seen`. */
static void await_change(isorand_pool *pool, uint64_t seen, bool spin)
{
    for (const int64_t start = nanoseconds(); spin && pool->epoch == seen && nanoseconds() - start < SPIN_NANOSECONDS;)
        ;
    if (pool->epoch != seen)
        return;
    pthread_mutex_lock(&pool->sleep);
    pool->sleepers++;
    while (pool->epoch == seen)
        pthread_cond_wait(&pool->wake, &pool->sleep);
    pool->sleepers--;
    pthread_mutex_unlock(&pool->sleep);
}

static void announce(isorand_pool *pool)
{
    pool->epoch++;
    if (pool->sleepers > 0) {
        pthread_mutex_lock(&pool->sleep);
        pthread_cond_broadcast(&pool->wake);
        pthread_mutex_unlock(&pool->sleep);
    }
}

/* A worker reads the job only while `helping` counts it and the job is still open, so a late one delays nobody. */
static void *work(void *argument)
{
    isorand_pool *pool = ((share *)argument)->pool;
    const unsigned own = (unsigned)((share *)argument - pool->shares);
    for (bool wanted = true;;) {
        const uint64_t epoch = pool->epoch;
        if (pool->closing)
            return NULL;
        if (epoch % 2 == 1) {
            pool->helping++;
            if (pool->epoch == epoch && (wanted = own < pool->threads))
                drain(pool, own);
            pool->helping--;
        }
        await_change(pool, epoch, wanted);
    }
}

/* Workers inherit the caller's float mode, which is the default one here, and take no signals. */
static void hire(isorand_pool *pool, unsigned workers)
{
    sigset_t all, before;
    pthread_attr_t attributes;
    if (pool->workers >= workers || pthread_attr_init(&attributes) != 0)
        return;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (; pool->workers < workers; pool->workers++) {
        share *s = &pool->shares[pool->workers + 1];
        s->pool = pool;
        if (pthread_create(&s->thread, &attributes, work, s) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

/* Returns this process's pool with `caller` held, or NULL. A forked child starts a pool of its own. */
static isorand_pool *claim(isorand_pool *_Atomic *slot)
{
    isorand_pool *pool = *slot;
    if (!pool || pool->pid != getpid()) {
        isorand_pool *fresh = aligned_alloc(_Alignof(isorand_pool), sizeof *fresh);
        if (!fresh)
            return NULL;
        *fresh = (isorand_pool){.pid = getpid(),
                                .inherited = pool,
                                .caller = PTHREAD_MUTEX_INITIALIZER,
                                .sleep = PTHREAD_MUTEX_INITIALIZER,
                                .wake = PTHREAD_COND_INITIALIZER};
        if (atomic_compare_exchange_strong(slot, &pool, fresh))
            pool = fresh;
        else
            free(fresh);
    }
    return pthread_mutex_trylock(&pool->caller) == 0 ? pool : NULL;
}

void isorand_pool_run(isorand_pool *_Atomic *slot, unsigned threads, uint64_t tasks, isorand_task *run, void *context)
{
    threads = (unsigned)isorand_min(threads, tasks);
    isorand_pool *pool = threads > 1 ? claim(slot) : NULL;
    if (!pool) {
        for (uint64_t task = 0; task < tasks; task++)
            run(context, task);
        return;
    }
    hire(pool, threads - 1);
    pool->threads = threads;
    pool->run = run;
    pool->context = context;
    for (unsigned j = 0; j < threads; j++) {
        atomic_store_explicit(&pool->shares[j].next, tasks * j / threads, memory_order_relaxed);
        pool->shares[j].end = tasks * (j + 1) / threads;
    }
    announce(pool);
    drain(pool, 0);
    pool->epoch++;
    for (const int64_t start = nanoseconds(); pool->helping > 0;)
        if (nanoseconds() - start > SPIN_NANOSECONDS)
            sched_yield();
    pthread_mutex_unlock(&pool->caller);
}

void isorand_pool_destroy(isorand_pool *pool)
{
    if (!pool)
        return;
    isorand_pool_destroy(pool->inherited);
    if (pool->pid == getpid()) {
        pool->closing = true;
        announce(pool);
        for (unsigned j = 1; j <= pool->workers; j++)
            pthread_join(pool->shares[j].thread, NULL);
    }
    free(pool);
}
