/* The CUDA driver code against the stand-in (stand_in/), and the audit against faults planted there. */
#include <dlfcn.h>
#include <isorand/statistics.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stand_in/controls.h"
#include "support.h"

TestSuite(cuda, .fini = remove_folder);

static driver_controls *stand_in(void)
{
    driver_controls *controls = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "test_driver");
    cr_assert(controls, "the stand-in is not there");
    return controls;
}

Test(cuda, work_goes_to_the_callers_pointer_and_stream_and_nothing_is_left_held)
{
    const isorand_array order = {.op = ISORAND_PERMUTATION, .sample_size = 30000};
    isorand_device *cuda = open_device("cuda"), *any = open_device("auto");
    isorand_mem mem;
    isorand_diff diff;
    int stream;
    OK(isorand_alloc(cuda, 240008, &mem));
    const isorand_mem inside = isorand_cuda_mem((char *)mem.handle + 8, 240000);
    OK(isorand_set_cuda_stream(any, &stream));
    OK(isorand_fill(any, &order, 0, 30000, inside));
    cr_assert_eq(stand_in()->last_stream, &stream);
    OK(isorand_check(cuda, &order, 0, 30000, inside, &diff));
    cr_assert(diff.mismatches == 0 && !stand_in()->last_stream);
    isorand_free(cuda, mem);
    isorand_close(cuda);
    isorand_close(any);
    cr_assert_eq(stand_in()->held, 0);
}

Test(cuda, bad_pointers_are_refused_before_any_launch)
{
    const isorand_array bits = {.op = ISORAND_BITS};
    isorand_device *dev = open_device("cuda"), *second;
    uint32_t on_host[4];
    isorand_mem mem, huge;
    OK(isorand_alloc(dev, 64, &mem));
    REFUSED(isorand_fill(dev, &bits, 0, 4, isorand_cuda_mem(on_host, sizeof on_host)), ISORAND_EINVAL,
            "not CUDA memory");
    REFUSED(isorand_fill(dev, &bits, 0, 17, isorand_cuda_mem(mem.handle, 68)), ISORAND_EINVAL, "has 64 left");
    REFUSED(isorand_fill(dev, &bits, 0, 4, isorand_cl_mem(mem.handle, 64)), ISORAND_EINVAL, "cannot reach a cl_mem");
    REFUSED(isorand_alloc(dev, SIZE_MAX, &huge), ISORAND_ENOMEM, "could not allocate");
    REFUSED(isorand_open(&second, "cuda:1"), ISORAND_ENODEV, "CUDA has 1 device");
    int status;
    if (fork() == 0)
        _exit(isorand_fill(dev, &bits, 0, 4, mem) != ISORAND_EDEVICE || !strstr(isorand_last_error(), "forked"));
    cr_assert(wait(&status) > 0 && status == 0);
    expect_oracle(dev, &bits, 0, 100);
    isorand_free(dev, mem);
    isorand_close(dev);
}

Test(cuda, a_graph_capture_survives_every_call_but_close)
{
    const isorand_array order = {
        .profile = ISORAND_JAX, .op = ISORAND_PERMUTATION, .dtype = ISORAND_I64, .sample_size = 2000};
    const isorand_study mean = {.column_count = 1, .rows = 3, .columns = (const double *[]){(double[]){1, 2, 4}}};
    isorand_tally tally = {0, 0, 0, 0};
    isorand_mem mem;
    int64_t on_host[2000];
    int stream;
    stand_in()->capturing = &stream;
    isorand_device *beside = open_device("cuda"), *captured = open_device("auto");
    OK(isorand_alloc(beside, sizeof on_host, &mem));
    OK(isorand_bootstrap(beside, &mean, 0, 10, NULL, &tally));
    OK(isorand_set_cuda_stream(captured, &stream));
    OK(isorand_fill(captured, &order, 0, 2000, mem));
    REFUSED(isorand_read(captured, mem, on_host), ISORAND_EUNSUPPORTED, "capturing a graph");
    REFUSED(isorand_wait(captured), ISORAND_EUNSUPPORTED, "capturing a graph");
    OK(isorand_set_cuda_stream(beside, &stream));
    REFUSED(isorand_fill(beside, &order, 0, 2000, isorand_host_mem(on_host, sizeof on_host)), ISORAND_EUNSUPPORTED,
            "capturing a graph");
    REFUSED(isorand_bootstrap(beside, &mean, 0, 10, NULL, &tally), ISORAND_EUNSUPPORTED, "capturing a graph");

    const size_t held = stand_in()->held;
    isorand_free(beside, mem);
    cr_assert_eq(stand_in()->held, held, "a free on the capturing stream is put off");
    OK(isorand_set_cuda_stream(beside, NULL));
    OK(isorand_alloc(beside, 1, &mem));
    isorand_free(beside, mem);
    cr_assert_eq(stand_in()->held, held - 1, "and one on another stream is not");
    cr_assert(!stand_in()->capture_ruined);
    isorand_close(beside);
    cr_assert(stand_in()->capture_ruined, "closing waits for every stream, which the stand-in must notice");
    stand_in()->capturing = NULL;
    isorand_close(captured);
    cr_assert_eq(stand_in()->held, 0);
}

