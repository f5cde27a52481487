/* A partial result as little-endian 64-bit words. A text is its length, and then its bytes padded with zeros.
 *
 *   the magic word and the version; the count of options, and each one's name and value
 *   the count of columns; unless that is 0, the flags below, the columns' names, the omitted rows, the two digests,
 *   the first, end and count of numbered rows, each variable's range, the width and the count of groups
 *   for each group its name, the count of its sketch, the sketch and the records
 *   a checksum of all the words before it */
#include <isorand/element/xoshiro.h>

#include "backend/weights/poisson.h"
#include "core/stats/formula/formula.h"
#include "partial.h"
#include "platform/float_mode.h"

#define MAGIC UINT64_C(0x747261706f7369) /* "isopart" */
enum { VERSION = 1, MOST_OPTIONS = 64 };
enum { HAS_NAMES = 1, HAS_GROUPS = 2, HAS_GROUP_NAMES = 4, HAS_CLUSTERS = 8, HAS_GAPS = 16, IS_FROM_F32 = 32 };
enum { LOWEST_BIT = -1074, HIGHEST_BIT = 1024 }; /* of a double */

static uint64_t word_at(const unsigned char *bytes)
{
    uint64_t word = 0;
#pragma GCC unroll 8
    for (int j = 0; j < 8; j++)
        word |= (uint64_t)bytes[j] << 8 * j;
    return word;
}

static uint64_t checksum_of(const unsigned char *bytes, size_t words)
{
    uint64_t sum = 0;
    for (size_t j = 0; j < words; j++)
        sum += isorand_splitmix_mix(word_at(bytes + 8 * j) + (j + 1) * UINT64_C(0x9E3779B97F4A7C15));
    return sum;
}

/* ---- Saving ---- */

typedef struct {
    unsigned char *bytes; /* NULL only to count */
    size_t words;
} writer;

static void put_words(writer *w, const uint64_t *words, size_t count)
{
    for (size_t i = 0; w->bytes && i < count; i++)
#pragma GCC unroll 8
        for (size_t j = 0; j < 8; j++)
            w->bytes[8 * (w->words + i) + j] = (unsigned char)(words[i] >> 8 * j);
    w->words += count;
}

static void put(writer *w, uint64_t word)
{
    put_words(w, &word, 1);
}

static void put_text(writer *w, const char *text)
{
    const size_t length = strlen(text), words = isorand_div_up(length, 8);
    put(w, length);
    if (w->bytes)
        memcpy(memset(w->bytes + 8 * w->words, 0, 8 * words), text, length);
    w->words += words;
}

static void put_sums(writer *w, const row_sums *sums, uint64_t replicates)
{
    const piece_shape *shape = &sums->shape;
    put(w, (shape->column_names ? HAS_NAMES : 0u) | (shape->has_groups ? HAS_GROUPS : 0u) |
               (shape->has_group_names ? HAS_GROUP_NAMES : 0u) | (shape->has_clusters ? HAS_CLUSTERS : 0u) |
               (sums->has_gaps ? HAS_GAPS : 0u) | (sums->is_from_f32 ? IS_FROM_F32 : 0u));
    for (size_t c = 0; shape->column_names && c < shape->column_count; c++)
        put_text(w, shape->column_names[c]);
    put(w, sums->omitted);
    for (const isorand_digest *d = sums->digests; d < sums->digests + 2; d++)
        put_words(w, (const uint64_t[]){d->rows, d->values, d->labels}, 3);
    put_words(w, (const uint64_t[]){sums->first_row, sums->end_row, sums->numbered_rows}, 3);
    for (size_t v = 0; v < sums->variable_count; v++) {
        put(w, (uint64_t)(int64_t)sums->ranges[v].low);
        put(w, (uint64_t)(int64_t)sums->ranges[v].high);
    }
    put(w, sums->width);
    put(w, sums->group_count);
    for (const group_sums *group = sums->groups; group < sums->groups + sums->group_count; group++) {
        put_text(w, group->name);
        put(w, group->sketch_count);
        put_words(w, group->sketch, group->sketch_count);
        put_words(w, group->records, (1 + replicates) * record_words(sums));
    }
}

static void put_partial(writer *w, const isorand_partial *p)
{
    put_words(w, (const uint64_t[]){MAGIC, VERSION, p->option_count}, 3);
    for (size_t j = 0; j < p->option_count; j++) {
        put_text(w, p->options[j].name);
        put_text(w, p->options[j].value);
    }
    put(w, p->sums.shape.column_count);
    if (p->sums.shape.column_count > 0)
        put_sums(w, &p->sums, p->settings.n_resamples);
    put(w, w->bytes ? checksum_of(w->bytes, w->words) : 0);
}

