/* A profile: its sparse table of rows, its limits, and how a request becomes a plan. One file each in profiles/. */
#ifndef ISORAND_CORE_PROFILE_H
#define ISORAND_CORE_PROFILE_H

#include "backend/plan.h"
#include "cpu/oracle/oracle.h"

enum { PROFILE_COUNT = ISORAND_A1111 + 1, OP_COUNT = ISORAND_BROWNIAN + 1, DTYPE_COUNT = ISORAND_F64 + 1 };

/* Beside a row's public options. */
enum {
    ROW_CLOSE = 1 << 16,
    ROW_HOLDS_ODD = 1 << 17, /* the library makes these in pairs, and keeps an odd one for its next such call */
    ROW_PUBLIC_OPTIONS = ROW_CLOSE - 1,
    ROW_BOUNDS = ISORAND_HAS_LOW | ISORAND_HAS_HIGH
};

/* Parameters that v1 refuses and some libraries accept. */
enum {
    ACCEPTS_EQUAL_BOUNDS = 1 << 0,    /* of a uniform */
    ACCEPTS_REVERSED_BOUNDS = 1 << 1, /* likewise */
    ACCEPTS_NO_INTEGERS = 1 << 2,     /* high <= low, which gives low */
    ACCEPTS_NEGATIVE_STD = 1 << 3,
    ACCEPTS_ANY_P = 1 << 4
};

typedef struct {
    isorand_kernel kernel; /* KERNEL_NONE where there is no row */
    uint32_t options;
    isorand_kernel variant; /* for a wide span, or for the row's flag */
} isorand_row_def;

typedef isorand_row_def isorand_row_table[OP_COUNT][DTYPE_COUNT];

