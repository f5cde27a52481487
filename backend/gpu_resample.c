/* Puts a design on a GPU, and launches the steps of its route (gpu_route.h). */
#include "gpu_resample.h"

#include <string.h>

#include "weights/poisson.h"

enum { LISTS, TABLE, WEIGHTS, RECORDS };
enum { ALIGNMENT = 16, MOST_UNSETTLED = 1 << 20 };

static size_t aligned(size_t size_bytes)
{
    return isorand_div_up(isorand_max(size_bytes, 1), ALIGNMENT) * ALIGNMENT;
}

static isorand_mem view_of(const isorand_gpu_design *loaded, int buffer, size_t offset_bytes, size_t size_bytes)
{
    return (isorand_mem){loaded->gpu->driver->space, loaded->buffers[buffer], offset_bytes, size_bytes};
}

static isorand_status upload(const isorand_gpu_design *loaded, const void *from, isorand_mem to)
{
    return to.size_bytes > 0 ? loaded->gpu->driver->write(loaded->gpu->context, from, to) : ISORAND_OK;
}

static isorand_status download(const isorand_gpu_design *loaded, size_t offset_bytes, size_t size_bytes, void *to)
{
    return size_bytes > 0
               ? loaded->gpu->driver->read(loaded->gpu->context, view_of(loaded, RECORDS, offset_bytes, size_bytes), to)
               : ISORAND_OK;
}

static size_t table_bytes_of(const isorand_gpu_route *route)
{
    const size_t rows = route->pack.kernel ? route->job.padded_units : route->tile_units;
    return route->job.row_bytes * (rows + route->has_running_sums);
}

static isorand_status upload_tile(isorand_gpu_design *loaded, int buffer, uint32_t first_unit)
{
    isorand_study_job *job = &loaded->route.job;
    const size_t lanes = job->design.lanes;
    job->first_unit = first_unit;
    job->held_units = (uint32_t)isorand_min(job->design.units - first_unit, loaded->route.tile_units);
    if (loaded->route.has_running_sums)
        return upload(loaded, loaded->study.design->running_sums,
                      view_of(loaded, buffer, 0, table_bytes_of(&loaded->route)));
    return upload(loaded, loaded->study.design->limbs + first_unit * lanes,
                  view_of(loaded, buffer, 0, sizeof(uint32_t) * job->held_units * lanes));
}

/* Launches a step's groups in as many parts as their work needs. Its kernel reads `table`, and is given `weights`. */
static isorand_status run_groups(isorand_gpu_design *loaded, const isorand_gpu_step *step, uint64_t tiles, int table,
                                 int weights)
{
    void *const *buffers = loaded->buffers;
    isorand_study_job *job = &loaded->route.job;
    const uint64_t groups = tiles * step->shape.slices * step->shape.bins * step->passes;
    const uint64_t most = isorand_max(ISORAND_ELEMENT_WORK * loaded->study.chunk / step->group_work, 1);
    isorand_launch launch = {step->kernel,
                             0,
                             1,
                             step->group_size,
                             job,
                             sizeof *job,
                             {buffers[LISTS], buffers[table], buffers[weights], buffers[RECORDS]},
                             ISORAND_MAX_BUFFERS,
                             step->local_bytes};
    if (groups > UINT32_MAX)
        return fail(ISORAND_EUNSUPPORTED, "this study is too large for a GPU; the cpu device can run it");
    job->shape = step->shape;
    job->shape.tiles = (uint32_t)tiles;
    for (uint64_t first = 0; first < groups; first += most) {
        job->first_group = (uint32_t)first;
        launch.groups_x = (uint32_t)isorand_min(groups - first, most);
        TRY(loaded->gpu->driver->launch(loaded->gpu->context, &launch));
    }
    return ISORAND_OK;
}

static isorand_status run_step(isorand_gpu_design *loaded, const isorand_gpu_step *step)
{
    isorand_study_job *job = &loaded->route.job;
    if (!step->kernel)
        return ISORAND_OK;
    job->is_second_part = step == &loaded->route.end_runs || step == &loaded->route.rivals;
    return run_groups(loaded, step,
                      isorand_div_up(job->replicates + job->first_replicate % step->grain, step->tile_replicates),
                      TABLE, WEIGHTS);
}

static isorand_status clear(isorand_gpu_design *loaded, int buffer, size_t size_bytes)
{
    const isorand_gpu_step *step = &loaded->route.clear;
    loaded->route.job.cleared = aligned(size_bytes) / ALIGNMENT;
    return run_groups(loaded, step,
                      isorand_div_up(loaded->route.job.cleared, (uint64_t)step->group_size * ISORAND_CLEARED_PER_ITEM),
                      TABLE, buffer);
}

