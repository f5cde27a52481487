/* Reads a Fortran-order file in row-major order. It goes box by box: a box is long on the first axes, so that the file
 * is read in long runs, and on the last axes, so that it gives long runs of row-major indices. */
#include <stdlib.h>
#include <string.h>

#include "array_file.h"

/* The file's runs are about the root of a box, and no power of two, which would crowd the cache's sets. */
enum { BOX = 1 << 21, FILE_RUN = 1400, LEAF = 2048 };

typedef struct {
    uint64_t of[MAX_FILE_RANK];
} axes;

struct column_major {
    const array_file *file;
    size_t rank;          /* without the axes of length 1 */
    axes shape, step;     /* the array's lengths, and a box's */
    axes origin, lengths; /* of the box in memory; its lengths are 0 if there is none */
    unsigned char *stored, *ordered;
};

static axes coordinates(const column_major *c, uint64_t index)
{
    axes at = {{0}};
    for (size_t a = c->rank; a-- > 0; index /= c->shape.of[a])
        at.of[a] = index % c->shape.of[a];
    return at;
}

static uint64_t row_major_index(const column_major *c, const axes *lengths, const axes *at)
{
    uint64_t index = 0;
    for (size_t a = 0; a < c->rank; a++)
        index = index * lengths->of[a] + at->of[a];
    return index;
}

static uint64_t stored_index(const column_major *c, const axes *lengths, const axes *at)
{
    uint64_t index = 0;
    for (size_t a = c->rank; a-- > 0;)
        index = index * lengths->of[a] + at->of[a];
    return index;
}

/* The box that holds an element. */
static void find_box(const column_major *c, const axes *at, axes *origin, axes *lengths)
{
    for (size_t a = 0; a < c->rank; a++) {
        origin->of[a] = at->of[a] - at->of[a] % c->step.of[a];
        lengths->of[a] = min_u64(c->step.of[a], c->shape.of[a] - origin->of[a]);
    }
}

/* A box's row-major runs take in this axis and those after it. */
static size_t first_run_axis(const column_major *c)
{
    size_t last_split = 0;
    for (size_t a = 1; a < c->rank; a++)
        last_split = c->step.of[a] < c->shape.of[a] ? a : last_split;
    return last_split;
}

static uint64_t volume(const axes *lengths, size_t from, size_t to)
{
    uint64_t product = 1;
    for (size_t a = from; a < to; a++)
        product *= lengths->of[a];
    return product;
}

/* Counts through axes [from, to) of a box, the last fastest. Returns false once it is back at the origin. */
static bool advance(axes *at, const axes *origin, const axes *lengths, size_t from, size_t to)
{
    for (size_t a = to; a-- > from; at->of[a] = origin->of[a])
        if (++at->of[a] < origin->of[a] + lengths->of[a])
            return true;
    return false;
}

#define COPY_EACH(size)                                                                                                \
    for (uint64_t i = 0; i < count; i++)                                                                               \
        memcpy(to + i * to_step * (size), from + i * from_step * (size), size);

static void copy_line(size_t size, unsigned char *to, uint64_t to_step, const unsigned char *from, uint64_t from_step,
                      uint64_t count)
{
    switch (size) {
    case 1: COPY_EACH(1) break;
    case 2: COPY_EACH(2) break;
    case 4: COPY_EACH(4) break;
    default: COPY_EACH(8)
    }
}

/* Halves a part of the box until it fits the cache, and then copies it in lines along its longest axis. */
static void transpose(const column_major *c, axes *start, axes *part) // NOLINT(misc-no-recursion): at most 21 deep
{
    const size_t size = c->file->header.size;
    size_t longest = 0;
    for (size_t a = 1; a < c->rank; a++)
        longest = part->of[a] >= part->of[longest] ? a : longest;
    const uint64_t length = part->of[longest];
    if (volume(part, 0, c->rank) > LEAF) {
        part->of[longest] = length / 2;
        transpose(c, start, part);
        start->of[longest] += length / 2;
        part->of[longest] = length - length / 2;
        transpose(c, start, part);
        start->of[longest] -= length / 2;
    } else {
        const uint64_t to_step = volume(&c->lengths, longest + 1, c->rank), from_step = volume(&c->lengths, 0, longest);
        axes at = *start;
        part->of[longest] = 1;
        do
            copy_line(size, c->ordered + row_major_index(c, &c->lengths, &at) * size, to_step,
                      c->stored + stored_index(c, &c->lengths, &at) * size, from_step, length);
        while (advance(&at, start, part, 0, c->rank));
    }
    part->of[longest] = length;
}

