/* Listing, opening and setting up devices. */
#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "platform/float_mode.h"

#ifdef __clang__
#define COMPILER "clang " __clang_version__
#else
#define COMPILER "gcc " __VERSION__
#endif

enum { MIN_CHUNK = 1024 };

const isorand_driver *const isorand_drivers[] = {
#ifdef ISORAND_WITH_CUDA
    &isorand_cuda_driver,
#endif
#ifdef ISORAND_WITH_OPENCL
    &isorand_opencl_driver,
#endif
    NULL};

static isorand_device_info host_info(const char *name, const char *description)
{
    isorand_device_info info = {.has_f64 = 1, .has_subnormals = 1};
    snprintf(info.name, sizeof info.name, "%s", name);
    snprintf(info.description, sizeof info.description, "%s", description);
    snprintf(info.driver, sizeof info.driver, "%s", COMPILER);
    return info;
}

static isorand_device_info oracle_info(void)
{
    return host_info("oracle", "scalar reference");
}

/* The best instruction set is plain "cpu". */
static isorand_device_info cpu_info(const isorand_isa *isa)
{
    char name[32], description[64];
    snprintf(name, sizeof name, isa == isorand_isa_at(0) ? "cpu" : "cpu:%s", isa->name);
    snprintf(description, sizeof description, "%s code, %u threads", isa->name,
             isorand_usable_processors(isorand_thread_allowance()));
    return host_info(name, description);
}

static ISORAND_NOINLINE isorand_status device_at(size_t index, isorand_device_info *info)
{
    if (!info)
        return fail(ISORAND_EINVAL, "isorand_device_at was given NULL");
    size_t seen = 0;
    *info = oracle_info();
    for (; seen < index && isorand_isa_at(seen); seen++)
        *info = cpu_info(isorand_isa_at(seen));
    /* A driver that fails does not hide the next one's devices, but the list does not end as if it were whole. */
    isorand_status failure = ISORAND_OK;
    char cause[ISORAND_ERROR_BYTES] = "";
    for (const isorand_driver *const *driver = isorand_drivers; *driver; driver++) {
        isorand_gpu_facts facts;
        isorand_status status = ISORAND_OK;
        for (unsigned j = 0; seen < index && (status = (*driver)->describe(j, &facts)) == ISORAND_OK; j++, seen++)
            *info = facts.info;
        if (status != ISORAND_OK && status != ISORAND_ENODEV) {
            failure = status;
            snprintf(cause, sizeof cause, "%s", isorand_last_error());
        }
    }
    if (seen == index)
        return ISORAND_OK;
    return failure != ISORAND_OK ? fail(failure, "not all devices could be listed: %s", cause)
                                 : fail(ISORAND_ENODEV, "there are %zu devices, numbered from 0", seen + 1);
}

isorand_status isorand_device_at(size_t index, isorand_device_info *info)
{
    RETURN_IN_DEFAULT_MODE(device_at(index, info));
}

/* What follows "family:" in the name, "" for the family alone, or NULL for another family. */
static const char *member_of(const char *name, const char *family)
{
    const size_t length = strlen(family);
    if (strncasecmp(name, family, length) != 0)
        return NULL;
    return name[length] == '\0' ? "" : name[length] == ':' && name[length + 1] ? name + length + 1 : NULL;
}

static isorand_status unknown_device(const char *name)
{
    return fail(ISORAND_EINVAL,
                "unknown device '%.64s'; use one of auto, oracle, cpu, cpu:avx512, cpu:avx2, cpu:neon, cpu:portable, "
                "cuda, cuda:N, opencl, opencl:N",
                name);
}

static isorand_status open_cpu(isorand_device *dev, const char *name, const char *set)
{
    static const char *const known[] = {"avx512", "avx2", "neon"};
    char usable[64] = "";
    for (size_t j = 0; (dev->isa = isorand_isa_at(j)); j++) {
        if (!*set || strcasecmp(set, dev->isa->name) == 0) {
            dev->kind = DEVICE_CPU;
            dev->info = cpu_info(dev->isa);
            return ISORAND_OK;
        }
        isorand_list_name(usable, sizeof usable, dev->isa->name);
    }
    for (size_t j = 0; j < sizeof known / sizeof *known; j++)
        if (strcasecmp(set, known[j]) == 0)
            return fail(ISORAND_ENODEV, "device %s is missing: this processor runs %s", name, usable);
    return unknown_device(name);
}

