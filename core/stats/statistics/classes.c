/* The macro-averaged F1 score and Cohen's kappa, for any number of classes. A scan counts three things for each class,
 * so the cost does not grow with their number. Of two models, each is the first's value less the second's. */
#include <string.h>

#include "core/stats/scans.h"

enum { MOST_CLASSES = 65536 };
enum { CORRECT, MISSED, MISTAKEN_FOR, COUNTS }; /* a class's words */

static uint32_t place_among(const double *classes, uint32_t count, double label)
{
    uint32_t place = 0;
    for (uint32_t step = 1u << isorand_top_bit(count | 1); step > 0; step /= 2)
        place += place + step <= count && classes[place + step - 1] < label ? step : 0;
    return place;
}

/* Replaces each label by its place among all of them. */
static isorand_status number_classes(column_set *set, arena *memory, uint32_t *count)
{
    const uint32_t rows = frame_of(set)->rows;
    double *classes, *numbers;
    ARENA_ALLOC(memory, classes, isorand_min(3 * (uint64_t)rows, MOST_CLASSES));
    for (uint32_t v = 0; v < set->variable_count; v++) {
        TRY(isorand_check_classes(set, v, true));
        for (const double *label = set->x[v]; label < set->x[v] + rows; label++) {
            const uint32_t place = place_among(classes, *count, *label);
            if (place < *count && classes[place] == *label)
                continue;
            if (*count == MOST_CLASSES)
                return fail(ISORAND_EINVAL, "%s takes at most %d classes", statistic_of(set)->name, MOST_CLASSES);
            memmove(classes + place + 1, classes + place, ((*count)++ - place) * sizeof *classes);
            classes[place] = *label;
        }
    }
    for (uint32_t v = 0; v < set->variable_count; set->x[v++] = numbers) {
        ARENA_ALLOC(memory, numbers, rows);
        for (size_t row = 0; row < rows; row++)
            numbers[row] = place_among(classes, *count, set->x[v][row]);
    }
    return ISORAND_OK;
}

/* A row is in one run if it is guessed rightly, and otherwise in two. Returns how many. */
static size_t runs_of_row(const column_set *set, const scan *s, size_t row, size_t runs[2])
{
    const size_t truth = (size_t)set->x[0][row], guess = (size_t)set->x[s->y][row];
    runs[0] = COUNTS * truth + (truth == guess ? CORRECT : MISSED);
    runs[1] = COUNTS * guess + MISTAKEN_FOR;
    return truth == guess ? 1 : 2;
}

static isorand_status declare_model(column_set *set, arena *memory, uint32_t model, uint32_t classes)
{
    const uint32_t rows = frame_of(set)->rows, words = COUNTS * classes;
    scan s = {{SCAN_RUNS, .items = words, .item_words = 2, .words = words},
              .y = variable_of_model(set, model),
              .group = group_of_model(set, model),
              .oracle = isorand_oracle_classes};
    uint32_t *entries, (*bounds)[2];
    size_t runs[2];
    ARENA_ALLOC(memory, bounds, words);
    for (uint32_t row = 0; row < rows; row++)
        for (size_t j = runs_of_row(set, &s, row, runs); j-- > 0;)
            bounds[runs[j]][1]++;
    for (size_t run = 0; run < words; run++) {
        const uint32_t size = bounds[run][1];
        bounds[run][0] = bounds[run][1] = s.device.entries;
        s.device.entries += size;
    }
    ARENA_ALLOC(memory, entries, s.device.entries);
    for (uint32_t row = 0; row < rows; row++)
        for (size_t j = runs_of_row(set, &s, row, runs); j-- > 0;)
            entries[bounds[runs[j]][1]++] = row;
    s.items = bounds[0];
    return isorand_declare_scan(set, memory, s, entries);
}

/* Both scores follow from sums over the classes. */
typedef struct {
    double f1, present;               /* as in scikit-learn, a class counts if it is a truth or a guess */
    int64_t rows, correct, by_chance; /* the last is rows^2 times the share that independent guesses would get right */
} class_sums;

