#include <string.h>

#include "difference.h"
#include "formats/array_file.h"
#include "window.h"

/* The options that a file from gen names, where the command line does not. */
static void adopt_request(const array_file *f, window_text *text)
{
    const cli_option options[] = {WINDOW_OPTIONS(*text), {"op", "OP", "", &text->op, 0}};
    const char *version = json_string_value(json_object_get(f->metadata, "isorand"));
    if (!version || !json_object_get(f->metadata, "op"))
        die(EXIT_USAGE,
            "%s does not carry its request, as a safetensors file from gen does; name one after it, such as: normal "
            "--seed 42",
            f->path);
    if (strcmp(version, METADATA_VERSION) != 0)
        die(EXIT_USAGE,
            "the request in %s has version '%.20s', and this isorand knows " METADATA_VERSION "; use a later one",
            f->path, version);
    const bool has_size = text->n || text->shape;
    for (const cli_option *o = options; o < options + LENGTH(options); o++) {
        const char *stored = json_string_value(json_object_get(f->metadata, o->name));
        if (!*o->value && stored && (o->argument || strcmp(stored, "true") == 0) &&
            !(has_size && (o->value == &text->n || o->value == &text->shape)))
            *o->value = stored;
    }
}

/* The file's own type where the row has it. Otherwise one of its size, as PyTorch keeps u32 words in i32. */
static isorand_dtype choose_type(const array_file *f, const window_text *text)
{
    static const isorand_dtype words[] = {[1] = ISORAND_U8, [2] = ISORAND_U16, [4] = ISORAND_U32, [8] = ISORAND_U64};
    isorand_array a = read_row(text);
    isorand_row row;
    const isorand_dtype fallback = a.dtype, found = f->header.dtype,
                        choices[] = {found, a.op == ISORAND_BITS && !is_float(found) ? words[f->header.size] : found};
    for (size_t j = 0; j < LENGTH(choices) && !text->dtype; j++) {
        a.dtype = choices[j];
        if (a.dtype && isorand_row_of(&a, &row) == ISORAND_OK)
            return a.dtype;
    }
    return fallback;
}

/* What is not said of the size is taken from the file, whose last axis is the sample. */
static void adopt_size(const array_file *f, window_text *text)
{
    static char size[24 * MAX_RANK], replicates[24];
    const array_header *h = &f->header;
    const bool indices = has_replicates(read_row(text).op);
    if (!text->n && !text->shape && text->whole && h->rank > 0) {
        for (size_t axis = 0, length = 0; axis < h->rank && axis < MAX_RANK; axis++)
            length += (size_t)sprintf(size + length, "%s%" PRIu64, axis ? "," : "", h->shape[axis]);
        text->shape = size;
    } else if (!text->n && !text->shape) {
        const uint64_t rows = indices && text->replicates ? parse_unsigned("--replicates", text->replicates) : 0;
        snprintf(size, sizeof size, "%" PRIu64,
                 rows                 ? h->count / rows
                 : indices && h->rank ? h->shape[h->rank - 1]
                                      : h->count);
        text->n = size;
    }
    const uint64_t n = indices && text->n ? parse_unsigned("-n", text->n) : 0;
    if (n > 0 && n < h->count && !text->replicates) {
        snprintf(replicates, sizeof replicates, "%" PRIu64, h->count / n);
        text->replicates = replicates;
    }
}

int run_verify(int argc, char **argv)
{
    window_text text = {.is_stored = true};
    const char *device = NULL, *threads = NULL, *format = NULL, *tensor = NULL, *as_json = NULL;
    const cli_option options[] = {
        WINDOW_OPTIONS(text),
        {"format", "F", "npy, safetensors or raw (default: by the file's first bytes and its name)", &format, 0},
        {"tensor", "NAME", "which tensor of a safetensors file that has several", &tensor, 0},
        {"device", "D", "what makes the right values: cpu (default), or oracle, which is slower", &device, 0},
        {"threads", "K", "the most CPU threads (default all)", &threads, 0},
        {"json", NULL, "print an object", &as_json, 0},
    };
    const cli_command command = {
        "verify FILE [OP --seed S [OPTIONS]]",
        "Checks a .npy, safetensors or raw file that any program wrote against a request, bit for bit, and names the\n"
        "likely cause of a difference. The options are gen's; the size and the type default to the file's.\n"
        "A safetensors file from gen carries its request. FILE may be - for standard input.\n\n"
        "  isorand verify noise.safetensors\n"
        "  isorand verify latents.npy normal --seed 42 --profile torch-cpu\n\n"
        "Exit status: 0 the same, 1 mismatch, 2 bad usage or a damaged file.",
        options,
        LENGTH(options),
        "a file",
        &text.op};
    array_file file;
    open_input(&file, parse_options(&command, argc, argv));
    read_array_header(&file, format, tensor);
    if (!text.op)
        adopt_request(&file, &text);
    const isorand_dtype dtype = choose_type(&file, &text);
    start_reading(&file, dtype, text.dtype);
    text.dtype = isorand_dtype_name(dtype);
    adopt_size(&file, &text);

    const window w = read_window(&text);
    char request[ISORAND_DESCRIPTION_BYTES];
    if (w.count != file.source.count)
        die(EXIT_USAGE, "%s has %" PRIu64 " elements of %s, and the request is for %" PRIu64 "%s", file.path,
            file.source.count, isorand_dtype_name(file.source.dtype), w.count,
            file.source.count < w.count ? "; it is cut short, or needs --total to say that it is a window" : "");
    isorand_describe(&w.array, w.first, w.count, request);
    difference d = {{"expected", file.path}, {w.count, w.count}, {dtype, file.source.dtype}, w.first, request, {0}};
    isorand_device *dev;
    require(isorand_open(&dev, device ? device : "cpu"));
    set_threads(dev, threads);
    require(isorand_verify(dev, &w.array, w.first, &file.source, &d.diff));
    isorand_close(dev);
    close_input(&file);
    return print_difference(&d, as_json);
}
