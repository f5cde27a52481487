/* Every check of a request that does not depend on the device; parameters.c has each operation's own. */
#include "platform/float_mode.h"
#include "profile.h"

static isorand_status not_in_profile(const isorand_array *a, const char *option, uint32_t bit)
{
    char others[256] = "";
    for (unsigned p = 0; p < PROFILE_COUNT; p++)
        if (isorand_profiles[p]->options & bit)
            isorand_list_name(others, sizeof others, isorand_profiles[p]->name);
    return fail(ISORAND_EINVAL, "profile %s has no %s; leave it out, or use one of %s",
                isorand_profile_name(a->profile), option, others);
}

isorand_status isorand_check_start(const isorand_array *a, bool resumed)
{
    const isorand_profile_def *profile = isorand_profiles[a->profile];
    const uint32_t lacks = ~profile->options;
    const bool has_state = (a->state[0] | a->state[1] | a->state[2] | a->state[3] | a->state[4] | a->state[5]) != 0;
    if (a->reserved[0] != 0 || a->flags >= 2 * ISORAND_ANY_SPREAD)
        return fail(ISORAND_EINVAL, "the array has a reserved field or flag set; zero-initialise it");
    if (a->substream && lacks & ISORAND_HAS_SUBSTREAM)
        return not_in_profile(a, "substream", ISORAND_HAS_SUBSTREAM);
    if (a->position && lacks & ISORAND_HAS_POSITION)
        return not_in_profile(a, "position", ISORAND_HAS_POSITION);
    if (a->card && lacks & ISORAND_HAS_CARD)
        return not_in_profile(a, "card", ISORAND_HAS_CARD);
    if (a->flags & ISORAND_USE_STATE && lacks & ISORAND_HAS_STATE)
        return not_in_profile(a, "explicit state", ISORAND_HAS_STATE);
    if (a->flags & ISORAND_USE_STATE ? a->seed || a->substream : has_state)
        return fail(ISORAND_EINVAL, "give either a seed and substream, or a state with ISORAND_USE_STATE, not both");
    if (a->substream > profile->last_substream)
        return fail(ISORAND_EINVAL, "substream %" PRIu64 " is past %s's last, %" PRIu64, a->substream, profile->name,
                    profile->last_substream);
    if (a->position > profile->last_position && !(resumed && profile->replays_position))
        return fail(ISORAND_EINVAL, "position %" PRIu64 " is past %s's last, %" PRIu64, a->position, profile->name,
                    profile->last_position);
    return ISORAND_OK;
}

static isorand_status check_replicates(const isorand_array *a, uint32_t options, uint64_t first, uint64_t count)
{
    const uint64_t n = a->sample_size;
    if (n == 0)
        return count == 0 ? ISORAND_OK : fail(ISORAND_EINVAL, "%s needs a sample size", isorand_op_name(a->op));
    if (a->op == ISORAND_PERMUTATION && (first % n || count % n))
        return fail(ISORAND_EINVAL,
                    "%" PRIu64 " elements from index %" PRIu64 " are not whole permutations of %" PRIu64
                    "; both must be multiples of it",
                    count, first, n);
    if (!(options & ISORAND_HAS_REPLICATES) && (first > n || count > n - first))
        return isorand_not_in_row(a, "replicate but the first",
                                  "give each one a seed or substream of its own, or use v1");
    return ISORAND_OK;
}

