/* The table of rows: finding one, and listing them. */
#include "profile.h"

const isorand_profile_def *const isorand_profiles[PROFILE_COUNT] = {
    [ISORAND_V1] = &isorand_profile_v1,
    [ISORAND_PHILOX] = &isorand_profile_philox,
    [ISORAND_MLX] = &isorand_profile_mlx,
    [ISORAND_MLX_GLOBAL] = &isorand_profile_mlx_global,
    [ISORAND_JAX] = &isorand_profile_jax,
    [ISORAND_JAX_LEGACY] = &isorand_profile_jax_legacy,
    [ISORAND_NUMPY] = &isorand_profile_numpy,
    [ISORAND_XOSHIRO] = &isorand_profile_xoshiro,
    [ISORAND_XOSHIRO_SUBSTREAM] = &isorand_profile_xoshiro_substream,
    [ISORAND_CURAND] = &isorand_profile_curand,
    [ISORAND_CURAND_DEVICE] = &isorand_profile_curand_device,
    [ISORAND_TORCH_CUDA] = &isorand_profile_torch_cuda,
    [ISORAND_TORCH_CPU] = &isorand_profile_torch_cpu,
    [ISORAND_TORCH_CPU_LEGACY] = &isorand_profile_torch_cpu_legacy,
    [ISORAND_JAX_0_12_1] = &isorand_profile_jax_0_12_1,
    [ISORAND_A1111] = &isorand_profile_a1111,
};

static isorand_dtype default_type(const isorand_profile_def *profile, isorand_op op)
{
    if (profile->default_types[op] != ISORAND_DEFAULT_TYPE)
        return profile->default_types[op];
    switch (op) {
    case ISORAND_BITS: return ISORAND_U32;
    case ISORAND_UNIFORM:
    case ISORAND_DENSE:
    case ISORAND_NORMAL:
    case ISORAND_BROWNIAN: return ISORAND_F32;
    case ISORAND_BERNOULLI: return ISORAND_U8;
    default: return ISORAND_I64;
    }
}

static isorand_status no_such_row(const isorand_array *array)
{
    const isorand_profile_def *profile = isorand_profiles[array->profile];
    const isorand_row_table *rows = profile->rows;
    char types[128] = "", ops[128] = "";
    for (unsigned dtype = ISORAND_U8; dtype < DTYPE_COUNT; dtype++)
        if ((*rows)[array->op][dtype].kernel)
            isorand_list_name(types, sizeof types, isorand_dtype_name((isorand_dtype)dtype));
    if (types[0])
        return fail(ISORAND_EINVAL, "%s %s does not come in %s; use one of %s", profile->name,
                    isorand_op_name(array->op), isorand_dtype_name(array->dtype), types);
    for (unsigned op = 0; op < OP_COUNT; op++)
        if ((*rows)[op][default_type(profile, (isorand_op)op)].kernel)
            isorand_list_name(ops, sizeof ops, isorand_op_name((isorand_op)op));
    return fail(ISORAND_EINVAL, "profile %s has no %s; it has %s", profile->name, isorand_op_name(array->op), ops);
}

isorand_status isorand_find_row(isorand_array *array, const isorand_row_def **row)
{
    if ((unsigned)array->profile >= PROFILE_COUNT || (unsigned)array->op >= OP_COUNT ||
        (unsigned)array->dtype >= DTYPE_COUNT)
        return fail(ISORAND_EINVAL,
                    "profile %u, op %u and dtype %u are not all known to isorand " ISORAND_VERSION
                    "; use the enums of its header",
                    array->profile, array->op, array->dtype);
    const isorand_row_def *types = (*isorand_profiles[array->profile]->rows)[array->op];
    if (array->dtype == ISORAND_DEFAULT_TYPE)
        array->dtype = default_type(isorand_profiles[array->profile], array->op);
    *row = &types[array->dtype];
    return (*row)->kernel ? ISORAND_OK : no_such_row(array);
}

uint32_t isorand_row_options(const isorand_array *array, const isorand_row_def *row)
{
    const uint32_t options = isorand_profiles[array->profile]->options | row->options;
    return array->op == ISORAND_PERMUTATION ? options & ~(uint32_t)ISORAND_NEEDS_TOTAL : options;
}

isorand_access isorand_row_access(const isorand_row_def *row)
{
    const int layout = isorand_recipes[row->kernel].layout;
    return row->kernel == KERNEL_SERIAL || layout == LAYOUT_MT ? ISORAND_SERIAL
           : layout == LAYOUT_XOSHIRO                          ? ISORAND_JUMP
                                                               : ISORAND_DIRECT;
}

isorand_status isorand_row_of(const isorand_array *array, isorand_row *row)
{
    if (!array || !row)
        return fail(ISORAND_EINVAL, "isorand_row_of was given NULL");
    isorand_array resolved = *array;
    const isorand_row_def *def;
    TRY(isorand_find_row(&resolved, &def));
    const isorand_profile_def *profile = isorand_profiles[array->profile];
    const uint32_t options = isorand_row_options(array, def);
    const bool single = isorand_has_replicates(array->op) && !(options & ISORAND_HAS_REPLICATES);
    resolved.sample_size = isorand_max(resolved.sample_size, 1);
    *row = (isorand_row){.profile = array->profile,
                         .op = array->op,
                         .dtype = resolved.dtype,
                         .access = isorand_row_access(def),
                         .fidelity = options & ROW_CLOSE ? ISORAND_CLOSE : ISORAND_EXACT,
                         .options = options & ROW_PUBLIC_OPTIONS,
                         .reproduces = profile->reproduces,
                         .last_substream = profile->last_substream,
                         .last_index = single ? resolved.sample_size - 1 : profile->last_index(&resolved, def)};
    return ISORAND_OK;
}

int isorand_row_at(size_t index, isorand_row *row)
{
    for (unsigned j = 0; j < PROFILE_COUNT * OP_COUNT * DTYPE_COUNT; j++) {
        const unsigned profile = j / (OP_COUNT * DTYPE_COUNT), op = j / DTYPE_COUNT % OP_COUNT, dtype = j % DTYPE_COUNT;
        if ((*isorand_profiles[profile]->rows)[op][dtype].kernel && index-- == 0) {
            const isorand_array array = {
                .profile = (isorand_profile)profile, .op = (isorand_op)op, .dtype = (isorand_dtype)dtype};
            return isorand_row_of(&array, row) == ISORAND_OK;
        }
    }
    return 0;
}

isorand_status isorand_set_defaults(isorand_array *array)
{
    const isorand_row_def *row;
    if (!array)
        return fail(ISORAND_EINVAL, "isorand_set_defaults was given NULL");
    TRY(isorand_find_row(array, &row));
    if (array->op == ISORAND_UNIFORM) {
        array->uniform.low = 0;
        array->uniform.high = 1;
    } else if (array->op == ISORAND_NORMAL) {
        /* Adding -0 changes no value, not even a zero's sign, which is how MLX treats an absent loc. */
        array->normal.mean = array->profile == ISORAND_MLX || array->profile == ISORAND_MLX_GLOBAL ? -0.0 : 0.0;
        array->normal.std = 1;
    }
    return ISORAND_OK;
}
