/* Successive calls on a generator: each is a fill from where the last one left it. A stateful library's generator moves
 * as it does there. v1 and philox take the next window of their stream, and the keyed profiles split their key. */
#include <stdlib.h>
#include <string.h>

#include "backend/transform.h"
#include "device.h"
#include "platform/float_mode.h"

/* A profile with an explicit state folds its position into it from here on, so that it never runs out. */
#define REBASE_POSITION (UINT64_C(1) << 61)
/* A generator of v1 stays below this word. Spare words go by an element's index, whatever its width, so 64-bit draws
 * that can need them are taken from this index on, where no 32-bit draw has been and no permutation's keys are. */
#define STREAM_WORDS (UINT64_C(1) << 61)

typedef enum { BY_POSITION, BY_WINDOW, BY_KEY } movement;

struct isorand_generator {
    isorand_array start; /* only the fields that say where the generator stands */
    isorand_bookmark bookmark;
    isorand_array held;  /* the call whose element `held_index` is held over */
    uint64_t held_index; /* odd, or 0 for none */
    bool spent;
};

static movement movement_of(isorand_profile profile)
{
    return isorand_profiles[profile]->options & ISORAND_HAS_POSITION ? BY_POSITION
           : profile == ISORAND_V1 || profile == ISORAND_PHILOX      ? BY_WINDOW
                                                                     : BY_KEY;
}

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

static isorand_status check_place(isorand_array start, bool resumed)
{
    const isorand_profile_def *profile = isorand_profiles[start.profile];
    if (movement_of(start.profile) == BY_WINDOW) {
        if (start.position > STREAM_WORDS)
            return fail(ISORAND_EINVAL, "position %" PRIu64 " is past %s's last, %" PRIu64, start.position,
                        profile->name, STREAM_WORDS);
        start.position = 0;
    }
    TRY(isorand_check_start(&start, resumed));
    start = placed((isorand_array){.op = ISORAND_BITS}, &start);
    return profile->check ? profile->check(&start) : ISORAND_OK;
}

static isorand_status open_at(isorand_generator **gen, const isorand_array *start, bool resumed)
{
    if (!gen || !start || !isorand_profile_name(start->profile))
        return fail(ISORAND_EINVAL, "a generator needs a place for its handle, and an array with a known profile");
    *gen = NULL;
    TRY(check_place(*start, resumed));
    const isorand_generator fresh = {.start = placed((isorand_array){.op = ISORAND_BITS}, start)};
    return isorand_generator_copy(gen, &fresh);
}

isorand_status isorand_generator_open(isorand_generator **gen, const isorand_array *start)
{
    return open_at(gen, start, false);
}

void isorand_generator_save(const isorand_generator *gen, isorand_generator_state *state)
{
    const isorand_cursor *cursor = &gen->bookmark.cursor;
    *state = (isorand_generator_state){.start = gen->start,
                                       .held = gen->held_index ? gen->held : (isorand_array){.op = ISORAND_BITS},
                                       .held_index = gen->held_index,
                                       .held_normal = cursor->holds_normal ? cursor->held_normal : 0,
                                       .holds_normal = cursor->holds_normal,
                                       .spent = gen->spent};
}

static ISORAND_NOINLINE isorand_status restore(isorand_generator **gen, const isorand_generator_state *state)
{
    isorand_request held = {.count = 0};
    const isorand_row_def *row;
    if (!state || (state->reserved[0] | state->reserved[1] | state->reserved[2] | state->reserved[3]))
        return fail(ISORAND_EINVAL, "a generator's state is NULL, or comes from a later isorand than " ISORAND_VERSION);
    if (state->held.region)
        return fail(ISORAND_EINVAL, "the state holds a block, which no generator can have made");
    if (state->held_index) {
        TRY(isorand_make_request(&state->held, state->held_index, 1, true, &held, &row));
        if (state->held.profile != state->start.profile || !(row->options & ROW_HOLDS_ODD))
            return fail(ISORAND_EINVAL, "the state holds a value that its generator cannot have made");
    }
    TRY(open_at(gen, &state->start, true));
    (*gen)->held = held.array;
    (*gen)->held_index = state->held_index;
    (*gen)->bookmark.cursor.holds_normal = state->holds_normal != 0;
    (*gen)->bookmark.cursor.held_normal = state->held_normal;
    (*gen)->spent = state->spent != 0;
    return ISORAND_OK;
}