/* The byte product reads the weights of whole tiles. */
static size_t weight_bytes(const isorand_gpu_route *route, uint32_t replicates)
{
    const size_t tile = route->sum.tile_replicates;
    return route->keeps_weights ? isorand_div_up(replicates, tile) * tile * route->job.padded_units : 0;
}

static size_t record_bytes(const isorand_gpu_design *loaded, uint32_t replicates)
{
    return loaded->study.screen ? sizeof(uint32_t) * loaded->route.job.unsettled_at
                                : sizeof(uint64_t) * isorand_record_words(&loaded->job) * replicates;
}

/* For kernels/poisson.h: each octave's first weight, above the last bits that have it. */
static void write_poisson_octaves(uint32_t *octaves)
{
    for (uint32_t octave = 0; octave < ISORAND_POISSON_OCTAVES; octave++) {
        uint32_t last = octave > 0 ? 1u << octave : 0;
        const uint32_t weight = isorand_poisson_weight((uint16_t)last);
        for (uint32_t step = (1u << octave) / (octave > 0 ? 2 : 1); step > 0; step /= 2)
            last += isorand_poisson_weight((uint16_t)(last + step)) == weight ? step : 0;
        octaves[octave] = weight << 16 | last;
    }
}

static isorand_status load_lists(isorand_gpu_design *loaded)
{
    const isorand_design *design = loaded->study.design;
    isorand_study_job *job = &loaded->route.job;
    const isorand_gpu_screen *screen = loaded->study.screen;
    uint32_t segment_ends_at, octaves[ISORAND_POISSON_OCTAVES];
    write_poisson_octaves(octaves);
    const struct {
        const void *from;
        size_t size_bytes;
        uint32_t *at;
    } lists[] = {
        {design->segment_ends, design->job.segments * sizeof(uint32_t), &segment_ends_at},
        {design->bin_ends, design->job.bins * sizeof(uint32_t), &job->bin_ends_at},
        {design->orders, design->job.orders * sizeof(isorand_order), &job->orders_at},
        {design->digits, design->digits ? design->job.lanes * sizeof(isorand_product_digit) : 0, &job->digits_at},
        {screen ? screen->screens : NULL, job->columns * sizeof(isorand_column_screen), &job->screens_at},
        {design->rule_data, design->rule_data_count * sizeof(uint32_t), &job->rule_data_at},
        {octaves, design->job.draw == DRAW_POISSON ? sizeof octaves : 0, &job->octaves_at},
        {design->scans, design->job.scans * sizeof(isorand_scan), &job->scans_at},
        {design->scan_data, design->scan_data_count * sizeof(uint32_t), &job->scan_data_at},
        {design->order_units, design->order_unit_count * sizeof(uint32_t), &job->order_units_at}};
    size_t size_bytes = 0;
    for (size_t j = 0; j < sizeof lists / sizeof *lists; size_bytes += aligned(lists[j++].size_bytes)) {
        if (size_bytes / sizeof(uint32_t) > UINT32_MAX)
            return fail(ISORAND_EUNSUPPORTED, "this study is too large for a GPU; the cpu device can run it");
        *lists[j].at = (uint32_t)(size_bytes / sizeof(uint32_t));
    }
    TRY(loaded->gpu->driver->alloc(loaded->gpu->context, size_bytes, true, &loaded->buffers[LISTS]));
    /* Each copy is a wait, so the short lists at the start go together. */
    char head[1 << 15];
    size_t j = 0, head_bytes = 0;
    for (; j < sizeof lists / sizeof *lists && aligned(lists[j].size_bytes) <= sizeof head - head_bytes; j++) {
        memset(head + head_bytes, 0, aligned(lists[j].size_bytes));
        if (lists[j].size_bytes > 0)
            memcpy(head + head_bytes, lists[j].from, lists[j].size_bytes);
        head_bytes += aligned(lists[j].size_bytes);
    }
    TRY(upload(loaded, head, view_of(loaded, LISTS, 0, head_bytes)));
    for (; j < sizeof lists / sizeof *lists; j++)
        TRY(upload(loaded, lists[j].from,
                   view_of(loaded, LISTS, sizeof(uint32_t) * *lists[j].at, lists[j].size_bytes)));
    return ISORAND_OK;
}

