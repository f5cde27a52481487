/* The windows that the audit tries on each row. Reports are compared by the names of their cases, so those must last.
 *
 * The basic cases take their parameters in turn, and in the rows of release 0.1 their seeds too: adding one, or
 * changing which are valid, would rename all that follow. So that list is closed, and a test pins it. New cases go in
 * add_further_cases. Each is seeded from its own name, as are all those of newer rows, and so moves no other. */
#include "audit.h"

enum { SMALL_CHUNK = 2048, SMALL_CARD = 768, AROUND = 301 };

typedef struct {
    const isorand_row *row;
    audit_case *cases;
    size_t count;
    uint64_t random;
    bool seeds_in_turn;
} case_list;

/* The rows that release 0.1 had with today's bits. Its cuRAND and PyTorch CUDA normals had others. */
static bool is_of_first_release(const isorand_row *row)
{
    switch (row->profile) {
    case ISORAND_CURAND:
    case ISORAND_CURAND_DEVICE:
    case ISORAND_TORCH_CUDA: return row->op != ISORAND_NORMAL && row->op <= ISORAND_INTEGER;
    case ISORAND_TORCH_CPU:
    case ISORAND_TORCH_CPU_LEGACY: return row->op <= ISORAND_INTEGER;
    default: return row->profile < ISORAND_JAX_0_12_1 && row->op <= ISORAND_PERMUTATION;
    }
}

/* FNV-1a of the case's name with seed 0. The chunk, which no name shows, keeps two cases of one window apart. */
static uint64_t seed_from_name(audit_case c)
{
    char name[ISORAND_DESCRIPTION_BYTES];
    c.array.seed = 0;
    isorand_describe(&c.array, c.first, c.count, name);
    uint64_t hash = isorand_hash_name(0xcbf29ce484222325u, name) + c.chunk;
    return isorand_splitmix64(&hash);
}

/* The basic cases keep below the bounds that these profiles took in the first release. */
static int64_t highest_bound(const isorand_array *a)
{
    if (a->profile == ISORAND_MLX || a->profile == ISORAND_MLX_GLOBAL)
        return 1 << 30;
    return isorand_is_jax(a->profile) && a->dtype == ISORAND_U32 ? UINT32_MAX : INT64_MAX;
}

/* Spans that are never, rarely and often refused, on both sides of each profile's change to wide draws. */
static void vary_integer(isorand_array *a, size_t turn)
{
    static const int64_t bounds[][2] = {{0, 1000},
                                        {-7, 1},
                                        {5, 6},
                                        {0, 268435455},
                                        {0, 268435456},
                                        {-1073741824, 1073741824},
                                        {0, 1500000001},
                                        {0, 3000000000},
                                        {0, 4294967296},
                                        {-1, 4294967296},
                                        {3, INT64_MAX / 4 * 3},
                                        {INT64_MIN, INT64_MAX / 2},
                                        {INT64_MIN, INT64_MAX}};
    size_t valid[LENGTH(bounds)], count = 0;
    for (size_t j = 0; j < LENGTH(bounds); j++) {
        a->integer.low = bounds[j][0];
        a->integer.high = bounds[j][1];
        if (a->integer.high <= highest_bound(a) && isorand_validate(a, 0, 0) == ISORAND_OK)
            valid[count++] = j;
    }
    a->integer.low = bounds[count ? valid[turn % count] : 0][0];
    a->integer.high = bounds[count ? valid[turn % count] : 0][1];
}

/* The next case's array. Each case has other parameters, among them some whose results are subnormal.
 * JAX refuses those, and a refused case would keep its turn for ever. */
