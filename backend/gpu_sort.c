/* The host's side of the GPU argsort: scratch memory, passes and launches. kernels/argsort.h has the device's. */
#include <stdlib.h>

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
_Static_assert((int)ALL_KERNELS <= (int)ISORAND_FIRST_STUDY_KERNEL, "a driver's cache has a place for each kernel");

static const struct {
    int step, layout;
    isorand_gpu_kernel kernel;
} kernels[] = {
#define SORT(name, step, layout)                                                                                       \
    {STEP_##step, LAYOUT_##layout, {#name, "SORT_" #step "(" #name "," #layout ")", INDEX_##name}},
#include "sorts.def"
};

enum {
    SORT_WEIGHT = 4,  /* sorting an element takes about as long as filling this many */
    MAX_PASSES = 256, /* each makes every key again */
    BUCKET_BYTES = ISORAND_GPU_BUCKET * sizeof(uint64_t),
    MAX_BATCH = 65535 /* replicates: the limit of a grid's second dimension */
};

enum { OUT, SOURCE, ITEMS, TALLIES };

typedef struct {
    isorand_gpu *gpu;
    int layout;
    uint64_t launch_buckets; /* the most work-groups in one launch */
    isorand_sort_job sort;
    uint64_t batch; /* the most replicates in one */
    void *strata;
    isorand_launch launch;
    void *scratch[ISORAND_MAX_SORT_ROUNDS + 1];
    size_t scratch_count;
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

/* Sorts the buckets of one pass, from `first_bucket` on. */
static isorand_status sort_pass(sorter *s)
{
    const isorand_sort_job *sort = &s->sort;
    const uint64_t most = isorand_div_up(s->launch_buckets, sort->replicates);
    s->launch.groups_y = sort->replicates;
    TRY(run_step(s, STEP_CLEAR, sort->pass_buckets, sort->pass_buckets, false));
    TRY(run_step(s, STEP_SCATTER, isorand_key_blocks(s->layout, sort->sample_size), most * ISORAND_GPU_BUCKET_LOAD,
                 false));
    TRY(run_step(s, STEP_OFFSETS, 1, 1, true));
    return run_step(s, STEP_BUCKETS, isorand_min(sort->pass_buckets, sort->buckets - sort->first_bucket), most, true);
}

/* Sorts the sorter's batch of replicates under its key. */
static isorand_status sort_batch(sorter *s)
{
    isorand_sort_job *sort = &s->sort;
    if (sort->pass_buckets == 0) { /* each work-group also makes the keys of its replicate's other buckets */
        s->launch.groups_y = 1;
        return run_step(s, STEP_DIRECT, isorand_div_up(sort->replicates, sort->per_group) * sort->buckets,
                        isorand_div_up(s->launch_buckets * SORT_WEIGHT, SORT_WEIGHT + sort->buckets - 1), true);
    }
    for (sort->first_bucket = 0; sort->first_bucket < sort->buckets; sort->first_bucket += sort->pass_buckets) {
        sort->continues = sort->first_bucket > 0;
        TRY(sort_pass(s));
    }
    return ISORAND_OK;
}

static isorand_status take_scratch(sorter *s, size_t size_bytes, void **buffer)
{
    TRY(s->gpu->driver->alloc(s->gpu->context, size_bytes, true, buffer));
    s->scratch[s->scratch_count++] = *buffer;
    return ISORAND_OK;
}

static void release_scratch(sorter *s)
{
    while (s->scratch_count > 0)
        s->gpu->driver->release(s->gpu->context, s->scratch[--s->scratch_count], true);
}

/* After a failure too, the scratch memory must be released. */
static isorand_status set_up(sorter *s, isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk)
{
    const uint64_t n = plan->sample_size;
    *s = (sorter){.gpu = gpu,
                  .layout = isorand_recipes[plan->kernel].layout,
                  .launch_buckets = isorand_div_up(chunk, (uint64_t)SORT_WEIGHT * ISORAND_GPU_BUCKET_LOAD),
                  .batch = isorand_div_up(UINT64_C(1) << 30, n),
                  .sort = {.job = plan->job, .sample_size = (uint32_t)n, .buckets = 1, .per_group = 1},
                  /* A kernel is handed the tables in place of a buffer that it will not touch. */
                  .launch = {.parameters = &s->sort,
                             .parameter_bytes = sizeof s->sort,
                             .buffers = {NULL, gpu->tables, gpu->tables, gpu->tables},
                             .buffer_count = 4}};
    if (n > UINT32_MAX)
        return fail(ISORAND_EUNSUPPORTED,
                    "a GPU sorts at most 4294967295 keys at once, not %" PRIu64 "; the cpu device can", n);
    if (n <= ISORAND_GPU_BUCKET)
        s->sort.per_group = (uint32_t)(ISORAND_GPU_BUCKET / n);
    else
        s->sort.buckets = (uint32_t)isorand_div_up(n, ISORAND_GPU_BUCKET_LOAD);
    const uint64_t buckets = s->sort.buckets;
    if (buckets <= gpu->tuning.direct_buckets)
        return ISORAND_OK;
    const uint64_t room = isorand_max(isorand_min(gpu->budget_bytes, 16 * isorand_max(chunk, 16384)) / BUCKET_BYTES,
                                      isorand_div_up(buckets, MAX_PASSES));
    const uint64_t pass_buckets = isorand_div_up(buckets, isorand_div_up(buckets, room));
    s->sort.pass_buckets = (uint32_t)pass_buckets;
    s->batch = isorand_min(isorand_min(isorand_max(isorand_min(room, s->launch_buckets) / buckets, 1), MAX_BATCH),
                           plan->job.count / n);
    TRY(take_scratch(s, s->batch * pass_buckets * BUCKET_BYTES, &s->launch.buffers[ITEMS]));
    return take_scratch(s, s->batch * (2 * pass_buckets + 1) * sizeof(uint32_t), &s->launch.buffers[TALLIES]);
}

/* Every round but the last leaves 32-bit indices in `earlier` for the next one to reorder. */
static isorand_status sort_all(sorter *s, const isorand_plan *plan, isorand_mem out)
{
    const uint64_t n = plan->sample_size, replicates = plan->job.count / n, batch = s->batch;
    void *earlier[ISORAND_MAX_SORT_ROUNDS] = {NULL};
    for (int round = 0; round < plan->sort_rounds - 1; round++)
        TRY(take_scratch(s, n * sizeof(uint32_t), &earlier[round]));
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
            s->launch.buffers[SOURCE] = round > 0 ? earlier[round - 1] : s->strata ? s->strata : s->gpu->tables;
            TRY(sort_batch(s));
        }
    }
    return ISORAND_OK;
}

