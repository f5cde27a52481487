/* A block of an N-dimensional array, as runs of neighbouring elements of the whole. */
#include <stdlib.h>
#include <string.h>

#include "device.h"

/* A gap between two runs is made and dropped if that costs less than starting again, on a CPU or through a GPU. */
enum { CPU_GAP = 128, GPU_GAP = 1 << 16, GPU_STAGING = 1 << 22, TASK_ELEMENTS = 1 << 14 };

/* A place in the block, and the elements from there to the end of its run. */
typedef struct {
    size_t axes; /* those that count the runs */
    uint64_t lengths[ISORAND_MAX_RANK], steps[ISORAND_MAX_RANK], places[ISORAND_MAX_RANK];
    uint64_t run_length;
    uint64_t index, left_in_run; /* the index is the whole's */
} walker;

/* The axes after the last one that is cut belong to the run. */
static walker walk_from(const isorand_region *r, uint64_t first)
{
    walker w = {.axes = r->rank, .run_length = 1};
    for (bool is_whole = true; is_whole && w.axes > 0; is_whole = r->shape[w.axes] == r->whole[w.axes])
        w.run_length *= r->shape[--w.axes];
    w.index = first % w.run_length;
    w.left_in_run = w.run_length - w.index;
    uint64_t run = first / w.run_length, step = 1;
    for (size_t axis = r->rank; axis-- > 0; step *= r->whole[axis]) {
        w.lengths[axis] = axis < w.axes ? r->shape[axis] : 1;
        w.steps[axis] = step;
        w.places[axis] = run % w.lengths[axis];
        w.index += (r->corner[axis] + w.places[axis]) * step;
        run /= w.lengths[axis];
    }
    return w;
}

/* Passes up to `most` elements of the run, and returns how many. */
static uint64_t pass(walker *w, uint64_t most)
{
    const uint64_t count = isorand_min(most, w->left_in_run);
    w->index += count;
    w->left_in_run -= count;
    if (w->left_in_run > 0)
        return count;
    w->index -= w->left_in_run = w->run_length;
    for (size_t axis = w->axes; axis-- > 0;) {
        w->index += w->steps[axis];
        if (++w->places[axis] < w->lengths[axis])
            break;
        w->index -= w->steps[axis] * w->lengths[axis];
        w->places[axis] = 0;
    }
    return count;
}

typedef struct {
    isorand_device *dev;
    const isorand_request *request;
    const isorand_row_def *row;
    isorand_mem mem;
    isorand_bookmark *bookmark; /* NULL where the CPU can make any window from `plan` */
    isorand_plan plan;
    uint64_t longest_gap;
} block_fill;

/* A window of the whole. */
static isorand_status make_window(const block_fill *f, uint64_t first, uint64_t count, isorand_mem mem)
{
    if (!f->bookmark) {
        isorand_cpu_window(f->dev->isa, f->plan.kernel, &f->plan.job, f->plan.job.first + first, count,
                           (char *)mem.handle + mem.offset_bytes);
        return ISORAND_OK;
    }
    isorand_request window = {f->request->array, first, count, NULL};
    window.array.region = NULL;
    return isorand_run_window(f->dev, window, f->row, f->bookmark, mem);
}

/* How many whole runs from here, along the last axis that counts them, lie within `room` elements, gaps included. */
static uint64_t count_nearby(const block_fill *f, const walker *w, uint64_t room)
{
    const uint64_t step = w->axes > 0 ? w->steps[w->axes - 1] : UINT64_MAX;
    if (w->left_in_run < w->run_length || w->run_length >= room || step - w->run_length > f->longest_gap)
        return 0;
    const uint64_t runs_left = w->lengths[w->axes - 1] - w->places[w->axes - 1];
    return isorand_min(runs_left, (room - w->run_length) / step + 1);
}

static isorand_status pack_on_gpu(const block_fill *f, uint64_t start, uint64_t span, isorand_runs runs,
                                  isorand_mem mem)
{
    isorand_gpu *gpu = &f->dev->gpu;
    isorand_plan plan;
    isorand_make_plan(&(isorand_request){f->request->array, start, span, &f->bookmark->cursor}, f->row, &plan);
    TRY(isorand_gpu_enter(gpu, gpu->stream, false));
    return isorand_gpu_leave(gpu, isorand_gpu_run_packed(gpu, &plan, f->dev->chunk, runs, mem));
}