Test(cuda, auto_loads_no_driver_for_host_memory)
{
    isorand_device *any = open_device("auto");
    expect_oracle(any, &(isorand_array){.op = ISORAND_PERMUTATION, .sample_size = 100000}, 0, 100000);
    cr_assert(!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) && !dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD));
    isorand_close(any);
}

#define AUDIT "isorand audit --device cuda --profile v1 --op bits --dtype u32"

Test(cuda, the_audit_catches_a_flipped_bit_and_its_command_repeats_it)
{
    const outcome *run = shell("STAND_IN_FAULT=flip " AUDIT " --case 4");
    unsigned long index, oracle, device;
    char first_run[1024];
    cr_assert_eq(run->exit_status, 1);
    cr_assert_eq(sscanf(strstr(run->out, "MISMATCH on"),
                        "MISMATCH on cuda:0: 1 of 16 elements differ; first at index %lu: oracle %lx, device %lx",
                        &index, &oracle, &device),
                 3, "%s", run->out);
    cr_assert(index == 8 && (oracle ^ device) == 1 << 7);
    snprintf(first_run, sizeof first_run, "%.1000s", run->out);
    run = shell("export STAND_IN_FAULT=flip; " AUDIT " | sed -n 's/^  repeat: //p' | sed -n 5p | sh");
    cr_assert_str_eq(run->out, first_run);
    cr_assert_eq(shell(AUDIT)->exit_status, 0);
}

Test(cuda, the_audit_catches_an_overrun_and_an_unwritten_buffer)
{
    const outcome *run = shell("STAND_IN_FAULT=overrun " AUDIT " --case 4");
    cr_assert(run->exit_status == 1 && strstr(run->out, "overrun: guard byte 1 after the output"), "%s", run->out);
    run = shell("STAND_IN_FAULT=skip " AUDIT " --case 4");
    cr_assert(run->exit_status == 1 && strstr(run->out, "16 of 16 elements differ") &&
                  strstr(run->out, "never written"),
              "%s", run->out);
}

Test(cuda, a_device_that_fails_its_known_answers_is_not_used)
{
    const outcome *run = shell("STAND_IN_FAULT=dishonest isorand gen bits --seed 1 -n 4 --device cuda");
    cr_assert(run->exit_status == 3 && run->out_bytes == 0 && strstr(run->err, "known-answer check"), "%s", run->err);
    run = shell("STAND_IN_FAULT=dishonest isorand audit --profile torch-cpu --op integer");
    cr_assert(run->exit_status == 3 && strstr(run->out, "FAILED on cuda:0"), "%s", run->out);
}

Test(cuda, the_example_kernel_gives_the_oracles_values)
{
    enum { COUNT = 1003 };
    isorand_device *dev = open_device("cuda");
    void (*run_example)(float *, uint32_t) =
        (void (*)(float *, uint32_t))dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), "stand_in_run_example");
    const isorand_array noise = {.op = ISORAND_NORMAL, .seed = 42, .substream = 7, .normal = {0, 0.5}};
    float x[COUNT] = {0};
    isorand_diff diff;
    run_example(x, COUNT);
    OK(isorand_check(dev, &noise, 0, COUNT, isorand_host_mem(x, sizeof x), &diff));
    cr_assert_eq(diff.mismatches, 0);
    isorand_close(dev);
}