isorand_status isorand_generator_restore(isorand_generator **gen, const isorand_generator_state *state)
{
    RETURN_IN_DEFAULT_MODE(restore(gen, state));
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
    if (movement_of(moved.profile) == BY_KEY)
        return fail(ISORAND_EINVAL, "a generator of %s splits its key, and has no position to move", profile->name);
    if (profile->skip_step && moved.position % profile->skip_step != 0)
        profile->rebase(&moved, (const uint64_t[4]){profile->skip_step - moved.position % profile->skip_step});
    if (distance[1] || distance[2] || distance[3] || distance[0] > UINT64_MAX - moved.position) {
        if (!profile->rebase)
            return fail(ISORAND_EINVAL, "that distance takes %s past its last position, %" PRIu64, profile->name,
                        movement_of(moved.profile) == BY_WINDOW ? STREAM_WORDS : profile->last_position);
        profile->rebase(&moved, distance);
    } else {
        moved.position += distance[0];
    }
    TRY(check_place(moved, false));
    gen->start = moved;
    gen->held_index = 0;
    gen->bookmark.cursor.holds_normal = false;
    return ISORAND_OK;
}

static isorand_status check_call(const isorand_generator *gen, const isorand_array *call, uint64_t total)
{
    if (!gen || !call)
        return fail(ISORAND_EINVAL, "a generator's call was given NULL");
    if ((call->profile && call->profile != gen->start.profile) || call->flags & ISORAND_USE_STATE || call->seed ||
        call->substream || call->position || call->card)
        return fail(
            ISORAND_EINVAL,
            "a generator has its own profile, seed, substream, position, card and state; leave them zero in the call");
    if (call->region || call->op == ISORAND_BROWNIAN)
        return fail(ISORAND_EINVAL,
                    "a generator makes neither a block nor a Brownian path, as each belongs to a seed; use a fill");
    if (call->total && call->total != total)
        return fail(ISORAND_EINVAL,
                    "a generator's call is a whole array, so its total is the count, %" PRIu64 ", not %" PRIu64, total,
                    call->total);
    if (gen->spent)
        return fail(ISORAND_EINVAL, "this %s generator has made the last call that the profile defines; open a new one",
                    isorand_profile_name(gen->start.profile));
    return ISORAND_OK;
}

/* Moves a request of v1 or philox to the first replicate, pair of f64 normals or element whose words are all unused,
 * and gives the position after it. */
static isorand_status take_next_window(isorand_request *whole, const isorand_row_def *row, uint64_t *position)
{
    const isorand_array *a = &whole->array;
    const uint64_t words = isorand_recipes[row->kernel].draw_bytes == 8 || isorand_span(a) > UINT64_C(1) << 32 ? 2 : 1;
    const uint64_t unit = a->sample_size ? a->sample_size : a->op == ISORAND_NORMAL ? words : 1;
    const uint64_t units = isorand_div_up(whole->count, unit), start = isorand_div_up(*position, unit * words);
    if (units == 0)
        return ISORAND_OK;
    if (units > STREAM_WORDS / (unit * words) || start > STREAM_WORDS / (unit * words) - units)
        return fail(ISORAND_EINVAL, "%" PRIu64 " more elements take this %s generator past its last position, %" PRIu64,
                    whole->count, isorand_profile_name(a->profile), STREAM_WORDS);
    const bool wide_spares = words == 2 && isorand_stage_retries(isorand_recipes[row->kernel].stage);
    whole->first = start * unit + (wide_spares ? STREAM_WORDS : 0);
    *position = (start + units) * unit * words;
    return ISORAND_OK;
}

/* The request for a whole call, and where it leaves the generator unless that moves by position. */
static isorand_status place_call(const isorand_generator *gen, const isorand_array *call, uint64_t total,
                                 isorand_request *whole, const isorand_row_def **row, isorand_array *after)
{
    const movement how = movement_of(gen->start.profile);
    isorand_array array = placed(*call, &gen->start);
    *after = gen->start;
    array.total = 0;
    if (array.op == ISORAND_PERMUTATION && array.sample_size == 0)
        array.sample_size = total;
    if (how == BY_KEY) {
        uint64_t keys[2];
        TRY(isorand_split(array.profile, array.seed, 2, keys));
        after->seed = keys[0];
        array.seed = keys[1];
    }
    array.position = how == BY_WINDOW ? 0 : array.position;
    TRY(isorand_make_request(&array, 0, total, true, whole, row));
    return how == BY_WINDOW ? take_next_window(whole, *row, &after->position) : ISORAND_OK;
}

