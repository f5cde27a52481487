/* Whole studies on the CUDA stand-in: what they ask of the driver, and when `auto` chooses it. */
#include <dlfcn.h>
#include <isorand/statistics.h>

#include "backend/gpu_tuning.h"
#include "stand_in/controls.h"
#include "support.h"

/* With as many multiprocessors as an H100. */
static driver_controls *large_card(void)
{
    driver_controls *controls = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "test_driver");
    cr_assert(controls, "the stand-in is not there");
    controls->multiprocessors = 132;
    controls->memory_bytes = controls->free_bytes = (size_t)80 << 30;
    return controls;
}

typedef struct {
    isorand_study study;
    double *data;
    const double **columns;
    uint32_t *group;
    isorand_tally *tallies;
} normal_study;

static normal_study make_study(isorand_scheme scheme, isorand_statistic statistic, uint64_t rows, uint32_t columns)
{
    isorand_device *cpu = open_device("cpu");
    const isorand_array normals = {.op = ISORAND_NORMAL, .dtype = ISORAND_F64, .normal = {0, 1}};
    normal_study s = {.data = filled(cpu, &normals, 0, rows * columns),
                      .columns = calloc(columns, sizeof *s.columns),
                      .group = calloc(rows, sizeof *s.group),
                      .tallies = calloc(columns, sizeof *s.tallies)};
    isorand_close(cpu);
    for (size_t c = 0; c < columns; c++)
        s.columns[c] = s.data + c * rows;
    for (size_t row = 0; row < rows; row++)
        s.group[row] = row % 2;
    s.study = (isorand_study){scheme,
                              statistic,
                              .flags = columns > 1 ? ISORAND_EACH : 0,
                              .column_count = columns,
                              .rows = rows,
                              .columns = s.columns,
                              .group = scheme == ISORAND_INDEPENDENT ? s.group : NULL};
    return s;
}

static void free_study(normal_study *s)
{
    free(s->data);
    free(s->columns);
    free(s->group);
    free(s->tallies);
}

/* Gives the launches that it took. */
static uint64_t run(isorand_device *dev, normal_study *s, uint64_t replicates)
{
    driver_controls *card = large_card();
    card->launches = card->waits = card->bytes_back = 0;
    memset(s->tallies, 0, s->study.column_count * sizeof *s->tallies);
    OK((s->study.scheme == ISORAND_RESAMPLE ? isorand_bootstrap : isorand_permutation_test)(
        dev, &s->study, 0, replicates, NULL, s->tallies));
    return card->launches;
}

static void expect_cpus_tallies(normal_study *s, uint64_t replicates)
{
    const size_t size_bytes = s->study.column_count * sizeof *s->tallies;
    isorand_tally *actual = memcpy(malloc(size_bytes), s->tallies, size_bytes);
    isorand_device *cpu = open_device("cpu");
    run(cpu, s, replicates);
    cr_assert_arr_eq(actual, s->tallies, size_bytes);
    isorand_close(cpu);
    free(actual);
}

Test(studies, large_ones_take_few_launches_and_bring_little_back)
{
    static const struct {
        isorand_scheme scheme;
        isorand_statistic statistic;
        uint32_t rows, columns, replicates, most_bytes;
    } large[] = {{ISORAND_RESAMPLE, ISORAND_MEAN, 10000, 1, 1000000, 32000000},
                 {ISORAND_RESAMPLE, ISORAND_MEAN, 1000000, 1, 10000, 320000},
                 {ISORAND_INDEPENDENT, ISORAND_MEAN_DIFF, 20000, 1, 100000, 3200000},
                 {ISORAND_INDEPENDENT, ISORAND_MEAN_DIFF, 200, 20000, 10000, 1000000}};
    driver_controls *card = large_card();
    isorand_device *dev = open_device("cuda");
    card->runs_no_study = true;
    for (size_t j = 0; j < LENGTH(large); j++) {
        normal_study s = make_study(large[j].scheme, large[j].statistic, large[j].rows, large[j].columns);
        const uint64_t launches = run(dev, &s, large[j].replicates);
        printf("%u columns of %u rows, %u replicates: %" PRIu64 " launches, %" PRIu64 " waits, %" PRIu64
               " bytes back\n",
               large[j].columns, large[j].rows, large[j].replicates, launches, card->waits, card->bytes_back);
        cr_assert(launches > 0 && launches <= 40 && card->bytes_back <= large[j].most_bytes);
        free_study(&s);
    }
    isorand_close(dev);
}

