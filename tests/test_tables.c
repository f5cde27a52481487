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

#define ANALYSE "isorand bootstrap - --columns time --group arm --statistic mean_diff --seed 1 --n-resamples 99 --json"

Test(tables, files_as_people_save_them_give_the_clean_result)
{
    static const char *const files[] = {
        "\\357\\273\\277arm,time\\r\\na,1.5\\r\\na,2.25\\r\\nb,3\\r\\nb,10.125",
        "arm;time\\na;1,5\\na;2,25\\nb;3\\nb;10,125\\n",
        "sep=;\\narm;time\\na;1.5\\na;2.25\\nb;3\\nb;10.125\\n",
        "arm\\ttime\\ra\\t1.5\\ra\\t2.25\\rb\\t3\\rb\\t10.125\\r",
        "Trial 7, 2024 (5\" tip),,\\n\\n ARM , Time ,\\n\"a\", 1.50 ,\\n,,\\n\\na,+2.25,\\nb,3e0,\\nb,10.125,\\n\\n",
        ",note,time,arm\\n0,\"x,\\ny\",\"1,5\",a\\n1,,\"2,25\",a\\n2,\"\"\"\",3,b\\n3,\\351,\"10,125\",b\\n",
    };
    char clean[1024];
    snprintf(clean, sizeof clean, "%.1000s",
             shell("printf 'arm,time\\na,1.5\\na,2.25\\nb,3\\nb,10.125\\n' | " ANALYSE)->out);
    cr_assert(strstr(clean, "\"statistic\": -4.6875,"));
    for (size_t j = 0; j < LENGTH(files); j++) {
        const outcome *run = shell("printf '%s' | " ANALYSE, files[j]);
        cr_expect_str_eq(run->out, clean, "file %zu: %s", j, run->err);
    }
    cr_assert(strstr(shell("printf 'My data\\nx\\n1,5\\n2,5\\n' | isorand bootstrap - --statistic mean --json")->out,
                     "\"statistic\": 2.0,"));
    cr_assert(strstr(
        shell("printf 'x\\n1,500\\n2,500\\n' | isorand bootstrap - --statistic mean --json --decimal comma")->out,
        "\"statistic\": 2.0,"));
}

Test(tables, a_doubtful_file_gets_a_message_with_its_cause)
{
    static const char *const cases[][2] = {
        {"arm,time\\na,1\\n\\na,2 s\\n", "column 'time', row 2: '2 s' is not a number"},
        {"arm,time\\na,1\\na,0x10\\n", "row 2: '0x10' is not a number"},
        {"arm,time\\na,1\\nb\\n", "column 'time', row 2 is missing"},
        {"arm,time\\na,1\\n,2\\n", "column 'arm', row 2 is missing"},
        {"arm,time\\na,1e999\\n", "row 1: '1e999' is infinite"},
        {"arm,hours\\na,1\\n", "no column 'time'; its columns are 'arm', 'hours'"},
        {"arm,time,time\\na,1,2\\n", "more than one column 'time'"},
        {"arm,time\\na,1\\na,2,5\\n", "row 2 has 3 fields"},
        {"arm,time\\na,\"1,234\"\\na,12\\n", "decimal mark or a thousands separator"},
        {"arm;time\\na;1.234\\na;12\\n", "decimal mark or a thousands separator"},
        {"arm;time\\na;1.5\\na;2,5\\n", "use one decimal mark"},
        {"arm,time,note\\na,1,\"open\\na,2,\\nb,3,\\nb,4,\\n", "row 1 has a quote"},
        {"arm,time\\na,1\\nA,2\\n", "only in letter case"},
        {"arm,time\\na,1\\na,2\\nb,3\\nb,4\\nTotal,10\\n", "the total of the rows above"},
        {"arm,time\\na,1\\na,2\\nb,3\\nb,4\\nTotal,7\\n", "'a', 'b', 'Total'"},
        {"\\377\\376a\\0r\\0m\\0", "UTF-16"},
        {"1,2\\n3,4\\n", "no header"},
        {"", "is empty"},
    };
    for (size_t j = 0; j < LENGTH(cases); j++) {
        const outcome *run = shell("printf '%s' | " ANALYSE, cases[j][0]);
        cr_expect(run->exit_status == 2 && run->out_bytes == 0 && strstr(run->err, cases[j][1]), "case %zu: %s", j,
                  run->err);
    }
}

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
    cr_assert(strstr(run->out, "32 rows in independent groups 1, 0") && strstr(run->out, "device cpu") &&
                  strstr(run->out, "< observed"),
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
        CHECK((c.kind == CELL_TEXT) == (*end != '\0') && (c.kind != CELL_NUMBER || c.value == value), "%s", text);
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
    static const char pieces[] = ",;\t\"\n\r.-e0129 ('<>fiN";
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