static isorand_array next_array(case_list *list, uint64_t sample_size)
{
    static const double bounds[][2] = {{0, 1}, {-3.7, 11.3}, {100, 101}, {-1, 0}, {-3e-5, 7e-5}};
    static const double moments[][2] = {{0, 1}, {0.3, 1.7}, {-1000, 17}, {-0.0, 1e-5}, {1, 30000}};
    static const double odds[] = {0.5, 0.1, 0.999, 0.3, 1, 0.7, 0};
    /* Times with few bits have few terms, which keeps most cases quick. */
    static const double times[][2] = {{0, 1},         {14.5, 0.03125}, {14.6, 0.03}, {-3, 5.25},
                                      {1000, 1000.5}, {0.75, 0.5},     {-7, -7.125}};
    const uint32_t options = list->row->options;
    const size_t turn = list->count;
    const double tiny = turn % 11 != 7 || list->row->dtype == ISORAND_F16 || isorand_is_jax(list->row->profile) ? 1
                        : list->row->dtype == ISORAND_F64 ? 0x1p-1026
                                                          : 0x1p-126;
    isorand_array a = isorand_typical_array(list->row, sample_size);
    a.seed = isorand_splitmix64(&list->random);
    if (options & ISORAND_HAS_SUBSTREAM)
        a.substream = turn % 3 == 0 ? 0 : turn % 3 == 1 ? list->row->last_substream : a.seed >> 9;
    if (options & ISORAND_HAS_CARD)
        a.card = SMALL_CARD;
    if (turn % 2 == 1)
        a.flags =
            (options & ISORAND_HAS_VIA_F32 ? ISORAND_VIA_F32 : 0u) | (options & ISORAND_HAS_P_F64 ? ISORAND_P_F64 : 0u);
    if (a.op == ISORAND_UNIFORM && options & ISORAND_HAS_HIGH) {
        a.uniform.low = bounds[tiny < 1 ? 1 : turn % LENGTH(bounds)][0] * tiny;
        a.uniform.high = bounds[tiny < 1 ? 1 : turn % LENGTH(bounds)][1] * tiny;
    } else if (a.op == ISORAND_NORMAL && options & ISORAND_HAS_MEAN_STD) {
        a.normal.mean = moments[turn % LENGTH(moments)][0] * tiny;
        a.normal.std = moments[turn % LENGTH(moments)][1] * tiny;
    } else if (a.op == ISORAND_BERNOULLI) {
        a.bernoulli.p = odds[turn % LENGTH(odds)];
    } else if (a.op == ISORAND_INTEGER) {
        vary_integer(&a, turn);
    } else if (a.op == ISORAND_BROWNIAN) {
        a.brownian.start = times[turn % LENGTH(times)][0];
        a.brownian.end = times[turn % LENGTH(times)][1];
    }
    a.flags |= ISORAND_ANY_SPREAD;
    return a;
}

/* Adds the case if the row can make it without a long replay. */
static void add(case_list *list, audit_case c)
{
    const bool replayed = list->row->access == ISORAND_SERIAL || list->row->profile == ISORAND_MLX_GLOBAL;
    if (list->row->options & ISORAND_NEEDS_TOTAL && c.array.total == 0)
        c.array.total = c.first + c.count + (c.first ? list->count % 20 : 0);
    if ((replayed && c.array.position > 10000) || (list->row->access == ISORAND_SERIAL && c.first > 10000))
        return;
    if (isorand_validate(&c.array, c.first, c.count) != ISORAND_OK || list->count == MAX_CASES)
        return;
    c.array.seed = list->seeds_in_turn ? c.array.seed : seed_from_name(c);
    list->cases[list->count++] = c;
}

static void add_window(case_list *list, uint64_t first, uint64_t count, audit_case how)
{
    how.array = next_array(list, 0);
    how.first = first;
    how.count = count;
    add(list, how);
}

/* Windows across the places where a counter carries or a layout turns, and at the array's very end. */
static void add_carries(case_list *list)
{
    static const int powers[] = {18, 31, 32, 33, 34, 35};
    for (size_t j = 0; j < LENGTH(powers); j++)
        add_window(list, (UINT64_C(1) << powers[j]) - AROUND / 2, AROUND, (audit_case){.misalign = j % 2});
    audit_case last = {.array = next_array(list, 0), .count = AROUND};
    isorand_row row;
    isorand_row_of(&last.array, &row);
    last.first = row.last_index - (AROUND - 1);
    if (row.options & ISORAND_NEEDS_TOTAL)
        last.array.total = row.last_index + 1;
    add(list, last);
    if (row.options & ISORAND_NEEDS_TOTAL) { /* the middle of an odd total */
        last.array.total = row.last_index - 4;
        last.first = last.array.total / 2 - AROUND / 2;
        add(list, last);
    }
}

