/* Successive calls on a stateful library's generator: each is a fill at the current position. */
#include <stdlib.h>
#include <string.h>

#include "backend/float_mode.h"
#include "device.h"

/* A profile with an explicit state folds its position into it from here on, so that it never runs out. */
#define REBASE_POSITION (UINT64_C(1) << 61)

struct isorand_generator {
    isorand_array start; /* only the fields that say where the generator stands */
    isorand_cursor cursor;
    isorand_array held;  /* the call whose element `held_index` is held over */
    uint64_t held_index; /* odd, or 0 for none */
    bool spent;
};

/* `call` with the generator's fields taken from `start`. */
static isorand_array placed(isorand_array call, const isorand_array *start)
{
    call.profile = start->profile;
    call.flags = (call.flags & ~(uint32_t)ISORAND_USE_STATE) | (start->flags & ISORAND_USE_STATE);
    call.seed = start->seed;
    call.substream = start->substream;
    call.position = start->position;
    call.card = start->card;
    memcpy(call.state, start->state, sizeof call.state);
    return call;
}

isorand_status isorand_generator_copy(isorand_generator **copy, const isorand_generator *gen)
{
    if (!copy || !gen)
        return fail(ISORAND_EINVAL, "isorand_generator_copy was given NULL");
    *copy = malloc(sizeof **copy);
    if (!*copy)
        return fail(ISORAND_ENOMEM, "out of memory for a generator");
    **copy = *gen;
    return ISORAND_OK;
}

isorand_status isorand_generator_open(isorand_generator **gen, const isorand_array *start)
{
    if (!gen || !start || !isorand_profile_name(start->profile))
        return fail(ISORAND_EINVAL, "a generator needs a place for its handle, and an array with a known profile");
    const isorand_profile_def *profile = isorand_profiles[start->profile];
    *gen = NULL;
    if (!(profile->options & ISORAND_HAS_POSITION))
        return fail(ISORAND_EINVAL,
                    "profile %s has no generator that moves; give each call a substream, a key or a window of its own",
                    profile->name);
    TRY(isorand_check_start(start, false));
    const isorand_generator fresh = {.start = placed((isorand_array){.op = ISORAND_BITS}, start)};
    if (profile->check)
        TRY(profile->check(&fresh.start));
    return isorand_generator_copy(gen, &fresh);
}

void isorand_generator_close(isorand_generator *gen)
{
    free(gen);
}

void isorand_generator_tell(const isorand_generator *gen, isorand_array *start)
{
    *start = gen->start;
}

isorand_status isorand_generator_skip(isorand_generator *gen, const uint64_t distance[4])
{
    if (!gen || !distance)
        return fail(ISORAND_EINVAL, "isorand_generator_skip was given NULL");
    const isorand_profile_def *profile = isorand_profiles[gen->start.profile];
    isorand_array moved = gen->start;
    if (profile->skip_step && moved.position % profile->skip_step != 0)
        profile->rebase(&moved, (const uint64_t[4]){profile->skip_step - moved.position % profile->skip_step});
    if (distance[1] || distance[2] || distance[3] || distance[0] > UINT64_MAX - moved.position) {
        if (!profile->rebase)
            return fail(ISORAND_EINVAL, "that distance takes %s past its last position, %" PRIu64, profile->name,
                        profile->last_position);
        profile->rebase(&moved, distance);
    } else {
        moved.position += distance[0];
    }
    TRY(isorand_check_start(&moved, false));
    if (profile->check)
        TRY(profile->check(&moved));
    gen->start = moved;
    gen->held_index = 0;
    gen->cursor.holds_normal = false;
    return ISORAND_OK;
}

static isorand_status check_call(const isorand_generator *gen, const isorand_array *call, uint64_t count)
{
    if (!gen || !call)
        return fail(ISORAND_EINVAL, "isorand_generator_draw was given NULL");
    if ((call->profile && call->profile != gen->start.profile) || call->flags & ISORAND_USE_STATE || call->seed ||
        call->substream || call->position || call->card)
        return fail(
            ISORAND_EINVAL,
            "a generator has its own profile, seed, substream, position, card and state; leave them zero in the call");
    if (call->total && call->total != count)
        return fail(ISORAND_EINVAL,
                    "a generator's call is a whole array, so its total is the count, %" PRIu64 ", not %" PRIu64, count,
                    call->total);
    if (gen->spent)
        return fail(ISORAND_EINVAL, "this %s generator has made the last call that the profile defines; open a new one",
                    isorand_profile_name(gen->start.profile));
    return ISORAND_OK;
}

