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

/* How many of the next elements of the run's own axis lie within `room` elements of the whole, gaps included. */
static uint64_t count_nearby(const block_fill *f, const walker *w, uint64_t room)
{
    const uint64_t step = w->axes > 0 ? w->steps[w->axes - 1] : UINT64_MAX;
    if (w->left_in_run < w->run_length || w->run_length >= room || step - w->run_length > f->longest_gap)
        return 0;
    const uint64_t runs_left = w->lengths[w->axes - 1] - w->places[w->axes - 1];
    return isorand_min(runs_left, (room - w->run_length) / step + 1) * w->run_length;
}

/* Elements [done, end) of the request's window. `staging` is host memory for `room` elements, which may be 0. */
static isorand_status fill_part(const block_fill *f, uint64_t done, uint64_t end, char *staging, uint64_t room)
{
    const size_t size = isorand_dtype_size(f->request->array.dtype);
    walker w = walk_from(f->request->array.region, f->request->first + done);
    while (done < end) {
        const uint64_t start = w.index, nearby = isorand_min(count_nearby(f, &w, room), end - done);
        isorand_mem part = {f->mem.space, f->mem.handle, f->mem.offset_bytes + done * size, 0};
        if (nearby <= w.run_length) {
            const uint64_t count = pass(&w, end - done);
            part.size_bytes = count * size;
            TRY(make_window(f, start, count, part));
            done += count;
            continue;
        }
        const uint64_t runs = nearby / w.run_length, step = w.steps[w.axes - 1],
                       covered = (runs - 1) * step + w.run_length;
        char *out = (char *)part.handle + part.offset_bytes;
        TRY(make_window(f, start, covered, isorand_host_mem(staging, covered * size)));
        for (uint64_t run = 0; run < runs; run++) {
            out = mempcpy(out, staging + run * step * size, w.run_length * size);
            done += pass(&w, w.run_length);
        }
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

isorand_status isorand_run_region(isorand_device *dev, const isorand_request *request, const isorand_row_def *row,
                                  isorand_bookmark *bookmark, isorand_mem mem)
{
    block_fill f = {dev, request, row, mem, bookmark, .longest_gap = GPU_GAP};
    const bool on_host = mem.space == ISORAND_HOST, through_gpu = on_host && dev->kind == DEVICE_GPU;
    if (request->count == 0)
        return make_window(&f, 0, 0, mem);
    if (on_host && !through_gpu && dev->kind != DEVICE_ORACLE && isorand_row_access(row) == ISORAND_DIRECT) {
        fill_on_cpu(&f);
        return ISORAND_OK;
    }
    const uint64_t room = through_gpu ? isorand_min(GPU_STAGING, request->array.total) : 0;
    char *staging = room ? malloc(room * isorand_dtype_size(request->array.dtype)) : NULL;
    const isorand_status status = fill_part(&f, 0, request->count, staging, staging ? room : 0);
    free(staging);
    return status;
}