static void add_positions(case_list *list, uint64_t sample_size)
{
    static const uint64_t positions[] = {
        1, 2, 3, 620, (UINT64_C(1) << 34) - 4, (UINT64_C(1) << 34) - 101, UINT64_C(1) << 62};
    for (size_t j = 0; j < LENGTH(positions) && list->row->options & ISORAND_HAS_POSITION; j++) {
        audit_case c = {.array = next_array(list, sample_size),
                        .first = sample_size ? 0 : j % 3,
                        .count = sample_size ? sample_size : 4 * SMALL_CARD + 5};
        c.array.position = positions[j];
        add(list, c);
    }
}

static void add_element_cases(case_list *list, bool full)
{
    /* A block, the vectors, a work-group, a tile, and a work-group of 16-byte stores. */
    static const uint64_t boundaries[] = {2, 16, 64, 256, 1024, 4096};
    for (size_t j = 0; j < 3 * LENGTH(boundaries); j++)
        add_window(list, 0, boundaries[j / 3] + j % 3 - 1, (audit_case){.chunk = 0});
    add_window(list, 0, 0, (audit_case){.chunk = 0});
    for (unsigned j = 1; j <= 5; j++)
        add_window(list, j < 5 ? j : 1023, 1000 + 3 * j, (audit_case){.misalign = j % 4 == 1 ? 1 : j % 3});
    for (uint64_t j = 0; j < 3; j++)
        add_window(list, 7 * j, 2 * (uint64_t)SMALL_CHUNK + j - 1, (audit_case){.chunk = SMALL_CHUNK});
    add_window(list, 5, 4 * (uint64_t)SMALL_CHUNK + 1,
               (audit_case){.chunk = SMALL_CHUNK, .misalign = 1, .in_host_memory = true});
    add_carries(list);
    add_positions(list, 0);
    /* Long enough for threads, for xoshiro's second jump, and to pass the first stride of the smallest real card. */
    for (int j = 0; j <= full; j++) {
        audit_case c = {.array = next_array(list, 0),
                        .count = j                                   ? (1 << 22) + 3
                                 : list->row->access == ISORAND_JUMP ? 140001
                                                                     : 65537};
        if (c.array.op == ISORAND_BROWNIAN)
            c.count = c.count / 16 + 1;
        if (c.array.card)
            isorand_card_threads(j ? "H100 SXM" : "T4", &c.array.card);
        add(list, c);
    }
}

static void add_replicates(case_list *list, uint64_t n, uint64_t replicate, uint64_t replicates, audit_case how)
{
    const bool several = list->row->options & ISORAND_HAS_REPLICATES;
    how.array = next_array(list, n);
    how.first = several ? replicate * n : 0;
    how.count = several ? replicates * n : n;
    add(list, how);
}

static void add_replicate_cases(case_list *list, bool full)
{
    /* Where a bin fills, replicates stop sharing a bucket, JAX sorts twice, and a GPU's and a CPU's buckets fill. */
    static const uint64_t boundaries[] = {2, 16, 1024, 1625, 2048, 4096};
    for (size_t j = 0; j < 3 * LENGTH(boundaries); j++)
        add_replicates(list, boundaries[j / 3] + j % 3 - 1, j % 4, j < 6 ? 700 : 3, (audit_case){.misalign = j % 2});
    add_replicates(list, 20480, 1, 1, (audit_case){.chunk = 0}); /* the last that a GPU sorts without scattering */
    add_replicates(list, 20481, 1, 2, (audit_case){.misalign = 1});
    add_replicates(list, 30001, 3, 2, (audit_case){.chunk = SMALL_CHUNK});
    add_replicates(list, 101, 9, 99, (audit_case){.chunk = SMALL_CHUNK, .in_host_memory = true});
    add_positions(list, 101);
    if (list->row->options & ISORAND_HAS_REPLICATES) {
        const isorand_array a = isorand_typical_array(list->row, AROUND);
        isorand_row row;
        isorand_row_of(&a, &row);
        for (int power = 33; power <= 34; power++)
            add_replicates(list, AROUND, (UINT64_C(1) << power) / AROUND - 1, 3, (audit_case){.chunk = 0});
        add_replicates(list, AROUND, row.last_index / AROUND - 1, 2, (audit_case){.chunk = 0});
    }
    if (full) {
        add_replicates(list, 2642246, 5, 1, (audit_case){.chunk = 0}); /* JAX sorts three times */
        add_replicates(list, 10000, 5, 100, (audit_case){.chunk = 0});
        add_replicates(list, 50000, 5, 20, (audit_case){.chunk = 0});
    }
}

