/* threads DEVICE: many threads play every scenario, on handles of their own and then on one that they share, while its
 * settings change. gates/tsan.sh runs it under TSan. */
#include <pthread.h>

#include "scenarios.h"

enum { THREADS = 6, MAX_SCENARIOS = 64 };

static const char *device;
static isorand_device *shared, *any;
static uint64_t expected[MAX_SCENARIOS];
static pthread_barrier_t together;

/* On a GPU, each scenario is played by two of the threads. */
static void play_all(isorand_device *dev, size_t own)
{
    for (size_t turn = 0; turn < scenario_count; turn++) {
        const size_t j = (turn + own / 2) % scenario_count;
        uint64_t digest;
        if (!suits(&scenarios[j], device) || (is_gpu(device) && j % (THREADS / 2) != own / 2))
            continue;
        snprintf(doing, sizeof doing, "%s on %s", scenarios[j].name, device);
        OK(isorand_set_threads(dev, 1 + (unsigned)(turn + own) % 4));
        EXPECT(play(&scenarios[j], dev, &digest) == ISORAND_OK && digest == expected[j]);
    }
}

/* All at once make `auto` open the card, and each has an error of its own to read back. */
static void fill_by_auto(size_t own)
{
    isorand_mem mem;
    isorand_diff diff;
    const isorand_array bits = {.seed = own};
    char words[32];
    OK(isorand_alloc(shared, 400, &mem));
    pthread_barrier_wait(&together);
    OK(isorand_set_cuda_stream(any, NULL));
    OK(isorand_fill(any, &bits, 0, 100, mem));
    OK(isorand_wait(any));
    EXPECT(isorand_check(any, &bits, 0, 100, mem, &diff) == ISORAND_OK && diff.mismatches == 0);
    EXPECT(isorand_fill(any, &bits, 0, 101 + own, mem) == ISORAND_EINVAL);
    pthread_barrier_wait(&together);
    snprintf(words, sizeof words, "for %zu elements", 101 + own);
    EXPECT(strstr(isorand_last_error(), words));
    isorand_free(shared, mem);
}

static void *run(void *argument)
{
    const size_t own = *(size_t *)argument;
    pthread_barrier_wait(&together);
    isorand_device *dev = open_device(device); /* the first use of a driver is a race too */
    play_all(dev, own);
    if (own == 0)
        shared = dev;
    else
        isorand_close(dev);
    pthread_barrier_wait(&together);
    play_all(shared, own);
    if (strcmp(device, "opencl") != 0)
        fill_by_auto(own);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];
    size_t numbers[THREADS];
    EXPECT(argc == 2 && scenario_count <= MAX_SCENARIOS && pthread_barrier_init(&together, NULL, THREADS) == 0);
    device = argv[1];
    any = open_device("auto");
    for (size_t j = 0; j < scenario_count; j++)
        expected[j] = digest_on(&scenarios[j], "cpu");
    for (size_t j = 0; j < THREADS; j++) {
        numbers[j] = j;
        EXPECT(pthread_create(&threads[j], NULL, run, &numbers[j]) == 0);
    }
    for (size_t j = 0; j < THREADS; j++)
        pthread_join(threads[j], NULL);
    isorand_close(shared);
    isorand_close(any);
    return 0;
}
