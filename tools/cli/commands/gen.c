#include <stdlib.h>

#include "formats/formats.h"
#include "output.h"

enum { PIECE = 1 << 21 };

/* Elements made at a time. A permutation has to be whole, and so has to fit in memory. */
static uint64_t piece_of(const window *w)
{
    const uint64_t n = w->array.sample_size, memory_bytes = isorand_physical_memory_bytes();
    if (w->array.op != ISORAND_PERMUTATION || w->count == 0)
        return min_u64(w->count, PIECE);
    const uint64_t bytes_each = isorand_dtype_size(w->array.dtype) == 8 ? 8 : 12;
    if (n > memory_bytes / bytes_each)
        die(EXIT_DEVICE,
            "a permutation of %" PRIu64 " needs %" PRIu64
            " bytes for each element, and this machine's memory holds at most %" PRIu64 " of them",
            n, bytes_each, memory_bytes / bytes_each);
    return min_u64(w->count, n < PIECE ? PIECE / n * n : n);
}

int run_gen(int argc, char **argv)
{
    window_text text = {.op = NULL};
    const char *device = NULL, *threads = NULL, *path = NULL, *format_name = NULL;
    const cli_option options[] = {
        WINDOW_OPTIONS(text),
        {"device", "D", "auto (default), oracle, cpu, cuda, opencl, or a name from 'isorand devices'", &device, 0},
        {"threads", "K", "the most CPU threads (default all)", &threads, 0},
        {"output", "FILE", "write a file, which appears only when it is complete", &path, 'o'},
        {"format", "F", "text, raw (packed little-endian), npy or safetensors (default: FILE's extension, or text)",
         &format_name, 0},
    };
    const cli_command command = {
        "gen OP --seed S (-n N | --shape A,B,...) [OPTIONS]",
        "Makes an array, or any window of one. The device and the threads never change a value.\n"
        "OP is bits, uniform, dense, normal, integer, bernoulli, brownian, bootstrap or permutation.\n\n"
        "  isorand gen normal --seed 42 --shape 1,4,128,128 --dtype bf16 -o noise.safetensors\n"
        "  isorand gen bootstrap --seed 1 -n 15 --replicate 500 --replicates 100",
        options,
        LENGTH(options),
        "an operation, such as normal",
        NULL};
    text.op = parse_options(&command, argc, argv);

    const window w = read_window(&text);
    const array_format format = choose_format(format_name, path, w.array.dtype);
    const size_t size = isorand_dtype_size(w.array.dtype), least_each = format == FORMAT_TEXT ? 2 : size;
    const uint64_t piece = piece_of(&w), least_bytes = min_u64(w.count, UINT64_MAX / least_each) * least_each;
    for (size_t axis = 0; axis < w.rank && format >= FORMAT_NPY; axis++)
        if (w.shape[axis] > INT64_MAX)
            die(EXIT_USAGE, "an axis of %" PRIu64 " is more than a file can describe; it must be below 2^63",
                w.shape[axis]);
    if (format >= FORMAT_NPY && least_bytes > INT64_MAX)
        die(EXIT_USAGE,
            "%" PRIu64 " elements are more than one file can describe; make smaller windows, or use --format raw",
            w.count);
    isorand_device *dev;
    require(isorand_open(&dev, device ? device : "auto"));
    set_threads(dev, threads);
    require(isorand_supports(dev, &w.array));
    if (is_terminal(open_output(path, least_bytes)) && format != FORMAT_TEXT)
        die(EXIT_USAGE, "binary output would go to the terminal; give -o FILE, or use a pipe");

    unsigned char *elements = must_have(isorand_alloc_aligned(piece * size));
    uint64_t done = 0;
    do {
        const uint64_t count = min_u64(w.count - done, piece);
        require(isorand_fill(dev, &w.array, w.first + done, count, isorand_host_mem(elements, count * size)));
        if (done == 0)
            write_header(format, &w);
        if (count > 0)
            write_elements(format, &w, done, elements, count);
        done += count;
    } while (done < w.count);
    finish_output();
    isorand_free_aligned(elements);
    isorand_close(dev);
    return 0;
}