isorand_status isorand_gpu_sort(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, const isorand_mem *strata,
                                isorand_mem out)
{
    sorter s;
    isorand_status status = set_up(&s, gpu, plan, chunk);
    if (strata) {
        s.strata = strata->handle;
        s.sort.strata_at = (uint32_t)(strata->offset_bytes / sizeof(uint32_t));
        s.sort.stratum_step = UINT64_MAX / plan->sample_size;
    }
    if (status == ISORAND_OK)
        status = sort_all(&s, plan, out);
    release_scratch(&s);
    return status;
}

/* One round of one replicate. A pass leaves the next run of the output on the device, and its length in the tallies. */
static isorand_status read_passes(sorter *s, uint32_t index_bytes, char *out)
{
    const isorand_driver *driver = s->gpu->driver;
    isorand_sort_job *sort = &s->sort;
    const isorand_mem length = {driver->space, s->launch.buffers[TALLIES], 2 * sizeof(uint32_t) * sort->pass_buckets,
                                sizeof(uint32_t)};
    uint32_t left = sort->sample_size, count;
    sort->wide_output = index_bytes == 8;
    for (sort->first_bucket = 0; sort->first_bucket < sort->buckets; sort->first_bucket += sort->pass_buckets) {
        TRY(sort_pass(s));
        TRY(driver->read(s->gpu->context, length, &count));
        if (count == 0 || count > left)
            return fail(ISORAND_EDEVICE, "%s sorted %u keys where %u were left", s->gpu->facts.info.name, count, left);
        const isorand_mem run = isorand_mem_in(driver->space, s->launch.buffers[OUT], (size_t)count * index_bytes);
        TRY(driver->read(s->gpu->context, run, out));
        out += run.size_bytes;
        left -= count;
    }
    return ISORAND_OK;
}

/* The host reorders each round's result by the next, keeping it in `earlier`. */
static isorand_status read_rounds(sorter *s, const isorand_plan *plan, uint32_t *earlier, char *out)
{
    const uint32_t n = s->sort.sample_size, bytes = plan->element_bytes;
    for (int round = 0; round < plan->sort_rounds; round++) {
        for (size_t i = 0; earlier && round > 0 && i < n; i++)
            earlier[i] = (uint32_t)isorand_load(bytes, out, i);
        s->sort.job.key = plan->round_keys[round];
        TRY(read_passes(s, bytes, out));
        for (size_t i = 0; earlier && round > 0 && i < n; i++) /* a faulty device must not lead us out of bounds */
            isorand_store(bytes, out, i, earlier[isorand_min(isorand_load(bytes, out, i), n - 1)]);
    }
    return ISORAND_OK;
}

isorand_status isorand_gpu_sort_to_host(isorand_gpu *gpu, const isorand_plan *plan, uint64_t chunk, void *out)
{
    const uint64_t n = plan->sample_size;
    uint32_t *earlier = NULL;
    sorter s;
    isorand_status status = set_up(&s, gpu, plan, chunk);
    if (status == ISORAND_OK)
        status = take_scratch(&s, (size_t)s.sort.pass_buckets * ISORAND_GPU_BUCKET * plan->element_bytes,
                              &s.launch.buffers[OUT]);
    if (status == ISORAND_OK && plan->sort_rounds > 1 && !(earlier = malloc(n * sizeof *earlier)))
        status = fail(ISORAND_ENOMEM, "out of memory for sorting %" PRIu64 " keys", n);
    s.sort.replicates = 1;
    for (uint64_t done = 0; done < plan->job.count && status == ISORAND_OK; done += n) {
        s.sort.job.first = plan->job.first + done;
        status = read_rounds(&s, plan, earlier, (char *)out + done * plan->element_bytes);
    }
    free(earlier);
    release_scratch(&s);
    return status;
}
