/* sweep DEVICE: makes each allocation and driver call of each scenario fail in turn, in each way. A call must then give
 * the right result or an error with its cause; the handle must work afterwards or say that it is lost; and closing it
 * must leave nothing held. The device "queue" is OpenCL on a caller's queue. */
#include <stdatomic.h>

#include "backend/error.h"
#include "scenarios.h"
#include "wrap.h"

typedef struct {
    const char *name;
    fault fault;
    bool lasts;          /* every later call fails too */
    const char *only_in; /* the start of a call's name */
} mishap;

static const mishap mishaps[] = {{"no memory", NO_MEMORY, false, ""},
                                 {"no memory from then on", NO_MEMORY, true, ""},
                                 {"a passing error", PASSING_ERROR, false, NULL},
                                 {"a lost device", DEVICE_LOST, false, NULL},
                                 {"a dropped kernel", KERNEL_DROPPED, false, "clEnqueueNDRangeKernel"}};

static const char *device;
static bool on_queue;
static driver_controls *driver;
static const mishap *armed;
static _Atomic unsigned long calls;
static unsigned long failing_call, trials, errors, losses;
static const char *_Atomic struck;

static fault strike(const char *name, bool of_driver)
{
    if (armed->only_in ? strncmp(name, armed->only_in, strlen(armed->only_in)) != 0 : !of_driver)
        return NO_FAULT;
    const unsigned long call = ++calls;
    if (call == failing_call)
        struck = name;
    /* A context that can no longer be made current is lost, which would cut every lasting shortage short. */
    const bool follows = armed->lasts && call > failing_call && !strstr(name, "cuCtxPush");
    return call == failing_call || follows ? armed->fault : NO_FAULT;
}

static fault strike_host(const char *name)
{
    return strike(name, false);
}

static fault strike_driver(const char *name)
{
    return strike(name, true);
}

static void arm(const mishap *m, unsigned long call)
{
    armed = m;
    failing_call = call;
    calls = 0;
    on_host_call = m ? strike_host : NULL;
    if (driver)
        driver->on_call = m ? strike_driver : NULL;
}

static isorand_status open_it(isorand_device **dev)
{
    TRY(on_queue ? isorand_open_cl_queue(dev, driver->callers_queue()) : isorand_open(dev, device));
    return isorand_set_threads(*dev, 3);
}

/* Every call says so, and without a word to the driver. */
static void expect_lost(isorand_device *dev)
{
    const isorand_study mean = {.column_count = 1, .rows = 2, .columns = (const double *[]){(double[]){1, 2}}};
    const isorand_array bits = {.op = ISORAND_BITS};
    isorand_tally tally = {0, 0, 0, 0};
    isorand_mem mem;
    uint32_t word;
    REFUSED(isorand_wait(dev), ISORAND_ELOST, "is lost");
    arm(&mishaps[3], 0);
    REFUSED(isorand_wait(dev), ISORAND_ELOST, "(error ");
    REFUSED(isorand_supports(dev, &bits), ISORAND_ELOST, "is lost");
    REFUSED(isorand_alloc(dev, 4, &mem), ISORAND_ELOST, "is lost");
    REFUSED(isorand_fill(dev, &bits, 0, 1, isorand_host_mem(&word, sizeof word)), ISORAND_ELOST, "is lost");
    REFUSED(isorand_bootstrap(dev, &mean, 0, 1, NULL, &tally), ISORAND_ELOST, "is lost");
    REFUSED(isorand_bootstrap(dev, &mean, 0, 0, NULL, &tally), ISORAND_ELOST, "is lost");
    REFUSED(isorand_read(dev, isorand_host_mem(&word, sizeof word), &word), ISORAND_ELOST, "is lost");
    REFUSED(isorand_set_threads(dev, 1), ISORAND_ELOST, "is lost");
    REFUSED(isorand_set_chunk(dev, 0), ISORAND_ELOST, "is lost");
    EXPECT(calls == 0);
    arm(NULL, 0);
    losses++;
}

static void expect_cause(isorand_status status)
{
    const char *text = isorand_last_error();
    EXPECT(status == ISORAND_ENOMEM || status == ISORAND_EDEVICE || status == ISORAND_ENODEV ||
           status == ISORAND_ELOST);
    EXPECT(status != ISORAND_ELOST || (driver && driver->lost));
    EXPECT(strstr(text, "out of memory") || strstr(text, "error "));
    errors++;
}

