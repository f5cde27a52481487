#include "pool.h"

#include <stdatomic.h>

#include "backend/request.h"

enum { SPIN_NANOSECONDS = 50000 };

/* Each thread starts on its own share of the tasks, which keeps a refilled buffer in its cache, and then helps others.
 */
typedef struct {
    _Alignas(64) _Atomic uint64_t next;
    uint64_t end;
    isorand_pool *pool;
    isorand_thread thread;
} share;

struct isorand_pool { // NOLINT(clang-analyzer-optin.performance.Padding): the padding separates cache lines
    int pid;
    isorand_pool *inherited; /* from before a fork, without its threads; another caller may still be reading its pid */
    unsigned workers;
    isorand_lock caller; /* held for a whole job */
    isorand_lock sleep;
    isorand_condition wake;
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

/* Waits for the epoch to differ from `seen`. */
static void await_change(isorand_pool *pool, uint64_t seen, bool spin)
{
    for (const int64_t start = isorand_nanoseconds();
         spin && pool->epoch == seen && isorand_nanoseconds() - start < SPIN_NANOSECONDS;)
        ;
    if (pool->epoch != seen)
        return;
    isorand_take_lock(&pool->sleep);
    pool->sleepers++;
    while (pool->epoch == seen)
        isorand_await(&pool->wake, &pool->sleep);
    pool->sleepers--;
    isorand_drop_lock(&pool->sleep);
}

static void announce(isorand_pool *pool)
{
    pool->epoch++;
    if (pool->sleepers > 0) {
        isorand_take_lock(&pool->sleep);
        isorand_wake_all(&pool->wake);
        isorand_drop_lock(&pool->sleep);
    }
}

/* A worker reads the job only while `helping` counts it and the job is still open, so a late one delays nobody. */
static void work(void *argument)
{
    isorand_pool *pool = ((share *)argument)->pool;
    const unsigned own = (unsigned)((share *)argument - pool->shares);
    for (bool wanted = true;;) {
        const uint64_t epoch = pool->epoch;
        if (pool->closing)
            return;
        if (epoch % 2 == 1) {
            pool->helping++;
            if (pool->epoch == epoch && (wanted = own < pool->threads))
                drain(pool, own);
            pool->helping--;
        }
        await_change(pool, epoch, wanted);
    }
}

static void hire(isorand_pool *pool, unsigned workers)
{
    for (; pool->workers < workers; pool->workers++) {
        share *s = &pool->shares[pool->workers + 1];
        s->pool = pool;
        if (!isorand_start_thread(&s->thread, work, s))
            break;
    }
}

/* Returns this process's pool with `caller` held, or NULL. A forked child starts a pool of its own. */
static isorand_pool *claim(isorand_pool *_Atomic *slot)
{
    isorand_pool *pool = *slot;
    if (!pool || pool->pid != isorand_process_id()) {
        isorand_pool *fresh = isorand_alloc_aligned(sizeof *fresh);
        if (!fresh)
            return NULL;
        *fresh = (isorand_pool){.pid = isorand_process_id(),
                                .inherited = pool,
                                .caller = ISORAND_LOCK_INIT,
                                .sleep = ISORAND_LOCK_INIT,
                                .wake = ISORAND_CONDITION_INIT};
        if (atomic_compare_exchange_strong(slot, &pool, fresh))
            pool = fresh;
        else
            isorand_free_aligned(fresh);
    }
    return isorand_try_lock(&pool->caller) ? pool : NULL;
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
    for (const int64_t start = isorand_nanoseconds(); pool->helping > 0;)
        if (isorand_nanoseconds() - start > SPIN_NANOSECONDS)
            isorand_yield();
    isorand_drop_lock(&pool->caller);
}

void isorand_pool_destroy(isorand_pool *pool)
{
    if (!pool)
        return;
    isorand_pool_destroy(pool->inherited);
    if (pool->pid == isorand_process_id()) {
        pool->closing = true;
        announce(pool);
        for (unsigned j = 1; j <= pool->workers; j++)
            isorand_join_thread(&pool->shares[j].thread);
    }
    isorand_free_aligned(pool);
}