/* Makes the window that spans several runs, and keeps only those. Host memory is filled by way of `staging`. */
static isorand_status make_runs(const block_fill *f, uint64_t start, isorand_runs runs, char *staging, isorand_mem mem)
{
    const uint64_t span = (uint64_t)(runs.runs - 1) * runs.step + runs.length, size = runs.element_bytes;
    if (mem.space != ISORAND_HOST)
        return pack_on_gpu(f, start, span, runs, mem);
    char *out = (char *)mem.handle + mem.offset_bytes;
    TRY(make_window(f, start, span, isorand_host_mem(staging, span * size)));
    for (uint64_t run = 0; run < runs.runs; run++)
        out = mempcpy(out, staging + run * runs.step * size, runs.length * size);
    return ISORAND_OK;
}

/* Elements [done, end) of the request's window. Runs are made together within `room` elements, which may be 0. */
static isorand_status fill_part(const block_fill *f, uint64_t done, uint64_t end, char *staging, uint64_t room)
{
    const uint32_t size = (uint32_t)isorand_dtype_size(f->request->array.dtype);
    walker w = walk_from(f->request->array.region, f->request->first + done);
    while (done < end) {
        const uint64_t start = w.index, runs = isorand_min(count_nearby(f, &w, room), (end - done) / w.run_length);
        isorand_mem part = {f->mem.space, f->mem.handle, f->mem.offset_bytes + done * size, 0};
        uint64_t count = 0;
        for (uint64_t run = 0; run < isorand_max(runs, 1); run++)
            count += pass(&w, end - done);
        part.size_bytes = count * size;
        if (runs > 1)
            TRY(make_runs(
                f, start,
                (isorand_runs){0, (uint32_t)runs, (uint32_t)w.run_length, (uint32_t)w.steps[w.axes - 1], size}, staging,
                part));
        else
            TRY(make_window(f, start, count, part));
        done += count;
    }
    return ISORAND_OK;
}

static void fill_task(void *context, uint64_t task)
{
    const block_fill *f = context;
    _Alignas(64) char staging[4 * ISORAND_TILE_BYTES];
    fill_part(f, task * TASK_ELEMENTS, isorand_min((task + 1) * TASK_ELEMENTS, f->request->count), staging,
              sizeof staging / f->plan.element_bytes);
}

/* Its threads share out the runs. */
static void fill_on_cpu(block_fill *f)
{
    if (f->request->count > TASK_ELEMENTS)
        isorand_follow_affinity(f->dev);
    const isorand_cpu cpu = {f->dev->isa, &f->dev->pool, f->dev->threads, f->dev->chunk};
    const uint64_t cost = isorand_draw_cost(isorand_recipes[f->row->kernel]), count = f->request->count;
    isorand_make_plan(&(isorand_request){f->request->array, 0, 1, &f->bookmark->cursor}, f->row, &f->plan);
    f->bookmark = NULL;
    f->longest_gap = isorand_max(CPU_GAP / cost, 16);
    isorand_pool_run(cpu.pool, isorand_cpu_threads(&cpu, count * cost), isorand_div_up(count, TASK_ELEMENTS), fill_task,
                     f);
}

/* Where memory is short, it takes a launch for each run. */
static isorand_status fill_on_gpu(const block_fill *f)
{
    const uint64_t room = isorand_min(GPU_STAGING, f->request->array.total), count = f->request->count;
    const bool on_host = f->mem.space == ISORAND_HOST;
    char *staging = on_host ? malloc(room * isorand_dtype_size(f->request->array.dtype)) : NULL;
    const isorand_status status = staging || !on_host ? fill_part(f, 0, count, staging, room) : ISORAND_ENOMEM;
    free(staging);
    return status == ISORAND_ENOMEM ? fill_part(f, 0, count, NULL, 0) : status;
}

isorand_status isorand_run_region(isorand_device *dev, const isorand_request *request, const isorand_row_def *row,
                                  isorand_bookmark *bookmark, isorand_mem mem)
{
    block_fill f = {dev, request,  row,
                    mem, bookmark, .longest_gap = GPU_GAP / isorand_draw_cost(isorand_recipes[row->kernel])};
    if (request->count > 0)
        TRY(isorand_device_for_mem(dev, mem, &f.dev));
    TRY(make_window(&f, 0, 0, mem)); /* which refuses what the device cannot make */
    if (request->count == 0)
        return ISORAND_OK;
    if (f.dev->kind == DEVICE_GPU)
        return fill_on_gpu(&f);
    if (f.dev->kind == DEVICE_ORACLE || isorand_row_access(row) != ISORAND_DIRECT)
        return fill_part(&f, 0, request->count, NULL, 0);
    fill_on_cpu(&f);
    return ISORAND_OK;
}