size_t isorand_partial_size_bytes(const isorand_partial *partial)
{
    writer w = {NULL, 0};
    if (partial)
        put_partial(&w, partial);
    return 8 * w.words;
}

isorand_status isorand_partial_save(const isorand_partial *partial, void *bytes, size_t size_bytes)
{
    if (!partial || !bytes)
        return fail(ISORAND_EINVAL, "isorand_partial_save was given NULL");
    if (size_bytes < isorand_partial_size_bytes(partial))
        return fail(ISORAND_EINVAL, "this partial result takes %zu bytes, and was given room for %zu",
                    isorand_partial_size_bytes(partial), size_bytes);
    put_partial(&(writer){bytes, 0}, partial);
    return ISORAND_OK;
}

/* ---- Loading ---- */

typedef struct {
    const unsigned char *next;
    size_t words_left;
    row_sums sums; /* its memory holds all that is read */
    isorand_analysis model;
} reader;

static isorand_status require(bool is_sound)
{
    return is_sound ? ISORAND_OK : fail(ISORAND_EINVAL, "this partial result is cut short or damaged");
}

static isorand_status take(reader *r, uint64_t most, uint64_t *word)
{
    TRY(require(r->words_left > 0));
    *word = word_at(r->next);
    r->next += 8;
    r->words_left--;
    return require(*word <= most);
}

static isorand_status take_words(reader *r, uint64_t count, uint64_t **words)
{
    TRY(require(count <= r->words_left));
    ARENA_ALLOC(&r->sums.memory, *words, count);
    for (size_t j = 0; j < count; j++)
        (*words)[j] = word_at(r->next + 8 * j);
    r->next += 8 * count;
    r->words_left -= count;
    return ISORAND_OK;
}

static isorand_status take_text(reader *r, const char **text)
{
    uint64_t length;
    char *copy;
    TRY(take(r, 8 * (r->words_left - 1), &length));
    ARENA_ALLOC(&r->sums.memory, copy, length + 1);
    *text = memcpy(copy, r->next, length);
    r->next += 8 * isorand_div_up(length, 8);
    r->words_left -= isorand_div_up(length, 8);
    return ISORAND_OK;
}

static isorand_status take_shape(reader *r, uint32_t column_count)
{
    const char **names = NULL;
    uint64_t flags;
    TRY(take(r, 2 * IS_FROM_F32 - 1, &flags));
    if (flags & HAS_NAMES)
        ARENA_ALLOC(&r->sums.memory, names, column_count);
    for (size_t c = 0; names && c < column_count; c++)
        TRY(take_text(r, &names[c]));
    r->sums.shape =
        (piece_shape){column_count, names, flags & HAS_GROUPS, flags & HAS_GROUP_NAMES, flags & HAS_CLUSTERS};
    r->sums.has_gaps = flags & HAS_GAPS;
    r->sums.is_from_f32 = flags & IS_FROM_F32;
    return ISORAND_OK;
}

/* The terms are not stored, but declared again by the statistic. */
static isorand_status take_terms(reader *r, const isorand_partial *p)
{
    row_sums *sums = &r->sums;
    uint64_t *ends;
    TRY(isorand_open_model(&r->model, p, sums->shape, sums->shape.has_groups ? PARTIAL_GROUPS : 1));
    if (sums->has_gaps)
        return ISORAND_OK;
    const column_set *set = r->model.kept.sets;
    sums->variable_count = set->variable_count;
    sums->term_count = set->term_count;
    sums->terms = set->terms;
    ARENA_ALLOC(&sums->memory, sums->ranges, set->variable_count);
    TRY(take_words(r, 2 * (uint64_t)set->variable_count, &ends));
    for (size_t v = 0; v < set->variable_count; v++) {
        const int64_t low = (int64_t)ends[2 * v], high = (int64_t)ends[2 * v + 1];
        TRY(require(LOWEST_BIT <= low && high <= HIGHEST_BIT && (low < high || (low == 0 && high == 0))));
        sums->ranges[v] = (bit_range){(int)low, (int)high};
    }
    return ISORAND_OK;
}

