/* The host's side of the GPU argsort: scratch memory, passes and launches. kernels/argsort.h has the device's. */
#include "gpu.h"
#include "sort.h"

enum { STEP_DIRECT, STEP_CLEAR, STEP_SCATTER, STEP_OFFSETS, STEP_BUCKETS };
enum { LAYOUT_ANY = -1 };

enum {
    BEFORE_SORT_KERNELS = KERNEL_COUNT - 1,
#define SORT(name, step, layout) INDEX_##name,
#include "sorts.def"
    ALL_KERNELS
};
_Static_assert((int)ALL_KERNELS + 4 <= (int)ISORAND_GPU_KERNELS,
               "gpu_resample.c takes the last four places in a cache");

static const struct {
    int step, layout;
    isorand_gpu_kernel kernel;
} kernels[] = {
#define SORT(name, step, layout)                                                                                       \
    {STEP_##step, LAYOUT_##layout, {#name, "SORT_" #step "(" #name "," #layout ")", INDEX_##name}},
#include "sorts.def"
};

enum {
    MAX_DIRECT_BUCKETS = 16, /* past this, making every key once per bucket costs more than scattering */
    SORT_WEIGHT = 4,         /* sorting an element takes about as long as filling this many */
    BUCKET_BYTES = ISORAND_GPU_BUCKET * sizeof(uint64_t),
    MAX_BATCH = 65535 /* replicates: the limit of a grid's second dimension */
};

enum { OUT, SOURCE, ITEMS, TALLIES };

typedef struct {
    isorand_gpu *gpu;
    int layout;
    uint64_t launch_buckets; /* the most work-groups in one launch */
    isorand_sort_job sort;
    isorand_launch launch;
} sorter;

/* Launches `tasks` of a step, in pieces of `most`. A task is a work-group or else a work-item. */
static isorand_status run_step(sorter *s, int step, uint64_t tasks, uint64_t most, bool task_is_group)
{
    size_t k = 0;
    while (kernels[k].step != step || (kernels[k].layout != s->layout && kernels[k].layout != LAYOUT_ANY))
        k++;
    s->launch.kernel = &kernels[k].kernel;
    TRY(isorand_gpu_prepare(s->gpu, &s->launch));
    for (uint64_t first = 0; first < tasks; first += most) {
        s->sort.first_task = (uint32_t)first;
        s->sort.tasks = (uint32_t)isorand_min(tasks - first, most);
        s->launch.groups_x = (uint32_t)isorand_div_up(s->sort.tasks, task_is_group ? 1 : s->launch.group_size);
        TRY(s->gpu->driver->launch(s->gpu->context, &s->launch));
    }
    return ISORAND_OK;
}

/* Sorts the sorter's batch of replicates under its key. */
static isorand_status sort_batch(sorter *s)
{
    isorand_sort_job *sort = &s->sort;
    if (sort->pass_buckets == 0) {
        s->launch.groups_y = 1;
        return run_step(s, STEP_DIRECT, isorand_div_up(sort->replicates, sort->per_group) * sort->buckets,
                        s->launch_buckets, true);
    }
    const uint64_t most = isorand_div_up(s->launch_buckets, sort->replicates);
    const uint64_t blocks = isorand_key_blocks(s->layout, sort->sample_size);
    s->launch.groups_y = sort->replicates;
    for (sort->first_bucket = 0; sort->first_bucket < sort->buckets; sort->first_bucket += sort->pass_buckets) {
        TRY(run_step(s, STEP_CLEAR, sort->pass_buckets, sort->pass_buckets, false));
        TRY(run_step(s, STEP_SCATTER, blocks, most * ISORAND_GPU_BUCKET_LOAD, false));
        TRY(run_step(s, STEP_OFFSETS, 1, 1, true));
        TRY(run_step(s, STEP_BUCKETS, isorand_min(sort->pass_buckets, sort->buckets - sort->first_bucket), most, true));
    }
    return ISORAND_OK;
}

/* Every round but the last leaves 32-bit indices in `earlier` for the next one to reorder. */
static isorand_status sort_all(sorter *s, const isorand_plan *plan, uint64_t batch, void *const *earlier,
                               isorand_mem out)
{
    const uint64_t n = plan->sample_size, replicates = plan->job.count / n;
    for (uint64_t done = 0; done < replicates; done += batch) {
        s->sort.replicates = (uint32_t)isorand_min(replicates - done, batch);
        s->sort.job.first = plan->job.first + done * n;
        for (int round = 0; round < plan->sort_rounds; round++) {
            const bool last = round == plan->sort_rounds - 1;
            s->sort.job.key = plan->round_keys[round];
            s->sort.job.out_offset_bytes = last ? out.offset_bytes + done * n * plan->element_bytes : 0;
            s->sort.wide_output = last && plan->element_bytes == 8;
            s->sort.has_source = round > 0;
            s->launch.buffers[OUT] = last ? out.handle : earlier[round];
            s->launch.buffers[SOURCE] = round > 0 ? earlier[round - 1] : s->gpu->tables;
            TRY(sort_batch(s));
        }
    }
    return ISORAND_OK;
}

isorand_status isorand_gpu_sort(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, isorand_mem out)
{
    const uint64_t n = plan->sample_size;
    if (n > UINT32_MAX)
        return fail(ISORAND_EUNSUPPORTED,
                    "a GPU sorts at most 4294967295 keys at once, not %" PRIu64 "; the cpu device can", n);
    sorter s = {.gpu = gpu,
                .layout = isorand_recipes[plan->kernel].layout,
                .launch_buckets = isorand_div_up(chunk, (uint64_t)SORT_WEIGHT * ISORAND_GPU_BUCKET_LOAD)};
    s.sort = (isorand_sort_job){.job = plan->job, .sample_size = (uint32_t)n, .buckets = 1, .per_group = 1};
    /* A kernel is handed the tables in place of a buffer that it will not touch. */
    s.launch = (isorand_launch){.parameters = &s.sort,
                                .parameter_bytes = sizeof s.sort,
                                .buffers = {NULL, NULL, gpu->tables, gpu->tables},
                                .buffer_count = 4};
    if (n <= ISORAND_GPU_BUCKET)
        s.sort.per_group = (uint32_t)(ISORAND_GPU_BUCKET / n);
    else
        s.sort.buckets = (uint32_t)isorand_div_up(n, ISORAND_GPU_BUCKET_LOAD);

    uint64_t batch = isorand_div_up(UINT64_C(1) << 30, n);
    void *scratch[ISORAND_MAX_SORT_ROUNDS + 1] = {NULL};
    size_t sizes[ISORAND_MAX_SORT_ROUNDS + 1] = {0}, count = 0;
    for (; count + 1 < (size_t)plan->sort_rounds; count++)
        sizes[count] = n * sizeof(uint32_t);
    if (s.sort.buckets > MAX_DIRECT_BUCKETS) {
        const uint64_t budget = isorand_min(gpu->facts.max_alloc_bytes, gpu->facts.info.memory_bytes / 8);
        const uint64_t room = isorand_max(isorand_min(budget, 16 * isorand_max(chunk, 16384)) / BUCKET_BYTES, 1);
        s.sort.pass_buckets = (uint32_t)isorand_div_up(s.sort.buckets, isorand_div_up(s.sort.buckets, room));
        batch =
            isorand_min(isorand_min(isorand_max(isorand_min(room, s.launch_buckets) / s.sort.buckets, 1), MAX_BATCH),
                        plan->job.count / n);
        sizes[count++] = batch * s.sort.pass_buckets * BUCKET_BYTES;
        sizes[count++] = batch * (2 * (size_t)s.sort.pass_buckets + 1) * sizeof(uint32_t);
    }

    isorand_status status = ISORAND_OK;
    for (size_t j = 0; j < count && status == ISORAND_OK; j++)
        status = gpu->driver->alloc(gpu->context, sizes[j], true, &scratch[j]);
    if (s.sort.pass_buckets > 0) {
        s.launch.buffers[ITEMS] = scratch[count - 2];
        s.launch.buffers[TALLIES] = scratch[count - 1];
    }
    if (status == ISORAND_OK)
        status = sort_all(&s, plan, batch, scratch, out);
    for (size_t j = 0; j < count && scratch[j]; j++)
        gpu->driver->release(gpu->context, scratch[j], true);
    return status;
}
