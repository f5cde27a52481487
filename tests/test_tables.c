/* `bootstrap` and `permutation-test`, and the files that they read. */
#include <math.h>

#include "support.h"
#include "tools/cli/formats/cells.h"

/* For cells.c, which is compiled in. */
void *must_have(void *allocated)
{
    CHECK(allocated, "out of memory");
    return allocated;
}

TestSuite(tables, .fini = remove_folder);

Test(tables, npy_equals_csv_and_each_equals_one_at_a_time)
{
    const outcome *run = shell(
        "gen='isorand gen normal --seed 3 --dtype f64 --shape 30,3'; $gen -o t.npy; (echo a b c; $gen) | tr ' ' , "
        ">t.csv;"
        "run() { isorand bootstrap \"$@\" --statistic median --seed 1 --json | grep -E 'low|high|error' | tr -d ' '; };"
        "run t.npy --each >1; run t.csv --each >2; for c in a b c; do run t.csv --columns $c; done >3; cmp 1 2 && cmp "
        "2 3 && wc -l <1");
    cr_assert_str_eq(run->out, "9\n", "%s", run->err);
}

Test(tables, separate_columns_omit_only_their_own_missing_values)
{
    const char *file = "printf 'a,b\\n1,1\\n2,3\\n9,\\n' | isorand bootstrap - --columns a,b --statistic mean_diff "
                       "--nan-policy omit --json";
    cr_assert(strstr(shell("%s", file)->out, "\"statistic\": 2.0,"));
    cr_assert(strstr(shell("%s --paired", file)->out, "\"statistic\": -0.5,"));
}

Test(tables, the_summary_reports_a_drawn_seed_that_repeats_it)
{
    const outcome *run =
        shell("run() { isorand permutation-test " SOURCE_DIR
              "/tests/datasets/mtcars.csv --columns mpg --group am --statistic welch_t \"$@\"; };"
              "run >1; run --seed $(grep -oP 'seed \\K\\d+' 1) | cmp - 1 && ! run | cmp -s - 1 && cat 1");
    cr_assert(strstr(run->out, "32 rows in independent groups 1 (13 rows), 0 (19 rows)") &&
                  strstr(run->out, "device cpu") && strstr(run->out, "< observed"),
              "%s", run->out);
}

Test(tables, a_long_test_is_refused_with_its_count_or_stops_on_an_interrupt)
{
    const char *test =
        "isorand permutation-test " SOURCE_DIR "/tests/datasets/law.csv --columns lsat,gpa --statistic pearson";
    const outcome *run = shell("%s --exact", test);
    cr_assert(run->exit_status == 2 && strstr(run->err, "1307674368000 arrangements"), "%s", run->err);
    /* It prints its bar only once it is running, and so is ready for the signal. */
    run = shell("script -qefc 'echo $$ >pid; exec %s --n-resamples 1e11' log >/dev/null </dev/null & until grep -qs ' "
                "s left' log; do sleep 0.05; done; kill -INT $(cat pid); wait $!; echo $?; grep -c interrupted log",
                test);
    cr_assert_str_eq(run->out, "130\n1\n");
}

Test(tables, fuzzed_cells_are_read_as_strtod_reads_them)
{
    uint64_t random = 9, numbers = 0;
    for (int trial = 0; trial < 500000; trial++) {
        char text[32] = "", *end;
        for (uint64_t j = 0, length = 1 + random_below(&random, 20); j < length; j++)
            text[j] = "0123456789..,eE+-"[random_below(&random, random_below(&random, 4) ? 10 : 17)];
        const cell c = read_cell(text);
        if (strchr(text, ','))
            *strchr(text, ',') = '.';
        const double value = strtod(text, &end);
        if (*end == '\0')
            CHECK(c.kind == (isinf(value) ? CELL_INFINITE : CELL_NUMBER)
                      ? c.value == value
                      : c.kind == CELL_ROUNDED && fabs(value) >= 0x1p53,
                  "%s", text);
        else /* all else is text, but for Stata's missing value and thousands */
            CHECK(c.kind == CELL_TEXT || strcmp(text, ".") == 0 || (strchr(",.", *end) && end[-4] == '.'), "%s", text);
        numbers += c.kind == CELL_NUMBER;
    }
    cr_assert_gt(numbers, 100000);
}

Test(tables, doubles_in_full_and_halfway_between_two_are_read_as_strtod_reads_them)
{
    uint64_t random = 11;
    for (int trial = 0; trial < 300000; trial++) {
        char text[64];
        const uint64_t odd = isorand_splitmix64(&random) >> (trial % 2 ? 10 : 0) | 1; /* 54 bits lie halfway */
        const long double x = ldexpl((long double)odd, trial % 5 ? (int)random_below(&random, 100) - 90 : -trial % 4);
        snprintf(text, sizeof text, trial % 3 ? "%.*Lg" : "%.*Le", 15 + (int)random_below(&random, 6), x);
        CHECK(read_cell(text).value == strtod(text, NULL), "%s", text);
    }
}

Test(tables, fuzzed_files_give_a_result_or_a_refusal)
{
    static const char pieces[] = ",;\t\"\n\r.-e0129 ('<>fiN#|\xc2\xa0";
    uint64_t random = 10, results = 0;
    for (int trial = 0; trial < 300; trial++) {
        const outcome *run = shell("%s", trial % 2 ? "isorand gen normal --seed 1 --shape 4,2 --format npy"
                                                   : "printf 'Title\\nx;y\\n1,5;2\\n3;4\\n\"5\";6\\n7;9\\n'");
        char escaped[1024] = "", bytes[256];
        const size_t size_bytes = run->out_bytes - (trial % 7 == 0 ? random_below(&random, run->out_bytes) : 0);
        memcpy(bytes, run->out, run->out_bytes);
        for (uint64_t edits = random_below(&random, 4); edits > 0; edits--)
            bytes[random_below(&random, size_bytes < 75 ? size_bytes : 75)] =
                pieces[random_below(&random, sizeof pieces)];
        for (size_t j = 0; j < size_bytes; j++)
            sprintf(escaped + 4 * j, "\\%03o", (unsigned char)bytes[j]);
        run = shell("printf '%s' | isorand bootstrap - --each --statistic mean --n-resamples 9", escaped);
        CHECK(run->exit_status == 0 || (run->exit_status == 2 && strstr(run->err, "isorand: ")), "%s: %s", escaped,
              run->err);
        results += run->exit_status == 0;
    }
    cr_assert(results > 50 && results < 250);
}