/* The engine divides by a record's rows, and trusts that no rows add up to nothing. */
static bool are_records_sound(const row_sums *sums, const uint64_t *records, uint64_t replicates)
{
    const size_t words = record_words(sums);
    bool is_sound = records[0] <= MAX_PARTIAL_ROWS;
    for (const uint64_t *record = records; record <= records + replicates * words; record += words)
        is_sound &= record[0] > 0 ? record[0] <= POISSON_MOST_WEIGHT * records[0] : wide_sign(words, record) == 0;
    return is_sound;
}

static isorand_status take_group(reader *r, group_sums *group, uint64_t replicates)
{
    uint64_t count;
    TRY(take_text(r, &group->name));
    TRY(take(r, r->sums.shape.has_clusters ? SKETCHED_KEYS : 0, &count));
    group->sketch_count = (uint32_t)count;
    TRY(take_words(r, count, &group->sketch));
    for (size_t j = 1; j < count; j++)
        TRY(require(group->sketch[j - 1] < group->sketch[j]));
    TRY(take_words(r, (1 + replicates) * record_words(&r->sums), &group->records));
    return require(count <= group->records[0] && are_records_sound(&r->sums, group->records, replicates));
}

static isorand_status take_sums(reader *r, isorand_partial *p, uint32_t column_count)
{
    row_sums *sums = &r->sums;
    uint64_t width, groups;
    TRY(take_shape(r, column_count));
    TRY(take(r, MAX_PARTIAL_ROWS, &sums->omitted));
    for (isorand_digest *d = sums->digests; d < sums->digests + 2; d++) {
        TRY(take(r, MAX_PARTIAL_ROWS, &d->rows));
        TRY(take(r, UINT64_MAX, &d->values));
        TRY(take(r, UINT64_MAX, &d->labels));
    }
    TRY(take(r, UINT64_MAX, &sums->first_row));
    TRY(take(r, UINT64_MAX, &sums->end_row));
    TRY(take(r, MAX_PARTIAL_ROWS, &sums->numbered_rows));
    TRY(take_terms(r, p));
    TRY(take(r, MAX_WIDTH, &width));
    TRY(take(r, sums->shape.has_groups ? PARTIAL_GROUPS : 1, &groups));
    sums->width = (uint32_t)width;
    for (; sums->group_count < groups; sums->group_count++)
        TRY(take_group(r, &sums->groups[sums->group_count], p->settings.n_resamples));
    TRY(require(width == (sums->has_gaps ? 0 : isorand_width_for(sums, rows_in(sums, 0) + rows_in(sums, 1)))));
    return isorand_add_sums(p, sums);
}

static isorand_status take_partial(reader *r, isorand_partial **partial)
{
    isorand_option options[MOST_OPTIONS];
    uint64_t count;
    TRY(take(r, MOST_OPTIONS, &count));
    for (size_t j = 0; j < count; j++) {
        TRY(take_text(r, &options[j].name));
        TRY(take_text(r, &options[j].value));
    }
    TRY(isorand_partial_open(partial, options, count));
    TRY(take(r, MAX_NODES, &count));
    if (count > 0)
        TRY(take_sums(r, *partial, (uint32_t)count));
    return require(r->words_left == 0);
}

static ISORAND_NOINLINE isorand_status load(isorand_partial **partial, const unsigned char *bytes, size_t size_bytes)
{
    if (size_bytes < 24 || word_at(bytes) != MAGIC)
        return fail(ISORAND_EINVAL, "these %zu bytes are not a partial result", size_bytes);
    if (word_at(bytes + 8) != VERSION)
        return fail(ISORAND_EINVAL, "this partial result is of version %" PRIu64 ", and this library reads version %d",
                    word_at(bytes + 8), VERSION);
    TRY(require(size_bytes % 8 == 0 && checksum_of(bytes, size_bytes / 8 - 1) == word_at(bytes + size_bytes - 8)));
    reader r = {.next = bytes + 16, .words_left = size_bytes / 8 - 3};
    const isorand_status status = take_partial(&r, partial);
    isorand_arena_release(&r.sums.memory);
    isorand_release_analysis(&r.model);
    if (status != ISORAND_OK) {
        isorand_partial_close(*partial);
        *partial = NULL;
    }
    return status;
}

isorand_status isorand_partial_load(isorand_partial **partial, const void *bytes, size_t size_bytes)
{
    if (!partial || !bytes)
        return fail(ISORAND_EINVAL, "isorand_partial_load was given NULL");
    *partial = NULL;
    RETURN_IN_DEFAULT_MODE(load(partial, bytes, size_bytes));
}
