/* STAND_IN_FAULT plants a fault in every fill but those of the known-answer check: "flip", "overrun" or "skip".
 * "dishonest" flips a bit in that check too. */
#include "grid.h"

#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "controls.h"

#include "backend/resample.h"
#include "backend/sort.h"

dim threadIdx, blockIdx, blockDim, gridDim;

namespace
{
struct fiber {
    ucontext_t context;
    bool done;
};

constexpr size_t stack_bytes = 1 << 17;
ucontext_t scheduler;
fiber fibers[max_group];
const kernel *running;
enum { FILL, SORT, RESAMPLE } family;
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
    else if (family == RESAMPLE)
        call<isorand_resample_job>(pointer(1), pointer(2), pointer(3), pointer(4));
    else
        call<isorand_job>(pointer(1), pointer(2));
    fibers[threadIdx.x].done = true;
}

/* Odd groups run their threads backwards, so that a missing barrier shows in one order or the other. */
void run_group_as_fibers()
{
    static std::vector<char> stacks(max_group * stack_bytes);
    for (uint32_t t = 0; t < blockDim.x; t++) {
        getcontext(&fibers[t].context);
        fibers[t].context.uc_stack = {&stacks[t * stack_bytes], 0, stack_bytes};
        fibers[t].context.uc_link = &scheduler;
        fibers[t].done = false;
        makecontext(&fibers[t].context, run_thread, 0);
    }
    for (uint32_t finished = 0; finished < blockDim.x;) {
        for (uint32_t t = 0; t < blockDim.x; t++) {
            threadIdx.x = blockIdx.x % 2 ? blockDim.x - 1 - t : t;
            swapcontext(&scheduler, &fibers[threadIdx.x].context);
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
    const bool has_barriers = family == SORT && running->name.find("scatter") == std::string::npos;
    const uint32_t groups_x = test_driver.first_group_only ? 1 : gridDim.x;
    uint64_t launch_steps = 0;
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++) {
        for (blockIdx.x = 0; blockIdx.x < groups_x; blockIdx.x++) {
            std::fill_n(steps, blockDim.x, 0);
            if (has_barriers)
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
    swapcontext(&fibers[threadIdx.x].context, &scheduler);
}

/* In the metered build, the compiler calls this from every basic block of the kernels. */
extern "C" __attribute__((visibility("hidden"))) void __sanitizer_cov_trace_pc()
{
    steps[threadIdx.x % max_group]++;
}

void run_launch(const kernel &launched, dim groups, uint32_t group_size, void **parameters)
{
    const char *fault = std::getenv("STAND_IN_FAULT");
    running = &launched;
    family = starts_with(launched.name, "sort_") ? SORT : starts_with(launched.name, "run_resample_") ? RESAMPLE : FILL;
    arguments = parameters;
    gridDim = groups;
    blockDim = {group_size, 1};
    if (fault && (++launches > 2 || fault == std::string("dishonest")))
        run_with_fault(fault);
    else
        run_grid();
}
