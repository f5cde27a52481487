/* Fuzzes the formula parser: a text is refused with a message, or runs to the same bits on the oracle and the cpu.
 * As built by CMake it is a short seeded run. docs/testing.md gives the command for libFuzzer. */
#include <isorand/analysis.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 9, REPLICATES = 5 };
static unsigned accepted;

static void insist(bool holds, const char *text)
{
    if (!holds) {
        fprintf(stderr, "%s: %s\n", text, isorand_last_error());
        abort();
    }
}

static void try_formula(const char *text, isorand_analysis_kind kind)
{
    static const double x[ROWS] = {1, 2.5, 0.1, 7, 1e-9, 3, 3, 1e6, 2}, y[ROWS] = {-1, 0, 4, 4, 0.3, -7, 2, 1, 9};
    static const uint32_t group[ROWS] = {0, 1, 0, 1, 0, 1, 0, 1, 1};
    static isorand_device *devices[2];
    const isorand_table table = {ROWS, 2, 0, (const double *[]){x, y}, (const char *[]){"x", "y z"}, .group = group};
    const isorand_option options[] = {{"statistic", text}, {"n_resamples", "5"}, {"seed", "1"}};
    isorand_analysis *analysis;
    double values[2][REPLICATES];
    const isorand_status status = isorand_analysis_open(&analysis, kind, &table, options, 3);
    if (status != ISORAND_OK) {
        insist(status == ISORAND_EINVAL && *isorand_last_error(), text);
        return;
    }
    for (size_t d = 0; d < 2; d++) {
        insist(devices[d] || isorand_open(&devices[d], d ? "cpu" : "oracle") == ISORAND_OK, text);
        insist(isorand_analysis_complete(analysis, devices[d], &(isorand_replicates){.values = values[d]}) ==
                   ISORAND_OK,
               text);
    }
    for (size_t r = 0; r < REPLICATES; r++)
        insist(values[0][r] == values[1][r] || (isnan(values[0][r]) && isnan(values[1][r])), text);
    isorand_analysis_close(analysis);
    accepted++;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    char *text = strndup((const char *)bytes, size_bytes); /* so that a sanitizer sees a read past the end */
    try_formula(text, size_bytes % 2 ? ISORAND_BOOTSTRAP_ANALYSIS : ISORAND_PERMUTATION_ANALYSIS);
    free(text);
    return 0;
}

#ifndef WITH_LIBFUZZER
#define ONE_OF(list) (list)[below(sizeof(list) / sizeof *(list))]

static size_t below(size_t bound)
{
    static uint64_t state;
    return isorand_splitmix64(&state) % bound;
}

int main(void)
{
    enum { TRIALS = 30000 };
    static const char *const seeds[] = {"sum(x) / sum(`y z`)", "quantile(abs(x - 1) ** 2, 0.9) - min(-x)",
                                        "corr(log(x), `y z` >= 1) * std(exp(-x))",
                                        "sqrt(cov(x, x * x)) + mean(x != 3)"};
    static const char *const pieces[] = {"",  "(",    ")",     "`",   "``",   ",",    "**",       "*",
                                         "/", "-",    "<",     "=",   " ",    ".",    "x",        "0",
                                         "9", "e308", "e-320", "+ x", "max(", "\xc3", "\xc3\xa9", "* var(x)"};
    for (unsigned trial = 0; trial < TRIALS; trial++) {
        char text[256];
        size_t length = (size_t)snprintf(text, sizeof text, "%s", ONE_OF(seeds));
        for (size_t edits = 1 + below(3); edits > 0; edits--) {
            const char *piece = ONE_OF(pieces);
            const size_t at = below(length + 1), cut = at < length ? below(2) : 0, added = strlen(piece);
            memmove(text + at + added, text + at + cut, length - at - cut);
            memcpy(text + at, piece, added); // NOLINT(bugprone-not-null-terminated-result)
            length += added - cut;
        }
        LLVMFuzzerTestOneInput((const uint8_t *)text, length);
    }
    printf("%u of %d formulas were accepted\n", accepted, TRIALS);
    return accepted > TRIALS / 100 && accepted < TRIALS / 2 ? 0 : 1;
}
#endif