/* The steps of a trial in which calls fail. */
typedef enum { LISTING, OPENING, PLAYING, AUTO_FILLING, CLOSING } phase;

static isorand_status list(void)
{
    isorand_device_info info;
    isorand_status status;
    for (size_t j = 0; (status = isorand_device_at(j, &info)) == ISORAND_OK; j++)
        if (strncmp(info.name, device, strlen(device)) == 0)
            return status;
    return status;
}

/* `auto` opens the card for itself, and closes it. */
static isorand_status fill_by_auto(const scenario *s, isorand_device *dev)
{
    isorand_device *any = NULL;
    isorand_mem mem;
    isorand_diff diff = {.mismatches = 0};
    TRY(isorand_alloc(dev, 8 * s->count, &mem));
    isorand_status status = isorand_open(&any, "auto");
    if (status == ISORAND_OK)
        status = isorand_fill(any, &s->array, 0, s->count, mem);
    if (status == ISORAND_OK)
        status = isorand_check(any, &s->array, 0, s->count, mem, &diff);
    EXPECT(diff.mismatches == 0);
    isorand_free(dev, mem);
    isorand_close(any);
    return status;
}

/* Returns whether there was such a call to fail. */
static bool trial(phase when, const scenario *s, uint64_t expected, const mishap *m, unsigned long call)
{
    static const char *const phases[] = {"listing", "opening", "playing", "auto", "closing"};
    isorand_device *dev = NULL;
    isorand_status status = ISORAND_OK;
    isorand_op no_op;
    uint64_t digest = expected;
    snprintf(doing, sizeof doing, "%s, %s on %s, %s at call %lu", phases[when], s->name, device, m->name, call);
    if (when > OPENING)
        OK(open_it(&dev));
    if (when == CLOSING)
        OK(play(s, dev, &digest));
    REFUSED(isorand_parse_op("stale", &no_op), ISORAND_EINVAL, "stale");

    struck = NULL;
    arm(m, call);
    switch (when) {
    case LISTING: status = list(); break;
    case OPENING: status = open_it(&dev); break;
    case PLAYING: status = play(s, dev, &digest); break;
    case AUTO_FILLING: status = fill_by_auto(s, dev); break;
    case CLOSING: isorand_close(dev), dev = NULL; break;
    }
    arm(NULL, 0);
    snprintf(doing + strlen(doing), sizeof doing - strlen(doing), " (%s)", struck ? struck : "none");

    if (status == ISORAND_OK)
        EXPECT(digest == expected);
    else
        EXPECT(struck && (when != OPENING || !dev)), expect_cause(status);
    if (dev && driver && driver->lost)
        expect_lost(dev);
    else if (dev)
        EXPECT(play(s, dev, &digest) == ISORAND_OK && digest == expected);
    isorand_close(dev);
    EXPECT(host_held == 0 && (!driver || (driver->held == 0 && driver->held_bytes == 0)));
    if (driver)
        driver->lost = false;
    trials += struck != NULL;
    return struck != NULL;
}

static void sweep(phase when, const scenario *s, size_t mishap_count)
{
    const uint64_t expected = digest_on(s, "oracle");
    for (const mishap *m = mishaps; m < mishaps + mishap_count; m++)
        for (unsigned long call = 1; trial(when, s, expected, m, call); call++)
            ;
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    on_queue = strcmp(argv[1], "queue") == 0;
    device = on_queue ? "opencl" : argv[1];
    driver = controls_of(device);
    const size_t all = LENGTH(mishaps);
    if (driver) /* small enough that the long permutation and the wide table come in pieces */
        driver->memory_bytes = 2 << 20;

    sweep(OPENING, scenarios, 1); /* while the driver is still to be loaded */
    sweep(OPENING, scenarios, all);
    if (driver && !on_queue)
        sweep(LISTING, scenarios, 2);
    for (const scenario *s = scenarios; s < scenarios + scenario_count; s++)
        if (suits(s, device) && (!on_queue || s->kind == FILL_DEVICE || s->kind == AUDIT))
            sweep(PLAYING, s, all);
    if (strcmp(device, "cuda") == 0)
        sweep(AUTO_FILLING, scenarios, all);
    sweep(CLOSING, scenarios + 1, all);

    printf("%s: %lu faults, %lu errors, %lu lost devices\n", argv[1], trials, errors, losses);
    EXPECT(errors > scenario_count && (!driver || losses > 0));
    return 0;
}