static void lay_out_tallies(isorand_gpu_design *loaded)
{
    const isorand_gpu_screen *screen = loaded->study.screen;
    isorand_study_job *job = &loaded->route.job;
    const uint64_t most = 2 * (uint64_t)screen->columns; /* in one replicate's list */
    const uint64_t affordable =
        isorand_min(MOST_UNSETTLED, loaded->gpu->budget_bytes / (2 * sizeof(isorand_unsettled)));
    const uint32_t scores_at = ISORAND_TALLIES_AT + 2 * screen->columns;
    job->columns = screen->columns;
    job->first_square = screen->first_square;
    job->directions = screen->directions;
    job->scores_at = screen->has_scores ? scores_at : 0;
    job->unsettled_at = (uint32_t)isorand_div_up(scores_at + (screen->has_scores ? loaded->batch : 0), 4) * 4;
    job->unsettled_room = (uint32_t)isorand_max(isorand_min(most * loaded->batch, affordable), most);
}

/* A table that is to be packed passes through the weights' buffer. */
static isorand_status load(isorand_gpu_design *loaded)
{
    const isorand_gpu *gpu = loaded->gpu;
    isorand_gpu_route *route = &loaded->route;
    TRY(isorand_gpu_plan_route(loaded->gpu, &loaded->study, route));
    const size_t lanes = loaded->job.lanes, batch = loaded->batch = route->batch;
    const size_t table_bytes = table_bytes_of(route);
    if (loaded->study.screen)
        lay_out_tallies(loaded);
    route->job.indices_at = weight_bytes(route, loaded->batch) / sizeof(uint32_t);
    route->job.totals_at = route->job.indices_at + batch * isorand_gpu_index_words(route);
    const size_t sizes[ISORAND_MAX_BUFFERS] = {
        [TABLE] = table_bytes,
        [WEIGHTS] =
            isorand_max(sizeof(uint32_t) * (route->job.totals_at + batch * loaded->job.scans * route->job.scan_room),
                        route->pack.kernel ? table_bytes : 0),
        [RECORDS] = record_bytes(loaded, loaded->batch) + sizeof(isorand_unsettled) * route->job.unsettled_room};
    TRY(load_lists(loaded));
    for (int j = TABLE; j < ISORAND_MAX_BUFFERS; j++)
        TRY(gpu->driver->alloc(gpu->context, aligned(sizes[j]), true, &loaded->buffers[j]));
    TRY(upload_tile(loaded, route->pack.kernel ? WEIGHTS : TABLE, 0));
    if (route->pack.kernel)
        TRY(run_groups(loaded, &route->pack, route->job.padded_units / 4, WEIGHTS, TABLE));
    const bool has_unused_lanes = route->job.used_quads < lanes / ISORAND_QUAD;
    return has_unused_lanes && !route->job.joins ? clear(loaded, RECORDS, record_bytes(loaded, loaded->batch))
                                                 : ISORAND_OK;
}

isorand_status isorand_gpu_load_screened(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                         const isorand_gpu_screen *screen, uint64_t replicates, uint64_t chunk)
{
    *loaded = (isorand_gpu_design){
        gpu, gpu->stream, {design, replicates, isorand_gpu_chunk(gpu, chunk), screen}, .job = design->job};
    TRY(isorand_gpu_enter(gpu, loaded->stream, true));
    isorand_status status;
    do {
        for (int j = 0; j < ISORAND_MAX_BUFFERS && loaded->buffers[j]; loaded->buffers[j++] = NULL)
            gpu->driver->release(gpu->context, loaded->buffers[j], true);
        status = load(loaded);
    } while (isorand_gpu_cut_budget(gpu, status));
    if (status == ISORAND_ENOMEM)
        isorand_set_error("%s has no room for the part of this study that cannot be split, and the cpu device gives "
                          "the same bits: %s",
                          gpu->facts.info.name, isorand_last_error());
    return isorand_gpu_leave(gpu, status);
}

isorand_status isorand_gpu_load_design(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                       uint64_t replicates, uint64_t chunk)
{
    return isorand_gpu_load_screened(loaded, gpu, design, NULL, replicates, chunk);
}

void isorand_gpu_release_design(isorand_gpu_design *loaded)
{
    isorand_gpu_free(loaded->gpu, loaded->stream, loaded->buffers, ISORAND_MAX_BUFFERS, true);
}