static void move_position(isorand_generator *gen, const isorand_request *whole, const isorand_row_def *row)
{
    if (isorand_row_access(row) == ISORAND_SERIAL) {
        gen->start.position = whole->count > 0 ? gen->bookmark.cursor.end_position : gen->start.position;
        return;
    }
    const uint64_t distance = isorand_profiles[gen->start.profile]->distance(whole);
    gen->spent = distance >= UINT64_MAX - gen->start.position;
    gen->start.position = gen->spent ? UINT64_MAX : gen->start.position + distance;
}

/* PyTorch's held normal must last until the call's last window, since each window replays those before it. */
static isorand_status run_part(isorand_generator *gen, isorand_device *dev, isorand_request part, bool last,
                               const isorand_row_def *row, isorand_mem mem)
{
    isorand_cursor *cursor = part.cursor = &gen->bookmark.cursor;
    const bool holds_normal = cursor->holds_normal;
    const double held_normal = cursor->held_normal;
    if (isorand_profiles[part.array.profile]->rebase)
        return isorand_run_window(dev, part, row, &gen->bookmark, mem);
    TRY(isorand_run(dev, &part, row, mem));
    if (!last) {
        cursor->holds_normal = holds_normal;
        cursor->held_normal = held_normal;
    }
    return ISORAND_OK;
}

static ISORAND_NOINLINE isorand_status draw(isorand_generator *gen, isorand_device *dev, const isorand_array *call,
                                            uint64_t total, uint64_t first, uint64_t count, isorand_mem mem)
{
    TRY(check_call(gen, call, total));
    const isorand_profile_def *profile = isorand_profiles[gen->start.profile];
    if (profile->rebase && gen->start.position >= REBASE_POSITION)
        profile->rebase(&gen->start, (const uint64_t[4]){0});
    isorand_request whole;
    const isorand_row_def *row;
    isorand_array after;
    TRY(place_call(gen, call, total, &whole, &row, &after));
    const uint64_t unit = call->op == ISORAND_PERMUTATION ? isorand_max(whole.array.sample_size, 1) : 1;
    if (first > total || count > total - first || (count == 0 && total > 0) || first % unit || count % unit)
        return fail(ISORAND_EINVAL,
                    "%" PRIu64 " elements from index %" PRIu64 " are no window of a call for %" PRIu64
                    "; it must lie within the call, not be empty, and hold whole permutations",
                    count, first, total);
    TRY(isorand_check_mem(dev, mem, whole.array.dtype, count));
    const bool last = first + count == total, in_pairs = row->options & ROW_HOLDS_ODD && total > 0;
    const bool starts_held = in_pairs && gen->held_index;
    if (starts_held && first == 0) {
        const size_t size = isorand_dtype_size(whole.array.dtype);
        TRY(isorand_run(dev, &(isorand_request){gen->held, gen->held_index, 1, &gen->bookmark.cursor}, row, mem));
        mem.offset_bytes += size;
        mem.size_bytes -= size;
        first++, count--;
    }
    TRY(run_part(gen, dev, (isorand_request){whole.array, whole.first + first - starts_held, count, NULL}, last, row,
                 mem));
    if (!last)
        return ISORAND_OK;
    whole.count -= starts_held;
    if (in_pairs) {
        gen->held = whole.array;
        gen->held_index = whole.count % 2 ? whole.count : 0;
    }
    if (movement_of(after.profile) == BY_POSITION)
        move_position(gen, &whole, row);
    else
        gen->start = after;
    return ISORAND_OK;
}

isorand_status isorand_generator_draw(isorand_generator *gen, isorand_device *dev, const isorand_array *call,
                                      uint64_t count, isorand_mem mem)
{
    RETURN_IN_DEFAULT_MODE(draw(gen, dev, call, count, 0, count, mem));
}

isorand_status isorand_generator_window(isorand_generator *gen, isorand_device *dev, const isorand_array *call,
                                        uint64_t first, uint64_t count, isorand_mem mem)
{
    RETURN_IN_DEFAULT_MODE(draw(gen, dev, call, call ? call->total : 0, first, count, mem));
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