static void load_box(column_major *c, const axes *inside)
{
    size_t run_axes = 1;
    find_box(c, inside, &c->origin, &c->lengths);
    while (run_axes < c->rank && c->lengths.of[run_axes - 1] == c->shape.of[run_axes - 1])
        run_axes++;
    axes at = c->origin, start = {{0}}, part = c->lengths;
    do {
        axes within = {{0}};
        for (size_t a = run_axes; a < c->rank; a++)
            within.of[a] = at.of[a] - c->origin.of[a];
        read_stored(c->file, stored_index(c, &c->shape, &at), volume(&c->lengths, 0, run_axes),
                    c->stored + stored_index(c, &c->lengths, &within) * c->file->header.size);
    } while (advance(&at, &c->origin, &c->lengths, run_axes, c->rank));
    transpose(c, &start, &part);
}

/* A read from a box's origin loads that box. Elsewhere outside the box in memory, which only a diagnosis of a large
 * file asks for, single elements cost less than boxes would. */
void read_column_major(column_major *c, uint64_t first, uint64_t count, unsigned char *to)
{
    const size_t size = c->file->header.size;
    const uint64_t start = first;
    for (uint64_t n; count > 0; first += n, count -= n, to += n * size) {
        const axes at = coordinates(c, first);
        axes within = {{0}};
        bool is_origin = first == start, is_inside = true;
        for (size_t a = 0; a < c->rank; a++) {
            is_origin &= at.of[a] % c->step.of[a] == 0;
            is_inside &= at.of[a] - c->origin.of[a] < c->lengths.of[a];
            within.of[a] = at.of[a] % c->step.of[a];
        }
        if (is_origin && !is_inside)
            load_box(c, &at);
        n = 1;
        if (is_origin || is_inside) {
            const uint64_t place = row_major_index(c, &c->lengths, &within);
            const uint64_t run = volume(&c->lengths, first_run_axis(c), c->rank);
            n = min_u64(count, run - place % run); // NOLINT(clang-analyzer-core.DivideZero): no box is empty
            memcpy(to, c->ordered + place * size, n * size);
        } else {
            read_stored(c->file, stored_index(c, &c->shape, &at), 1, to);
        }
    }
}

bool next_column_major_run(const column_major *c, uint64_t *first, uint64_t *count)
{
    axes at = coordinates(c, *first), origin, lengths;
    find_box(c, &at, &origin, &lengths);
    if (*count > 0 && !advance(&at, &origin, &lengths, 0, first_run_axis(c))) {
        size_t a = c->rank;
        for (; a > 0 && (at.of[a - 1] += c->step.of[a - 1]) >= c->shape.of[a - 1]; a--)
            at.of[a - 1] = 0;
        if (a == 0)
            return false;
        find_box(c, &at, &origin, &lengths);
    }
    *first = row_major_index(c, &c->shape, &at);
    *count = volume(&lengths, first_run_axis(c), c->rank);
    return true;
}

column_major *open_column_major(const array_file *f)
{
    const array_header *h = &f->header;
    column_major c = {.file = f};
    for (size_t a = 0; a < h->rank; a++)
        if (h->shape[a] > 1)
            c.shape.of[c.rank++] = h->shape[a];
    if (!h->column_major || c.rank < 2 || h->count == 0)
        return NULL;
    for (size_t a = 0; a < c.rank; a++)
        c.step.of[a] = min_u64(c.shape.of[a], FILE_RUN / volume(&c.step, 0, a));
    for (size_t a = c.rank; a-- > 0;) {
        c.step.of[a] = min_u64(c.shape.of[a], BOX / (volume(&c.step, 0, c.rank) / c.step.of[a]));
        if (c.step.of[a] < c.shape.of[a])
            break;
    }
    c.stored = must_have(malloc(2 * volume(&c.step, 0, c.rank) * h->size));
    c.ordered = c.stored + volume(&c.step, 0, c.rank) * h->size;
    return memcpy(must_have(malloc(sizeof c)), &c, sizeof c);
}

bool share_boxes(const column_major *a, const column_major *b)
{
    return !a || !b || memcmp(&a->shape, &b->shape, sizeof a->shape) == 0 ||
           (a->file->header.count <= BOX && b->file->header.count <= BOX);
}

void close_column_major(column_major *c)
{
    if (c)
        free(c->stored);
    free(c);
}