static isorand_status check_window(isorand_array *a, const isorand_row_def *row, uint32_t options, uint64_t first,
                                   uint64_t count)
{
    if (isorand_has_replicates(a->op)) {
        TRY(check_replicates(a, options, first, count));
        if (a->sample_size == 0)
            return ISORAND_OK;
    }
    if (options & ISORAND_NEEDS_TOTAL && a->total == 0) {
        if (first > 0)
            return fail(ISORAND_EINVAL,
                        "every element of %s %s depends on the array's length, so a window from index %" PRIu64
                        " needs the total",
                        isorand_profile_name(a->profile), isorand_op_name(a->op), first);
        a->total = count;
    }
    if (a->total && (first > a->total || count > a->total - first))
        return fail(ISORAND_EINVAL, "%" PRIu64 " elements from index %" PRIu64 " do not fit in a total of %" PRIu64,
                    count, first, a->total);
    const uint64_t last = isorand_profiles[a->profile]->last_index(a, row);
    if (a->total && a->total - 1 > last)
        return fail(ISORAND_EINVAL,
                    "an array of %" PRIu64 " is too long for %s %s %s, whose last index here is %" PRIu64, a->total,
                    isorand_profile_name(a->profile), isorand_op_name(a->op), isorand_dtype_name(a->dtype), last);
    if (count && (first > last || count - 1 > last - first))
        return fail(
            ISORAND_EINVAL,
            "%" PRIu64 " elements from index %" PRIu64 " pass the end of %s %s %s, whose last index here is %" PRIu64,
            count, first, isorand_profile_name(a->profile), isorand_op_name(a->op), isorand_dtype_name(a->dtype), last);
    return ISORAND_OK;
}

/* Sets the total to the length of the whole. */
static isorand_status check_region(isorand_array *a, uint64_t first, uint64_t count)
{
    const isorand_region *r = a->region;
    uint64_t product = 1;
    if (isorand_has_replicates(a->op))
        return isorand_not_in_row(a, "blocks", "its windows are whole replicates");
    if (r->rank > ISORAND_MAX_RANK)
        return fail(ISORAND_EINVAL, "a block has at most %d axes, not %zu", ISORAND_MAX_RANK, r->rank);
    for (size_t axis = 0; axis < r->rank; axis++) {
        if (r->corner[axis] > r->whole[axis] || r->shape[axis] > r->whole[axis] - r->corner[axis])
            return fail(ISORAND_EINVAL,
                        "the block lies outside the whole: on axis %zu, %" PRIu64 " elements from %" PRIu64
                        " do not fit in %" PRIu64,
                        axis, r->shape[axis], r->corner[axis], r->whole[axis]);
        if (__builtin_mul_overflow(product, isorand_max(r->whole[axis], 1), &product))
            return fail(ISORAND_EINVAL, "the whole has 2^64 elements or more; give its parts substreams of their own");
    }
    const uint64_t total = isorand_elements(r->rank, r->whole), elements = isorand_elements(r->rank, r->shape);
    if (a->total && a->total != total)
        return fail(ISORAND_EINVAL, "the whole has %" PRIu64 " elements, and the total is %" PRIu64 "; leave it out",
                    total, a->total);
    if (first > elements || count > elements - first)
        return fail(ISORAND_EINVAL, "%" PRIu64 " elements from index %" PRIu64 " do not fit in a block of %" PRIu64,
                    count, first, elements);
    a->total = total;
    return ISORAND_OK;
}

ISORAND_NOINLINE isorand_status isorand_make_request(const isorand_array *array, uint64_t first, uint64_t count,
                                                     bool resumed, isorand_request *request,
                                                     const isorand_row_def **row)
{
    if (!array)
        return fail(ISORAND_EINVAL, "the array is NULL");
    *request = (isorand_request){*array, first, count, NULL};
    isorand_array *a = &request->array;
    TRY(isorand_find_row(a, row));
    const uint32_t options = isorand_row_options(a, *row);
    TRY(isorand_check_start(a, resumed));
    TRY(isorand_check_parameters(a, options));
    if (isorand_profiles[a->profile]->check)
        TRY(isorand_profiles[a->profile]->check(a));
    if (!a->region)
        return check_window(a, *row, options, first, count);
    TRY(check_region(a, first, count));
    return check_window(a, *row, options, 0, a->total);
}

isorand_status isorand_validate(const isorand_array *array, uint64_t first, uint64_t count)
{
    isorand_request request;
    const isorand_row_def *row;
    RETURN_IN_DEFAULT_MODE(isorand_make_request(array, first, count, false, &request, &row));
}