static void add_with(case_list *list, isorand_array array)
{
    add(list, (audit_case){.array = array, .count = AROUND});
}

/* Parameters at which a library gives a constant or turns its values round. Most rows refuse them. */
static void add_odd_parameters(case_list *list)
{
    static const double bounds[][2] = {{0.3, 0.3}, {2, -1.5}};
    static const int64_t whole_bounds[][2] = {{7, 7}, {9, 2}, {INT32_MIN, INT32_MAX + INT64_C(1)}};
    isorand_array a = isorand_typical_array(list->row, 0);
    for (size_t j = 0; j < LENGTH(bounds) && a.op == ISORAND_UNIFORM; j++) {
        a.uniform.low = bounds[j][0];
        a.uniform.high = bounds[j][1];
        add_with(list, a);
    }
    for (size_t j = 0; j < LENGTH(whole_bounds) && a.op == ISORAND_INTEGER; j++) {
        a.integer.low = whole_bounds[j][0];
        a.integer.high = whole_bounds[j][1];
        add_with(list, a);
    }
    if (a.op == ISORAND_NORMAL) {
        a.normal.std = -1.7;
        add_with(list, a);
    }
}

/* The ends of time, a single tick, no time at all, and a step across the root's midpoint. */
static void add_times(case_list *list)
{
    static const double times[][2] = {{-32768, 32768}, {32768, -32767.9}, {1, 1 + 0x1p-32}, {0.1, 0.1}, {-1e-5, 1e-5}};
    isorand_array a = isorand_typical_array(list->row, 0);
    for (size_t j = 0; j < LENGTH(times) && a.op == ISORAND_BROWNIAN; j++) {
        a.brownian.start = times[j][0];
        a.brownian.end = times[j][1];
        add_with(list, a);
    }
}

/* Short runs with short gaps, which are made together, and long ones that are made apart. */
static void add_blocks(case_list *list)
{
    static const isorand_region near = {3, {2, 7, 5}, {3, 9, 13}, {1, 2, 6}}, far = {2, {3, 70}, {4, 1001}, {1, 900}};
    audit_case c = {.array = isorand_typical_array(list->row, 0)};
    c.array.card = c.array.card ? SMALL_CARD : 0;
    for (int j = 0; j < 2; j++) {
        c.array.region = j ? &far : &near;
        c.array.total = isorand_elements(c.array.region->rank, c.array.region->whole);
        c.count = isorand_elements(c.array.region->rank, c.array.region->shape);
        c.in_host_memory = j == 0;
        add(list, c);
    }
}

static void add_further_cases(case_list *list)
{
    list->seeds_in_turn = false;
    add_odd_parameters(list);
    add_times(list);
    add_blocks(list);
}

size_t isorand_list_cases(const isorand_row *row, bool full, audit_case cases[MAX_CASES])
{
    case_list list = {row, cases, 0, (uint64_t)row->profile << 16 | (uint64_t)row->op << 8 | row->dtype,
                      is_of_first_release(row)};
    (isorand_has_replicates(row->op) ? add_replicate_cases : add_element_cases)(&list, full);
    add_further_cases(&list);
    return list.count;
}
