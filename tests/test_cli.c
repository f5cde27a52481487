/* The command line, as a user runs it. */
#include <jansson.h>

#include "support.h"

TestSuite(cli, .fini = remove_folder);

Test(cli, bad_input_gets_a_sentence_a_status_and_no_file)
{
    static const struct {
        const char *arguments;
        int exit_status;
        const char *words;
    } cases[] = {
        {"gaussian --seed 1 -n 4", 2, "unknown operation 'gaussian'; use one of bits"},
        {"--seed 1 -n 4", 2, "needs an operation"},
        {"bits bits --seed 1 -n 4", 2, "unexpected argument 'bits'"},
        {"bits -n 4", 2, "--seed is missing"},
        {"bits --seed 1", 2, "-n N or as --shape"},
        {"bits --seed 1 -n 4 --shape 4", 2, "size once"},
        {"bits --seed 1 --seed 2 -n 4", 2, "both '1' and '2'"},
        {"bits --seed 18446744073709551616 -n 4", 2, "18446744073709551615"},
        {"bits --seed 1 -n -4", 2, "-n '-4'"},
        {"bits --seed 1 -n 1.5", 2, "whole number"},
        {"bits --seed 1 --shape 2,,3", 2, "axis"},
        {"bits --seed 1 --shape 4294967296,4294967296", 2, "2^64"},
        {"bits --seed 1 --shape 0,18446744073709551615", 2, "below 2^63"},
        {"bits --seed 1 -n 4 --colour red", 2, "'--colour'"},
        {"bits --seed 1 -n 4 --profile v2", 2, "unknown profile 'v2'"},
        {"bits --seed 1 -n 4 --format csv", 2, "unknown format 'csv'"},
        {"bits --seed 1 -n 4 --mean 0", 2, "has no --mean"},
        {"bits --seed 1 -n 4 --profile mlx --substream 0", 2, "has no --substream"},
        {"bits --seed 1 -n 4 --profile mlx --offset 1", 2, "needs the total"},
        {"bits --seed 1 -n 4 --total 0", 2, "total of 0"},
        {"bits --seed 1 -n 2 --offset 18446744073709551615", 2, "pass the end"},
        {"bits --seed 1 -n 1e17", 2, "its disk has"},
        {"uniform --seed 1 -n 4 --low nan", 2, "--low 'nan' must be a finite number"},
        {"uniform --seed 1 -n 4 --low 2", 2, "low 2 must be below high 1"},
        {"uniform --seed 1 -n 4 --profile numpy --high 0", 2, "no --high 0"},
        {"normal --seed 1 -n 4 --profile jax --std 0", 2, "no --std 0"},
        {"normal --seed 1 -n 4 --dtype bf16", 2, "npy has no type for bf16"},
        {"normal --seed 1 -n 4 --profile torch-cuda --card 'GTX 480'", 2, "unknown card 'GTX 480'"},
        {"integer --seed 1 -n 4", 2, "needs --high"},
        {"permutation --seed 1 -n 4 --offset 4", 2, "--replicate"},
        {"permutation --seed 1 -n 4 --profile mlx --replicate 1", 2, "last replicate"},
        {"bootstrap --seed 1 -n 1000 --replicate 18446744073709552", 2, "last replicate"},
        {"permutation --seed 1 -n 1e12 --profile xoshiro", 3, "this machine's memory"},
        {"bits --seed 1 -n 4 --device tpu", 2, "unknown device 'tpu'"},
        {"bits --seed 1 -n 4 --device cuda:77", 3, "cuda:77 is missing"},
        {"normal --seed 1 -n 4 --profile torch-cpu --device opencl", 3, "the row is serial"},
    };
    for (size_t j = 0; j < LENGTH(cases); j++) {
        const outcome *run = shell("isorand gen %s -o out.npy; status=$?; ls -A; exit $status", cases[j].arguments);
        cr_expect(run->exit_status == cases[j].exit_status && strstr(run->err, cases[j].words) && run->out_bytes == 0,
                  "%s: exit %d, %s%s", cases[j].arguments, run->exit_status, run->err, run->out);
    }
}

Test(cli, an_old_file_survives_a_failed_write)
{
    const outcome *run =
        shell("echo old >x.raw; (ulimit -f 8; isorand gen bits --seed 1 -n 1e6 -o x.raw); echo $?; cat x.raw; ls -A");
    cr_assert_str_eq(run->out, "2\nold\nx.raw\n");
    cr_assert(strstr(run->err, "cannot write x.raw"));
    cr_assert_eq(shell("isorand gen bits --seed 1 -n 4 >/dev/full")->exit_status, 2);
    cr_assert_eq(shell("isorand gen bits --seed 1 -n 4 -o missing/x.npy")->exit_status, 2);
}

Test(cli, a_link_and_a_files_mode_are_kept)
{
    const outcome *run = shell("mkdir d; echo 1 >d/x; chmod 600 d/x; ln -s x d/link; isorand gen integer --seed 1 -n "
                               "1 --low 7 --high 8 -o d/link; cat d/x; stat -c '%%a %%F' d/x d/link");
    cr_assert_str_eq(run->out, "7\n600 regular file\n777 symbolic link\n");
    run = shell("echo old >log; isorand gen integer --seed 1 -n 1 --low 7 --high 8 -o /dev/fd/1 >>log; cat log");
    cr_assert_str_eq(run->out, "old\n7\n");
}