static void move_on(isorand_generator *gen, const isorand_request *request, const isorand_row_def *row)
{
    if (isorand_row_access(row) == ISORAND_SERIAL) {
        gen->start.position = request->count > 0 ? gen->cursor.end_position : gen->start.position;
        return;
    }
    const uint64_t distance = isorand_profiles[gen->start.profile]->distance(request);
    gen->spent = distance >= UINT64_MAX - gen->start.position;
    gen->start.position = gen->spent ? UINT64_MAX : gen->start.position + distance;
}

static ISORAND_NOINLINE isorand_status draw(isorand_generator *gen, isorand_device *dev, const isorand_array *call,
                                            uint64_t count, isorand_mem mem)
{
    TRY(check_call(gen, call, count));
    const isorand_profile_def *profile = isorand_profiles[gen->start.profile];
    if (profile->rebase && gen->start.position >= REBASE_POSITION)
        profile->rebase(&gen->start, (const uint64_t[4]){0});
    isorand_array array = placed(*call, &gen->start);
    if (array.op == ISORAND_PERMUTATION && array.sample_size == 0)
        array.sample_size = count;
    isorand_request request;
    const isorand_row_def *row;
    TRY(isorand_make_request(&array, 0, count, true, &request, &row));
    TRY(isorand_check_mem(dev, mem, request.array.dtype, count));
    request.cursor = &gen->cursor;
    const bool in_pairs = row->options & ROW_HOLDS_ODD && count > 0;
    if (in_pairs && gen->held_index) {
        const size_t size = isorand_dtype_size(request.array.dtype);
        TRY(isorand_run(dev, &(isorand_request){gen->held, gen->held_index, 1, &gen->cursor}, row, mem));
        mem.offset_bytes += size;
        mem.size_bytes -= size;
        request.count--;
    }
    TRY(isorand_run(dev, &request, row, mem));
    if (in_pairs) {
        gen->held = request.array;
        gen->held_index = request.count % 2 ? request.count : 0;
    }
    move_on(gen, &request, row);
    return ISORAND_OK;
}

isorand_status isorand_generator_draw(isorand_generator *gen, isorand_device *dev, const isorand_array *call,
                                      uint64_t count, isorand_mem mem)
{
    RETURN_IN_DEFAULT_MODE(draw(gen, dev, call, count, mem));
}

isorand_status isorand_generator_shuffle(isorand_generator *gen, isorand_device *dev, const void *from, void *to,
                                         uint64_t count, size_t item_bytes)
{
    uint64_t size_bytes;
    if (__builtin_mul_overflow(count, isorand_max(item_bytes, sizeof(uint64_t)), &size_bytes) ||
        (count > 0 && (!from || !to)))
        return fail(ISORAND_EINVAL, "a shuffle needs two arrays that hold %" PRIu64 " items of %zu bytes", count,
                    item_bytes);
    size_bytes = count * item_bytes;
    if ((uintptr_t)from < (uintptr_t)to + size_bytes && (uintptr_t)to < (uintptr_t)from + size_bytes)
        return fail(ISORAND_EINVAL, "a shuffle makes a copy, so its two arrays must not overlap");
    uint64_t *order = malloc(isorand_max(count, 1) * sizeof *order);
    if (!order)
        return fail(ISORAND_ENOMEM, "out of memory for shuffling %" PRIu64 " items", count);
    const isorand_array call = {.op = ISORAND_PERMUTATION, .dtype = ISORAND_U64};
    const isorand_status status =
        isorand_generator_draw(gen, dev, &call, count, isorand_host_mem(order, count * sizeof *order));
    for (uint64_t i = 0; i < count && status == ISORAND_OK; i++)
        memcpy((char *)to + i * item_bytes, (const char *)from + order[i] * item_bytes, item_bytes);
    free(order);
    return status;
}