static isorand_status start(isorand_gpu_design *loaded, uint64_t first, uint32_t count, const uint32_t *floors)
{
    isorand_gpu_route *route = &loaded->route;
    const isorand_plan plan = isorand_permutation_plan(&loaded->job, first, count);
    const isorand_mem strata = view_of(loaded, LISTS, sizeof(uint32_t) * route->job.rule_data_at, 0);
    route->job.first_replicate = first;
    route->job.first_key = plan.job.first;
    route->job.replicates = count;
    if (route->sorts)
        TRY(isorand_gpu_sort(
            loaded->gpu, &plan, loaded->study.chunk, loaded->study.design->rule_data ? &strata : NULL,
            view_of(loaded, WEIGHTS, sizeof(uint32_t) * route->job.indices_at, sizeof(uint32_t) * plan.job.count)));
    if (route->end_runs.kernel)
        TRY(clear(loaded, WEIGHTS, sizeof(uint32_t) * route->job.totals_at));
    else if (route->weigh.kernel)
        TRY(clear(loaded, WEIGHTS, weight_bytes(route, count)));
    TRY(run_step(loaded, &route->weigh));
    if (route->weigh.kernel)
        TRY(run_step(loaded, &route->end_runs));
    if (route->job.joins || loaded->study.screen)
        TRY(clear(loaded, RECORDS, record_bytes(loaded, count)));
    if (route->rivals.kernel)
        TRY(upload(loaded, floors,
                   view_of(loaded, RECORDS, sizeof *floors * route->job.scores_at, sizeof *floors * count)));
    for (uint32_t unit = 0; unit < loaded->job.units; unit += route->tile_units) {
        if (route->tile_units < loaded->job.units)
            TRY(upload_tile(loaded, TABLE, unit));
        TRY(run_step(loaded, &route->sum));
    }
    if (route->has_running_sums)
        TRY(run_step(loaded, &route->end_runs));
    TRY(run_step(loaded, &route->rivals));
    TRY(run_step(loaded, &route->select));
    TRY(run_step(loaded, &route->count));
    TRY(run_step(loaded, &route->total));
    return run_step(loaded, &route->scan);
}

isorand_status isorand_gpu_start_tallies(isorand_gpu_design *loaded, uint64_t first, uint32_t count,
                                         const uint32_t *floors)
{
    isorand_status status;
    TRY(isorand_gpu_enter(loaded->gpu, loaded->stream, true));
    do
        status = start(loaded, first, count, floors);
    while (isorand_gpu_cut_budget(loaded->gpu, status));
    return isorand_gpu_leave(loaded->gpu, status);
}

isorand_status isorand_gpu_start(isorand_gpu_design *loaded, uint64_t first, uint32_t count)
{
    return isorand_gpu_start_tallies(loaded, first, count, NULL);
}

isorand_status isorand_gpu_collect(isorand_gpu_design *loaded, uint64_t *records)
{
    TRY(isorand_gpu_enter(loaded->gpu, loaded->stream, true));
    return isorand_gpu_leave(loaded->gpu,
                             download(loaded, 0, record_bytes(loaded, loaded->route.job.replicates), records));
}

static isorand_status collect_tallies(const isorand_gpu_design *loaded, isorand_gpu_tallies *t)
{
    const isorand_study_job *job = &loaded->route.job;
    TRY(download(loaded, 0, sizeof t->unsettled_count, &t->unsettled_count));
    t->has_overflowed = t->unsettled_count > job->unsettled_room;
    bool is_sound = !t->has_overflowed || job->replicates > 1;
    if (!t->has_overflowed) {
        TRY(download(loaded, sizeof(uint32_t) * ISORAND_TALLIES_AT, job->columns * sizeof *t->sides, t->sides));
        TRY(download(loaded, record_bytes(loaded, 0), t->unsettled_count * sizeof *t->unsettled, t->unsettled));
        for (const isorand_unsettled *u = t->unsettled; u < t->unsettled + t->unsettled_count; u++)
            is_sound &= (u->column & ~ISORAND_RIVAL) < job->columns && u->replicate < job->replicates &&
                        (u->column < ISORAND_RIVAL || job->scores_at > 0);
    }
    return is_sound ? ISORAND_OK
                    : fail(ISORAND_EDEVICE, "%s listed a sum that was not in its batch", loaded->gpu->facts.info.name);
}

isorand_status isorand_gpu_collect_tallies(isorand_gpu_design *loaded, isorand_gpu_tallies *tallies)
{
    TRY(isorand_gpu_enter(loaded->gpu, loaded->stream, true));
    return isorand_gpu_leave(loaded->gpu, collect_tallies(loaded, tallies));
}
