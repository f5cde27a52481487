/* forks DEVICE: stops a thread at each allocation and driver call of a scenario in turn, with whatever locks it holds
 * there, and forks. In the child the CPU must work, on inherited handles too, and a GPU must give an error. */
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"
#include "wrap.h"

enum { HANG_SECONDS = 60 };

static const char *device;
static isorand_device *_Atomic dev, *any;
static const scenario *playing;
static uint64_t expected, expected_fill;
static _Thread_local bool is_player;
static _Atomic bool finished, driver_used;
static sem_t stopped, may_go_on;

static fault stop_here(const char *name)
{
    if (is_player) {
        driver_used |= strcmp(name, "dlopen") == 0;
        sem_post(&stopped);
        sem_wait(&may_go_on);
    }
    return NO_FAULT;
}

static void *player(void *unused)
{
    uint64_t digest;
    is_player = true;
    if (!dev)
        dev = open_device(device);
    EXPECT(play(playing, dev, &digest) == ISORAND_OK && digest == expected);
    if (playing == scenarios && strcmp(device, "cuda") == 0) { /* auto opens the card for itself */
        isorand_mem mem;
        OK(isorand_alloc(dev, 4, &mem));
        OK(isorand_fill(any, &playing->array, 0, 1, mem));
        isorand_free(dev, mem);
    }
    finished = true;
    sem_post(&stopped);
    return unused;
}

static _Noreturn void child(void)
{
    isorand_device *gpu;
    isorand_device_info info;
    uint64_t digest;
    alarm(HANG_SECONDS);
    EXPECT(play(scenarios, any, &digest) == ISORAND_OK && digest == expected_fill);
    EXPECT(digest_on(scenarios, "cpu") == expected_fill);
    if (dev && !is_gpu(device))
        EXPECT(play(playing, dev, &digest) == ISORAND_OK && digest == expected);
    if (dev && is_gpu(device)) {
        REFUSED(play(playing, dev, &digest), ISORAND_EDEVICE, "forked");
        REFUSED(isorand_wait(dev), ISORAND_EDEVICE, "forked");
    }
    if (driver_used) {
        REFUSED(isorand_open(&gpu, device), ISORAND_ENODEV, "forked");
        OK(isorand_device_at(1, &info));
    }
    if (driver_used && strcmp(device, "cuda") == 0)
        EXPECT(isorand_fill(any, &scenarios->array, 0, 1, isorand_cuda_mem(&digest, 4)) != ISORAND_OK &&
               strstr(isorand_last_error(), "forked"));
    EXPECT(isorand_wait(any) == ISORAND_OK || strstr(isorand_last_error(), "forked"));
    isorand_close(dev);
    isorand_close(any);
    _exit(0);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2 && sem_init(&stopped, 0, 0) == 0 && sem_init(&may_go_on, 0, 0) == 0);
    device = argv[1];
    any = open_device("auto");
    OK(play(scenarios, any, &expected_fill)); /* which starts its workers */
    if (is_gpu(device))
        controls_of(device)->on_call = stop_here;
    on_host_call = stop_here;
    unsigned forks = 0;
    for (playing = scenarios; playing < scenarios + scenario_count; playing++) {
        /* A GPU's calls all hold the same lock, so a fill and a study will do. */
        if (!suits(playing, device) || (is_gpu(device) && playing > scenarios && playing->table != SURVEY))
            continue;
        pthread_t thread;
        expected = digest_on(playing, "oracle");
        finished = false;
        EXPECT(pthread_create(&thread, NULL, player, NULL) == 0);
        for (; sem_wait(&stopped) == 0 && !finished; forks++) {
            int status;
            snprintf(doing, sizeof doing, "%s on %s, fork %u", playing->name, device, forks);
            const pid_t pid = fork();
            if (pid == 0)
                child();
            EXPECT(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
            sem_post(&may_go_on);
        }
        pthread_join(thread, NULL);
    }
    isorand_close(dev);
    isorand_close(any);
    printf("%s: %u forks\n", device, forks);
    EXPECT(forks > scenario_count && driver_used == is_gpu(device));
    return 0;
}