#define FLOAT_ROWS(op, name, options)                                                                                  \
    [op][ISORAND_F16] = {KERNEL_##name##_f16, options, KERNEL_NONE},                                                   \
    [op][ISORAND_BF16] = {KERNEL_##name##_bf16, options, KERNEL_NONE},                                                 \
    [op][ISORAND_F32] = {KERNEL_##name##_f32, options, KERNEL_NONE}
#define INDEX_ROWS(op, narrow, wide, options, narrow_variant, wide_variant)                                            \
    [op][ISORAND_U32] = {KERNEL_##narrow, options, KERNEL_##narrow_variant},                                           \
    [op][ISORAND_I32] = {KERNEL_##narrow, options, KERNEL_##narrow_variant},                                           \
    [op][ISORAND_U64] = {KERNEL_##wide, options, KERNEL_##wide_variant},                                               \
    [op][ISORAND_I64] = {KERNEL_##wide, options, KERNEL_##wide_variant}
#define PERMUTATION_ROWS(keys, options) INDEX_ROWS(ISORAND_PERMUTATION, keys, keys, options, NONE, NONE)
#define ROW(op, dtype, name, options) [op][dtype] = {KERNEL_##name, options, KERNEL_NONE}

/* The hooks after `plan` may be NULL. Each takes an array whose row and general parameters are valid. */
typedef struct {
    const char *name, *reproduces;
    const isorand_row_table *rows;
    uint32_t options; /* of every row but permutations, which never need a total */
    uint32_t accepts;
    isorand_dtype default_types[OP_COUNT]; /* where the library's differ from v1's */
    uint64_t last_substream;
    uint64_t last_position; /* where reaching it takes time in proportion, a generator may run on past it */
    bool replays_position;
    uint64_t skip_step; /* a skip starts from the next multiple of this, if it is not 0 */
    uint64_t max_sample_size;
    isorand_status (*oracle)(const isorand_request *request, void *out);
    uint64_t (*last_index)(const isorand_array *array, const isorand_row_def *row);
    /* Finishes a plan that has the row's kernel, the window and the integers' range. */
    void (*plan)(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan);
    isorand_status (*check)(const isorand_array *array);
    /* How far a whole call moves the generator's position. Serial rows report it through the cursor instead. */
    uint64_t (*distance)(const isorand_request *request);
    /* Folds the position and a 256-bit distance into an explicit state. */
    void (*rebase)(isorand_array *start, const uint64_t *distance);
} isorand_profile_def;

extern const isorand_profile_def isorand_profile_v1, isorand_profile_philox, isorand_profile_mlx,
    isorand_profile_mlx_global, isorand_profile_jax, isorand_profile_jax_legacy, isorand_profile_numpy,
    isorand_profile_xoshiro, isorand_profile_xoshiro_substream, isorand_profile_curand, isorand_profile_curand_device,
    isorand_profile_torch_cuda, isorand_profile_torch_cpu, isorand_profile_torch_cpu_legacy, isorand_profile_jax_0_12_1,
    isorand_profile_a1111;
extern const isorand_profile_def *const isorand_profiles[PROFILE_COUNT];

/* rows.c */

/* Resolves the default type in place, and finds the row. */
isorand_status isorand_find_row(isorand_array *array, const isorand_row_def **row);
uint32_t isorand_row_options(const isorand_array *array, const isorand_row_def *row);
isorand_access isorand_row_access(const isorand_row_def *row);

/* validate.c */

/* Checks a window and resolves its array into `request`. `resumed` waives the limit on a replayed position. */
isorand_status isorand_make_request(const isorand_array *array, uint64_t first, uint64_t count, bool resumed,
                                    isorand_request *request, const isorand_row_def **row);
/* Checks the fields that say where a generator starts. */
isorand_status isorand_check_start(const isorand_array *array, bool resumed);

/* parameters.c: checks the parameters of the array's operation, and resolves those that its row lacks. */
isorand_status isorand_check_parameters(isorand_array *array, uint32_t options);
/* Refuses an option that the array's row lacks. */
isorand_status isorand_not_in_row(const isorand_array *array, const char *option, const char *advice);

/* plan.c: the plan, and helpers for the profiles' hooks */

void isorand_make_plan(const isorand_request *request, const isorand_row_def *row, isorand_plan *plan);
/* x rounded to a float type; to f16 and bf16 by way of f32. */
double isorand_round(isorand_dtype dtype, double x);
/* Sets the job's scale, shift and limit, as f64 for that type and as f32 otherwise. */
void isorand_plan_floats(isorand_job *job, isorand_dtype dtype, double scale, double shift, double limit);
/* The same for a uniform whose bounds and width are rounded to `rounding`; the limit is high in the array's type. */
void isorand_plan_bounds(isorand_job *job, const isorand_array *array, isorand_dtype rounding);
/* FINISH_BELOW gives 1 for draws whose top `bits` bits are below `count`. */
void isorand_plan_below(isorand_job *job, uint64_t count, int bits);
/* The paired layout for `draws` draws of the plan's kernel. */
void isorand_plan_paired(isorand_plan *plan, uint64_t draws);
uint64_t isorand_paired_last_index(isorand_kernel kernel);

static inline uint64_t isorand_span(const isorand_array *array)
{
    if (array->op == ISORAND_INTEGER && array->integer.high <= array->integer.low)
        return 1;
    return (uint64_t)array->integer.high - (uint64_t)array->integer.low;
}

static inline bool isorand_is_jax(isorand_profile profile)
{
    return profile == ISORAND_JAX || profile == ISORAND_JAX_LEGACY || profile == ISORAND_JAX_0_12_1;
}

/* The elements of an array of this shape, for one whose count is known to fit. */
static inline uint64_t isorand_elements(size_t rank, const uint64_t *shape)
{
    uint64_t count = 1;
    for (size_t axis = 0; axis < rank; axis++)
        count *= shape[axis];
    return count;
}

static inline bool isorand_has_replicates(isorand_op op)
{
    return op == ISORAND_BOOTSTRAP || op == ISORAND_PERMUTATION;
}

/* cards.c */

/* The name and T of known card number `index`; NULL past the last. */
const char *isorand_card_at(size_t index, uint64_t *threads);

/* names.c */

/* Appends to a comma-separated list. */
void isorand_list_name(char *list, size_t size_bytes, const char *name);

/* A number as the shortest text that reads back the same, for messages. */
typedef struct {
    char text[32];
} isorand_number;
isorand_number isorand_show(double x);

#endif