static int note_launches(void *launches, uint64_t done, uint64_t count)
{
    if (done > 0 && done < count && *(uint64_t *)launches == 0)
        *(uint64_t *)launches = large_card()->launches;
    return 0;
}

Test(studies, the_next_batch_has_started_when_one_is_judged)
{
    isorand_device *dev = open_device("cuda");
    normal_study s = make_study(ISORAND_INDEPENDENT, ISORAND_MEAN_DIFF, 100, 1);
    uint64_t after_first_batch = 0;
    s.study.progress = note_launches;
    s.study.context = &after_first_batch;
    OK(isorand_set_chunk(dev, 1 << 15));
    cr_assert(run(dev, &s, 100) > 2 && after_first_batch == 2);
    s.study.progress = NULL;
    expect_cpus_tallies(&s, 100);
    free_study(&s);
    isorand_close(dev);
}

static fault fail_copies(const char *call)
{
    return strncmp(call, "cuMemcpyDtoH", 12) == 0 ? PASSING_ERROR : NO_FAULT;
}

Test(studies, auto_chooses_a_gpu_that_repays_its_opening_and_leaves_one_that_fails)
{
    isorand_device *any = open_device("auto");
    normal_study s = make_study(ISORAND_RESAMPLE, ISORAND_MEAN, 10000, 1);
    driver_controls *card = large_card();
    OK(isorand_set_threads(any, 1));
    cr_assert(run(any, &s, 200) == 0 && card->held == 0);

    card->runs_no_study = true;
    cr_assert(run(any, &s, 1000000) > 2);
    card->runs_no_study = false;
    cr_assert(run(any, &s, 2) == 0);
    cr_assert(run(any, &s, 200) > 0);
    expect_cpus_tallies(&s, 200);

    card->on_call = fail_copies;
    cr_assert(run(any, &s, 200) > 0);
    expect_cpus_tallies(&s, 200);
    cr_assert(run(any, &s, 200) == 0);
    free_study(&s);
    isorand_close(any);
    cr_assert_eq(card->held, 0);
}

Test(tuning, a_text_is_read_whole_or_refused)
{
    static const char *const pieces[] = {
        "sums", "rows", "group", "band", "local", "=", "=", ",", "0", "64", "99999999999999999999", "-", " "};
    isorand_gpu_tuning t;
    uint64_t state = 1;
    OK(isorand_read_gpu_tuning("sums=local-rows,group=128,band=0", &t));
    cr_assert(t.sums == SUMS_LOCAL_ROWS && t.group_size == 128 && t.band == 0 && t.tallies == 1);
    REFUSED(isorand_read_gpu_tuning("group=512", &t), ISORAND_EINVAL, "group takes a number from 0 to 256");
    REFUSED(isorand_read_gpu_tuning("sums=row", &t), ISORAND_EINVAL, "has 'sums=row'");
    for (int turn = 0; turn < 20000; turn++) {
        char text[256] = "";
        for (size_t left = random_below(&state, 8), at = 0; left > 0; left--)
            at += (size_t)snprintf(text + at, sizeof text - at, "%s", pieces[random_below(&state, LENGTH(pieces))]);
        if (isorand_read_gpu_tuning(text, &t) == ISORAND_OK)
            CHECK(t.group_size <= 256 && t.band <= 100 && t.local_bytes >= 2048 && !strpbrk(text, "- "), "%s", text);
    }
}