static void add_class(class_sums *sums, const uint64_t *counts, int sign)
{
    const int64_t correct = (int64_t)counts[CORRECT], truths = correct + (int64_t)counts[MISSED],
                  guesses = correct + (int64_t)counts[MISTAKEN_FOR];
    sums->f1 += truths + guesses > 0 ? sign * 2.0 * (double)correct / (double)(truths + guesses) : 0;
    sums->present += truths + guesses > 0 ? sign : 0;
    sums->rows += sign * truths;
    sums->correct += sign * correct;
    sums->by_chance += sign * truths * guesses;
}

static class_sums add_classes(const scan *s, const uint64_t *words)
{
    class_sums sums = {0, 0, 0, 0, 0};
    for (size_t j = 0; j < s->device.words; j += COUNTS)
        add_class(&sums, words + j, 1);
    return sums;
}

typedef struct {
    double (*of)(class_sums sums);
} class_score;

static double macro_f1(class_sums s)
{
    return s.f1 / s.present;
}

static double kappa(class_sums s)
{
    return (double)(s.rows * s.correct - s.by_chance) / (double)(s.rows * s.rows - s.by_chance);
}

static double score_of(const column_set *set, class_sums sums)
{
    return ((const class_score *)set->own)->of(sums);
}

static isorand_status declare_score(column_set *set, arena *memory, const class_score *score)
{
    uint32_t classes = 0;
    TRY(number_classes(set, memory, &classes));
    set->own = score;
    set->rounding_error = 0x1p-50 * sqrt(classes);
    for (uint32_t model = 0; model < models_of(set); model++)
        TRY(declare_model(set, memory, model, classes));
    return ISORAND_OK;
}

static isorand_status declare_macro_f1(column_set *set, arena *memory)
{
    static const class_score score = {macro_f1};
    return declare_score(set, memory, &score);
}

static isorand_status declare_kappa(column_set *set, arena *memory)
{
    static const class_score score = {kappa};
    return declare_score(set, memory, &score);
}

static void values(const totals *t, const fraction *exact, double *value)
{
    (void)exact;
    *value = score_of(t->set, add_classes(t->set->scans, words_of_scan(t, 0)));
    if (t->set->scan_count == 2)
        *value -= score_of(t->set, add_classes(t->set->scans + 1, words_of_scan(t, 1)));
}

static isorand_status add_row_changes(const column_set *set, const scan *s, const uint64_t *words, double sign,
                                      arena *memory, double *changes)
{
    const class_sums all = add_classes(s, words);
    const double observed = score_of(set, all);
    (void)memory;
    for (size_t row = 0, runs[2]; row < frame_of(set)->rows; row++) {
        class_sums sums = all;
        for (size_t j = runs_of_row(set, s, row, runs); j-- > 0;) {
            uint64_t counts[COUNTS];
            memcpy(counts, words + runs[j] / COUNTS * COUNTS, sizeof counts);
            add_class(&sums, counts, -1);
            counts[runs[j] % COUNTS]--;
            add_class(&sums, counts, 1);
        }
        changes[row] += sign * (score_of(set, sums) - observed);
    }
    return ISORAND_OK;
}

const statistic_def isorand_statistic_macro_f1 = {
    .name = "macro_f1",
    .about = "the mean of the classes' F1 scores, of a truth and a guess; with a second guess, the difference",
    OF_CLASSIFIERS,
    .label_columns = 7,
    .declare = declare_macro_f1,
    .values = values,
    .add_row_changes = add_row_changes,
};

const statistic_def isorand_statistic_kappa = {
    .name = "kappa",
    .about = "Cohen's kappa of a truth and a guess; with a second guess, the difference",
    OF_CLASSIFIERS,
    .label_columns = 7,
    .declare = declare_kappa,
    .values = values,
    .add_row_changes = add_row_changes,
};
