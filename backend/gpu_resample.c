/* Puts a design on a GPU, and launches the steps of its route (gpu_route.h). */
#include "gpu_resample.h"

enum { LISTS, TABLE, WEIGHTS, RECORDS };
enum { ALIGNMENT = 16, MOST_UNDECIDED = 1 << 20 };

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
    job->ends_runs = step == &loaded->route.end_runs;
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
    return loaded->study.tallies ? sizeof(uint32_t) * isorand_undecided_at(loaded->job.lanes)
                                 : sizeof(uint64_t) * isorand_record_words(&loaded->job) * replicates;
}

static isorand_status load_lists(isorand_gpu_design *loaded)
{
    const isorand_design *design = loaded->study.design;
    isorand_study_job *job = &loaded->route.job;
    uint32_t segment_ends_at;
    const struct {
        const void *from;
        size_t size_bytes;
        uint32_t *at;
    } lists[] = {
        {design->segment_ends, design->job.segments * sizeof(uint32_t), &segment_ends_at},
        {design->bin_ends, design->job.bins * sizeof(uint32_t), &job->bin_ends_at},
        {design->orders, design->job.orders * sizeof(isorand_order), &job->orders_at},
        {design->digits, design->digits ? design->job.lanes * sizeof(isorand_product_digit) : 0, &job->digits_at},
        {loaded->bounds, loaded->bounds ? design->job.lanes * sizeof(isorand_bounds) : 0, &job->bounds_at},
        {design->rule_data, design->rule_data_count * sizeof(uint32_t), &job->rule_data_at},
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
    for (size_t j = 0; j < sizeof lists / sizeof *lists; j++)
        TRY(upload(loaded, lists[j].from,
                   view_of(loaded, LISTS, sizeof(uint32_t) * *lists[j].at, lists[j].size_bytes)));
    return ISORAND_OK;
}

/* A table that is to be packed passes through the weights' buffer. */
static isorand_status load(isorand_gpu_design *loaded)
{
    const isorand_gpu *gpu = loaded->gpu;
    isorand_gpu_route *route = &loaded->route;
    TRY(isorand_gpu_plan_route(loaded->gpu, &loaded->study, route));
    const size_t lanes = loaded->job.lanes, batch = loaded->batch = route->batch;
    const size_t table_bytes = table_bytes_of(route);
    if (loaded->study.tallies)
        route->job.undecided_room = loaded->undecided_room =
            (uint32_t)isorand_max(isorand_min(isorand_min(lanes * batch, MOST_UNDECIDED),
                                              gpu->budget_bytes / (2 * sizeof(isorand_undecided))),
                                  lanes);
    route->job.indices_at = weight_bytes(route, loaded->batch) / sizeof(uint32_t);
    route->job.totals_at = route->job.indices_at + batch * isorand_gpu_index_words(route);
    const size_t sizes[ISORAND_MAX_BUFFERS] = {
        [TABLE] = table_bytes,
        [WEIGHTS] =
            isorand_max(sizeof(uint32_t) * (route->job.totals_at + batch * loaded->job.scans * route->job.scan_room),
                        route->pack.kernel ? table_bytes : 0),
        [RECORDS] = record_bytes(loaded, loaded->batch) + sizeof(isorand_undecided) * loaded->undecided_room};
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

isorand_status isorand_gpu_load_tallied(isorand_gpu_design *loaded, isorand_gpu *gpu, const isorand_design *design,
                                        const isorand_bounds *bounds, uint64_t replicates, uint64_t chunk)
{
    *loaded = (isorand_gpu_design){gpu,
                                   gpu->stream,
                                   {design, replicates, isorand_gpu_chunk(gpu, chunk), bounds != NULL},
                                   bounds,
                                   .job = design->job};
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
    return isorand_gpu_load_tallied(loaded, gpu, design, NULL, replicates, chunk);
}

void isorand_gpu_release_design(isorand_gpu_design *loaded)
{
    isorand_gpu_free(loaded->gpu, loaded->stream, loaded->buffers, ISORAND_MAX_BUFFERS, true);
}

static isorand_status start(isorand_gpu_design *loaded, uint64_t first, uint32_t count)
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
    if (route->job.joins || loaded->study.tallies)
        TRY(clear(loaded, RECORDS, record_bytes(loaded, count)));
    for (uint32_t unit = 0; unit < loaded->job.units; unit += route->tile_units) {
        if (route->tile_units < loaded->job.units)
            TRY(upload_tile(loaded, TABLE, unit));
        TRY(run_step(loaded, &route->sum));
    }
    if (route->has_running_sums)
        TRY(run_step(loaded, &route->end_runs));
    TRY(run_step(loaded, &route->select));
    TRY(run_step(loaded, &route->count));
    TRY(run_step(loaded, &route->total));
    return run_step(loaded, &route->scan);
}

isorand_status isorand_gpu_start(isorand_gpu_design *loaded, uint64_t first, uint32_t count)
{
    isorand_status status;
    TRY(isorand_gpu_enter(loaded->gpu, loaded->stream, true));
    do
        status = start(loaded, first, count);
    while (isorand_gpu_cut_budget(loaded->gpu, status));
    return isorand_gpu_leave(loaded->gpu, status);
}

isorand_status isorand_gpu_collect(isorand_gpu_design *loaded, uint64_t *records)
{
    TRY(isorand_gpu_enter(loaded->gpu, loaded->stream, true));
    return isorand_gpu_leave(loaded->gpu,
                             download(loaded, 0, record_bytes(loaded, loaded->route.job.replicates), records));
}

isorand_status isorand_gpu_resample(isorand_gpu_design *loaded, uint64_t first, uint32_t count, uint64_t *records)
{
    TRY(isorand_gpu_start(loaded, first, count));
    return isorand_gpu_collect(loaded, records);
}

static isorand_status collect_tallies(const isorand_gpu_design *loaded, isorand_lane_tally *tallies,
                                      isorand_undecided *undecided, uint32_t *count)
{
    TRY(download(loaded, 0, sizeof *count, count));
    if (*count > loaded->undecided_room)
        return ISORAND_OK;
    TRY(download(loaded, sizeof(uint32_t) * ISORAND_TALLIES_AT, loaded->job.lanes * sizeof *tallies, tallies));
    TRY(download(loaded, record_bytes(loaded, 0), *count * sizeof *undecided, undecided));
    for (size_t j = 0; j < *count; j++)
        if (undecided[j].lane >= loaded->study.design->used_lanes ||
            undecided[j].replicate >= loaded->route.job.replicates)
            return fail(ISORAND_EDEVICE, "%s left a sum undecided that was not in its batch",
                        loaded->gpu->facts.info.name);
    return ISORAND_OK;
}

isorand_status isorand_gpu_collect_tallies(isorand_gpu_design *loaded, isorand_lane_tally *tallies,
                                           isorand_undecided *undecided, uint32_t *undecided_count)
{
    TRY(isorand_gpu_enter(loaded->gpu, loaded->stream, true));
    return isorand_gpu_leave(loaded->gpu, collect_tallies(loaded, tallies, undecided, undecided_count));
}
