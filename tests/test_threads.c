/* The default number of threads. */
#include <sched.h>

#include "core/device.h"
#include "platform/posix/cgroup.h"
#include "support.h"

TestSuite(threads, .fini = remove_folder);

static unsigned allowed_by(const char *membership)
{
    char text[256], root[512];
    snprintf(text, sizeof text, "%s", membership);
    snprintf(root, sizeof root, "%.500s", shell("printf %%s \"$PWD\"")->out);
    return isorand_cgroup_allowance(text, root);
}

Test(threads, the_tightest_group_on_the_way_up_counts)
{
    shell("mkdir -p pod/job && echo 'max 100000' >pod/job/cpu.max && echo '250000 100000' >pod/cpu.max");
    cr_assert_eq(allowed_by("0::/pod/job\n"), 3);
    cr_assert_eq(allowed_by("0::/\n"), ISORAND_MAX_THREADS);
    shell("echo '10000 100000' >cpu.max");
    cr_assert_eq(allowed_by("0::/not/shown/in/a/container\n"), 1);
}

Test(threads, version_1_groups_count_too)
{
    shell("mkdir -p cpu/job && cd cpu && echo -1 >cpu.cfs_quota_us && echo 50000 | tee cpu.cfs_period_us "
          ">job/cpu.cfs_period_us && echo 200000 >job/cpu.cfs_quota_us");
    cr_assert_eq(allowed_by("5:memory:/\n4:cpuacct,cpu:/job\n0::/\n"), 4);
    cr_assert_eq(allowed_by("4:cpuset:/job\n3:cpu:/\nnonsense\n:\n"), ISORAND_MAX_THREADS);
}

Test(threads, omp_num_threads_sets_the_default_and_the_caller_overrides_it)
{
    unsetenv("OMP_NUM_THREADS");
    const unsigned unlimited = isorand_thread_allowance();
    setenv("OMP_NUM_THREADS", "none", 1);
    cr_assert_eq(isorand_thread_allowance(), unlimited);
    setenv("OMP_NUM_THREADS", "1,4", 1);
    isorand_device *dev = open_device("cpu");
    cr_assert_eq(dev->threads, 1);
    OK(isorand_set_threads(dev, 3));
    free(filled(dev, &(isorand_array){.op = ISORAND_BITS}, 0, 1 << 20));
    cr_assert_eq(dev->threads, 3);
    isorand_close(dev);
}

Test(threads, a_process_that_is_pinned_later_is_followed)
{
    cpu_set_t one;
    isorand_device *dev = open_device("cpu");
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    free(filled(dev, &(isorand_array){.op = ISORAND_BITS}, 0, 1 << 20));
    cr_assert(dev->threads == 1 && dev->pool == NULL);
    isorand_close(dev);
}
