/* A test needs only the side of the observed statistic on which a replicate lies. A screen tells that from the first
 * group's sum of short integers, which stand for a column's values, and leaves open the few replicates that their
 * rounding or a tie rule could turn. core/stats/matrix/screen.c finds the bounds. Compiles as C, CUDA and OpenCL C. */
#ifndef ISORAND_BACKEND_SCREEN_H
#define ISORAND_BACKEND_SCREEN_H

#include <isorand/element/port.h>

#if defined(ISORAND_OPENCL_C)
#define isorand_abs_f32(x) fabs(x)
#elif defined(__CUDACC__)
#define isorand_abs_f32(x) fabsf(x)
#else
#define isorand_abs_f32(x) __builtin_fabsf(x)
#endif

/* Where the statistic rises with the sum alone: a sum below `low` is less, and one above `high` is greater.
 * The others are ties if `is_exact` is 1, and open if it is 0. */
typedef struct {
    int32_t low, high, is_exact;
} isorand_screen_bounds;

/* Where the sum of squares matters too, the two sides part along a curve. The bounds then only name the sum that ties,
 * if `is_exact` is 1 and the squares add up to `tied_squares`. */
typedef struct {
    float centre, slack;
    float base, per_sum, per_square, margin;
    int32_t tied_squares;
} isorand_screen_curve;

/* Each is 0 or 1. A replicate that is none of them is a tie. */
typedef struct {
    int32_t is_less, is_greater, is_open;
} isorand_side;

ISORAND_INLINE isorand_side isorand_side_of_bounds(isorand_screen_bounds bounds, int32_t sum)
{
    const int32_t is_less = sum<bounds.low, is_greater = sum> bounds.high;
    const isorand_side side = {is_less, is_greater, (is_less | is_greater | bounds.is_exact) ^ 1};
    return side;
}

ISORAND_INLINE float isorand_height_of(isorand_screen_curve curve, int32_t sum, int32_t squares)
{
    return curve.base + curve.per_sum * (float)sum + curve.per_square * (float)squares;
}

/* The slack and the margin allow for any rounding of these floats, fused or not. */
ISORAND_INLINE isorand_side isorand_side_of_curve(isorand_screen_bounds bounds, isorand_screen_curve curve, int32_t sum,
                                                  int32_t squares)
{
    const float distance = (float)sum - curve.centre, least = distance - curve.slack, most = distance + curve.slack;
    const float height = isorand_height_of(curve, sum, squares);
    const int32_t is_less = most * isorand_abs_f32(most) < height - curve.margin;
    const int32_t is_greater = least * isorand_abs_f32(least) > height + curve.margin;
    const int32_t is_tied = bounds.is_exact & (sum == bounds.low) & (squares == curve.tied_squares);
    const isorand_side side = {is_less, is_greater, (is_less | is_greater | is_tied) ^ 1};
    return side;
}

/* How far a statistic lies to the side that is tested: the larger of it times each of these, which are 1 or -1. */
typedef struct {
    float one, other;
} isorand_directions;

ISORAND_INLINE float isorand_directed(isorand_directions directions, float distance)
{
    const float one = directions.one * distance, other = directions.other * distance;
    return one > other ? one : other;
}

/* For max-T. A statistic's score, which rises with it, is its sum's signed squared distance from a curve's centre over
 * the curve's height. Returns 0 only if the score, in the directions tested, is sure to be below `record`. */
ISORAND_INLINE int32_t isorand_may_reach(isorand_screen_curve curve, isorand_directions directions, float height,
                                         int32_t sum, float record)
{
    const float most = isorand_directed(directions, (float)sum - curve.centre) + curve.slack;
    return !(most * isorand_abs_f32(most) < record * height - isorand_abs_f32(record) * curve.margin);
}

#endif
