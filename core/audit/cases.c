#include "audit.h"

enum { SMALL_CHUNK = 2048, SMALL_CARD = 768, AROUND = 301 };

typedef struct {
    const isorand_row *row;
    audit_case *cases;
    size_t count;
    uint64_t random;
} case_list;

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
        if (isorand_validate(a, 0, 0) == ISORAND_OK)
            valid[count++] = j;
    }
    a->integer.low = bounds[count ? valid[turn % count] : 0][0];
    a->integer.high = bounds[count ? valid[turn % count] : 0][1];
}

/* The next case's array. Each case has other parameters, among them some whose results are subnormal. */
static isorand_array next_array(case_list *list, uint64_t sample_size)
{
    static const double bounds[][2] = {{0, 1}, {-3.7, 11.3}, {100, 101}, {-1, 0}, {-3e-5, 7e-5}};
    static const double moments[][2] = {{0, 1}, {0.3, 1.7}, {-1000, 17}, {-0.0, 1e-5}, {1, 30000}};
    static const double odds[] = {0.5, 0.1, 0.999, 0.3, 1, 0.7, 0};
    const uint32_t options = list->row->options;
    const size_t turn = list->count;
    const double tiny = turn % 11 != 7 || list->row->dtype == ISORAND_F16 ? 1
                        : list->row->dtype == ISORAND_F64                 ? 0x1p-1026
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
    }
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
    if (isorand_validate(&c.array, c.first, c.count) == ISORAND_OK && list->count < MAX_CASES)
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

size_t isorand_list_cases(const isorand_row *row, bool full, audit_case cases[MAX_CASES])
{
    case_list list = {row, cases, 0, (uint64_t)row->profile << 16 | (uint64_t)row->op << 8 | row->dtype};
    (isorand_has_replicates(row->op) ? add_replicate_cases : add_element_cases)(&list, full);
    return list.count;
}