static isorand_status open_gpu(isorand_device *dev, const char *name, const char *family, const char *number,
                               void *queue)
{
    if (strlen(number) > 6 || number[strspn(number, "0123456789")] != '\0')
        return unknown_device(name);
    for (const isorand_driver *const *driver = isorand_drivers; *driver; driver++) {
        if (strcmp((*driver)->name, family) != 0)
            continue;
        const isorand_status status = isorand_gpu_open(&dev->gpu, *driver, (unsigned)strtoull(number, NULL, 10), queue);
        if (status != ISORAND_OK)
            return fail(status, "device %s %s: %s; the cpu device gives the same bits", name,
                        status == ISORAND_ENODEV ? "is missing" : "cannot be used", isorand_last_error());
        dev->kind = DEVICE_GPU;
        dev->info = dev->gpu.facts.info;
        return ISORAND_OK;
    }
    return fail(ISORAND_ENODEV, "device %s is missing: this build left %s out; the cpu device gives the same bits",
                name, family);
}

static isorand_status open_named(isorand_device *dev, const char *name, void *queue)
{
    const char *member;
    if (strcasecmp(name, "oracle") == 0) {
        dev->info = oracle_info();
        return ISORAND_OK;
    }
    if (strcasecmp(name, "auto") == 0) {
        dev->kind = DEVICE_AUTO;
        dev->isa = isorand_isa_at(0);
        dev->info = host_info("auto", "the fastest device for each request");
        return ISORAND_OK;
    }
    if ((member = member_of(name, "cpu")))
        return open_cpu(dev, name, member);
    if ((member = member_of(name, "cuda")))
        return open_gpu(dev, name, "cuda", member, NULL);
    if ((member = member_of(name, "opencl")))
        return open_gpu(dev, name, "opencl", member, queue);
    return unknown_device(name);
}

static ISORAND_NOINLINE isorand_status open_device(isorand_device **opened, const char *name, void *queue)
{
    if (!opened || !name)
        return fail(ISORAND_EINVAL, "opening a device needs a place for the handle, and a name or queue");
    *opened = NULL;
    isorand_device *dev = calloc(1, sizeof *dev);
    if (!dev)
        return fail(ISORAND_ENOMEM, "out of memory for a device handle");
    dev->allowance = isorand_thread_allowance();
    dev->threads = isorand_usable_processors(dev->allowance);
    isorand_status status = open_named(dev, name, queue);
    if (status == ISORAND_OK)
        status = isorand_self_test(dev);
    if (status == ISORAND_OK)
        *opened = dev;
    else
        isorand_close(dev);
    return status;
}

isorand_status isorand_open(isorand_device **dev, const char *name)
{
    RETURN_IN_DEFAULT_MODE(open_device(dev, name, NULL));
}

isorand_status isorand_open_cl_queue(isorand_device **dev, void *queue)
{
    RETURN_IN_DEFAULT_MODE(open_device(dev, queue ? "opencl" : NULL, queue));
}

void isorand_close(isorand_device *dev)
{
    if (!dev)
        return;
    for (int j = 0; j < MAX_CUDA_DEVICES; j++)
        isorand_close(dev->opened.cuda[j]);
    isorand_close(dev->opened.for_host_memory);
    isorand_gpu_close(&dev->gpu);
    isorand_pool_destroy(dev->pool);
    free(dev);
}

const isorand_device_info *isorand_info(const isorand_device *dev)
{
    return dev ? &dev->info : NULL;
}

isorand_status isorand_set_cuda_stream(isorand_device *dev, void *stream)
{
    if (!dev || (dev->kind != DEVICE_AUTO && (dev->kind != DEVICE_GPU || dev->gpu.driver->space != ISORAND_CUDA)))
        return fail(ISORAND_EINVAL, "device %s has no CUDA stream; open cuda or auto", dev ? dev->info.name : "NULL");
    TRY(isorand_check_usable(dev));
    dev->gpu.stream = stream;
    return ISORAND_OK;
}

isorand_status isorand_set_threads(isorand_device *dev, unsigned threads)
{
    if (!dev || threads > ISORAND_MAX_THREADS)
        return fail(ISORAND_EINVAL, "cannot set %u threads; it takes an open device and at most %d", threads,
                    ISORAND_MAX_THREADS);
    TRY(isorand_check_usable(dev));
    dev->allowance = threads ? 0 : isorand_thread_allowance();
    dev->threads = threads ? threads : isorand_usable_processors(dev->allowance);
    return ISORAND_OK;
}

isorand_status isorand_set_chunk(isorand_device *dev, uint64_t elements)
{
    if (!dev || (elements > 0 && elements < MIN_CHUNK))
        return fail(ISORAND_EINVAL,
                    "cannot set a chunk of %" PRIu64 "; it takes an open device and at least %d elements", elements,
                    MIN_CHUNK);
    TRY(isorand_check_usable(dev));
    dev->chunk = isorand_min(elements, UINT64_C(1) << 32);
    return ISORAND_OK;
}
