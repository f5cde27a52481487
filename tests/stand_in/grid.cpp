/* STAND_IN_FAULT plants a fault in every fill but those of the known-answer check: "flip", "overrun" or "skip".
 * "dishonest" flips a bit in that check too. */
#include "grid.h"

#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "controls.h"

#include "backend/sort.h"
#include "backend/study_job.h"

dim threadIdx, blockIdx, blockDim, gridDim;
uint4 *launch_memory;

namespace
{
struct fiber {
    void *resume[5]; /* for __builtin_setjmp; swapcontext would make a system call at every barrier */
    bool started, done;
};

constexpr size_t stack_bytes = 1 << 17;
fiber scheduler, fibers[max_group];
size_t launch_memory_bytes;
const kernel *running;
enum { FILL, SORT, STUDY } family;
void **arguments;
int launches;
uint64_t steps[max_group]; /* of the running group's threads */

bool starts_with(const std::string &text, const char *prefix)
{
    return text.rfind(prefix, 0) == 0;
}

template <class Parameters, class... Pointers> void call(Pointers... pointers)
{
    reinterpret_cast<void (*)(Parameters, Pointers...)>(running->entry)(*static_cast<Parameters *>(arguments[0]),
                                                                        pointers...);
}

void *pointer(int argument)
{
    return *static_cast<void **>(arguments[argument]);
}

void run_thread()
{
    if (family == SORT)
        call<isorand_sort_job>(pointer(1), pointer(2), pointer(3), pointer(4));
    else if (family == STUDY)
        call<isorand_study_job>(pointer(1), pointer(2), pointer(3), pointer(4));
    else
        call<isorand_job>(pointer(1), pointer(2));
}

#define SWITCHES_STACKS __attribute__((noinline, no_sanitize("address", "thread")))

SWITCHES_STACKS void resume(fiber *next)
{
    __builtin_longjmp(next->resume, 1);
}

void live_as_fiber()
{
    for (;;) {
        run_thread();
        fibers[threadIdx.x].done = true;
        yield_at_barrier();
    }
}

SWITCHES_STACKS void start_fiber()
{
    static std::vector<char> stacks(max_group * stack_bytes);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {&stacks[threadIdx.x * stack_bytes], 0, stack_bytes};
    makecontext(&context, live_as_fiber, 0);
    setcontext(&context);
}

SWITCHES_STACKS void pass_turn(fiber *from, fiber *to)
{
    from->started = true;
    if (__builtin_setjmp(from->resume) != 0)
        return;
    if (to->started)
        resume(to);
    else
        start_fiber();
}

/* Odd groups run their threads backwards, so that a missing barrier shows in one order or the other. */
void run_group_as_fibers()
{
    std::fill_n(reinterpret_cast<unsigned char *>(launch_memory), launch_memory_bytes, 0xcd);
    for (uint32_t t = 0; t < blockDim.x; t++)
        fibers[t].done = false;
    for (uint32_t finished = 0; finished < blockDim.x;) {
        for (uint32_t t = 0; t < blockDim.x; t++) {
            threadIdx.x = blockIdx.x % 2 ? blockDim.x - 1 - t : t;
            pass_turn(&scheduler, &fibers[threadIdx.x]);
            finished += fibers[threadIdx.x].done;
        }
        if (finished != 0 && finished != blockDim.x) {
            std::fprintf(stderr, "stand-in: only some threads of %s reached a barrier\n", running->name.c_str());
            std::abort();
        }
    }
}

void run_grid()
{
    const uint32_t groups_x = test_driver.first_group_only ? 1 : gridDim.x;
    uint64_t launch_steps = 0;
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++) {
        for (blockIdx.x = 0; blockIdx.x < groups_x; blockIdx.x++) {
            std::fill_n(steps, blockDim.x, 0);
            if (family != FILL)
                run_group_as_fibers();
            else
                for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++)
                    run_thread();
            for (uint32_t t = 0; t < blockDim.x; t++) {
                launch_steps += steps[t];
                test_driver.most_item_steps = std::max(test_driver.most_item_steps, steps[t]);
            }
        }
    }
    test_driver.most_launch_steps = std::max(test_driver.most_launch_steps, launch_steps);
}

/* The faults suit 4-byte elements. */
void run_with_fault(const std::string &fault)
{
    const auto *job = static_cast<isorand_job *>(arguments[0]);
    auto *out = reinterpret_cast<uint32_t *>(static_cast<char *>(pointer(2)) + job->out_offset_bytes);
    if (fault != "skip")
        run_grid();
    if (fault == "flip" || fault == "dishonest")
        out[job->count / 2] ^= 1u << 7;
    if (fault == "overrun")
        out[job->count] = 0;
}

} // namespace

void yield_at_barrier()
{
    pass_turn(&fibers[threadIdx.x], &scheduler);
}

/* In the metered build, the compiler calls this from every basic block of the kernels. */
extern "C" __attribute__((visibility("hidden"))) void __sanitizer_cov_trace_pc()
{
    steps[threadIdx.x % max_group]++;
}

void run_launch(const kernel &launched, dim groups, uint32_t group_size, size_t shared_bytes, void **parameters)
{
    const char *fault = std::getenv("STAND_IN_FAULT");
    running = &launched;
    family = starts_with(launched.name, "sort_") ? SORT : starts_with(launched.name, "study_") ? STUDY : FILL;
    arguments = parameters;
    /* Exactly as much as was asked for, so that ASan sees an overrun. */
    std::vector<uint4> memory((shared_bytes + sizeof(uint4) - 1) / sizeof(uint4));
    launch_memory = memory.data();
    launch_memory_bytes = shared_bytes;
    gridDim = groups;
    blockDim = {group_size, 1};
    if (fault && starts_with(launched.name, "fill_") && (++launches > 2 || fault == std::string("dishonest")))
        run_with_fault(fault);
    else
        run_grid();
}