Test(cli, text_reads_back_as_the_same_values)
{
    isorand_device *dev = open_device("oracle");
    for (isorand_dtype t = ISORAND_I32; t <= ISORAND_F64; t++) {
        const bool real = t >= ISORAND_F16;
        const isorand_array a = {.op = real ? ISORAND_NORMAL : ISORAND_INTEGER,
                                 .dtype = t,
                                 .seed = (uint64_t)-5,
                                 .normal = {0, real},
                                 .integer = {real ? 0 : -99999, real ? 0 : 9999}};
        char *expected = filled(dev, &a, 0, 600), *end;
        const char *text = shell("isorand gen %s --seed -5 --dtype %s --shape 2,100,3",
                                 real ? "normal" : "integer --low -99999 --high 9999", isorand_dtype_name(t))
                               ->out;
        for (size_t i = 0; i < 600; i++, text = end + 1) {
            const double value = t == ISORAND_F64 ? strtod(text, &end) : strtof(text, &end);
            CHECK(value == isorand_element_value(t, expected + i * isorand_dtype_size(t)) &&
                      *end == (i % 3 == 2 ? '\n' : ' '),
                  "element %zu of %s", i, isorand_dtype_name(t));
        }
        cr_assert_str_empty(text);
        free(expected);
    }
    isorand_close(dev);
}

/* gen works in pieces of 2^21 elements. */
Test(cli, long_output_equals_one_call)
{
    static const struct {
        const char *arguments;
        isorand_array array;
        uint64_t first, count;
    } cases[] = {
        {"normal --profile mlx -n 4200001",
         {.profile = ISORAND_MLX, .op = ISORAND_NORMAL, .normal = {-0.0, 1}},
         0,
         4200001},
        {"normal --profile torch-cpu -n 2097157",
         {.profile = ISORAND_TORCH_CPU, .op = ISORAND_NORMAL, .normal = {0, 1}},
         0,
         2097157},
        {"normal --profile xoshiro -n 4.2e6 --offset 3",
         {.profile = ISORAND_XOSHIRO, .op = ISORAND_NORMAL, .normal = {0, 1}},
         3,
         4200000},
        {"permutation -n 1001 --replicate 5 --replicates 2200",
         {.op = ISORAND_PERMUTATION, .sample_size = 1001},
         5005,
         2202200},
        {"bootstrap -n 1001 --replicate 5 --replicates 2200",
         {.op = ISORAND_BOOTSTRAP, .sample_size = 1001},
         5005,
         2202200},
    };
    isorand_device *dev = open_device("cpu");
    for (size_t j = 0; j < LENGTH(cases); j++) {
        void *whole = filled(dev, &cases[j].array, cases[j].first, cases[j].count);
        const char *digest = sha256_hex(whole, cases[j].count * (j < 2 ? 4 : 8));
        cr_expect_arr_eq(shell("isorand gen %s --seed 0 --format raw | sha256sum", cases[j].arguments)->out, digest, 64,
                         "%s", cases[j].arguments);
        free(whole);
    }
    isorand_close(dev);
}

Test(cli, every_command_has_help_and_valid_json)
{
    static const char *const commands[] = {"devices", "ops --profile philox", "audit --device cpu --profile numpy",
                                           "bench --device cpu --op dense -n 100", "gen"};
    for (size_t j = 0; j < LENGTH(commands); j++) {
        const outcome *run = shell("isorand %s --help", commands[j]);
        cr_assert(run->exit_status == 0 && strncmp(run->out, "usage: isorand ", 15) == 0);
        if (j + 1 == LENGTH(commands))
            break;
        run = shell("isorand %s --json", commands[j]);
        json_t *document = json_loads(run->out, 0, NULL);
        cr_assert(run->exit_status == 0 && json_array_size(document) + json_object_size(document) >= 2, "%s: %s",
                  commands[j], run->err);
        json_decref(document);
    }
    cr_assert_eq(shell("isorand")->exit_status, 2);
    cr_assert(strstr(shell("isorand generate")->err, "unknown command 'generate'"));
    cr_assert(strstr(shell("isorand ops --profile jax --op dense")->err, "no row has"));
}

Test(cli, an_audit_says_what_was_absent_and_fails_if_nothing_ran)
{
    const outcome *run = shell("mkdir none; OCL_ICD_VENDORS=$PWD/none isorand audit --profile numpy");
    cr_assert(run->exit_status == 0 && strstr(run->out, "opencl        absent") && strstr(run->out, "cpu:portable  ok"),
              "%s", run->out);
    run = shell("isorand audit --device opencl --profile torch-cpu --op integer");
    cr_assert(run->exit_status == 3 && strstr(run->out, "cases of serial rows"), "%s", run->out);
}

/* Each of the audit's cases is named by gen's arguments, so they must give the digest beside them. */
Test(cli, a_reports_cases_can_be_made_again)
{
    const outcome *run =
        shell("for row in 'mlx-global --op normal --dtype f16' 'v1 --op permutation --dtype u32' 'jax --op bernoulli' "
              "'torch-cuda --op uniform --dtype f64'; do isorand audit --device cpu --profile $row --json; done |"
              "awk -F'\"' '$2 ~ /--seed/ { print $4, $2 }' | while read -r digest arguments; do isorand gen $arguments "
              "--format raw | sha256sum | grep -c $digest; done | sort | uniq -c");
    unsigned count, matched;
    cr_assert(sscanf(run->out, "%u %u", &count, &matched) == 2 && count > 100 && matched == 1, "%s%s", run->out,
              run->err);
}
