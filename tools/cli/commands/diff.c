#include <string.h>

#include "diff_reports.h"
#include "difference.h"
#include "formats/array_file.h"

static void note_shapes(const array_file *files)
{
    const array_header *a = &files[0].header, *b = &files[1].header;
    if (a->rank > 1 && b->rank > 1 && (a->rank != b->rank || memcmp(a->shape, b->shape, sizeof a->shape) != 0))
        fputs("isorand: the shapes differ; the elements are compared in row-major order\n", stderr);
    if (!share_boxes(files[0].boxes, files[1].boxes))
        die(EXIT_USAGE, "%s and %s are large, in Fortran order and of different shapes; save one in C order",
            files[0].path, files[1].path);
}

static int diff_arrays(array_file *files, const char *type_name, bool as_json)
{
    isorand_dtype given = ISORAND_DEFAULT_TYPE;
    if (type_name)
        require(isorand_parse_dtype(type_name, &given));
    for (int j = 0; j < 2; j++)
        start_reading(&files[j], given ? given : files[!j].header.dtype, given);
    note_shapes(files);
    const isorand_source *a = &files[0].source, *b = &files[1].source;
    difference d = {{files[0].path, files[1].path}, {a->count, b->count}, {a->dtype, b->dtype}, 0, NULL, {0}};
    require(isorand_compare(a, b, &d.diff));
    return print_difference(&d, as_json);
}

int run_diff(int argc, char **argv)
{
    const char *second = NULL, *dtype = NULL, *format = NULL, *tensor = NULL, *as_json = NULL;
    const cli_option options[] = {
        {"dtype", "T", "the type of a raw file (default: the other file's)", &dtype, 0},
        {"format", "F", "npy, safetensors or raw, for both (default: by each file's first bytes and its name)", &format,
         0},
        {"tensor", "NAME", "which tensor of a safetensors file that has several", &tensor, 0},
        {"json", NULL, "print an object", &as_json, 0},
    };
    const cli_command command = {
        "diff A B [OPTIONS]",
        "Compares two arrays in .npy, safetensors or raw files, bit for bit, and names the likely cause of a "
        "difference.\n"
        "Or compares two reports from 'isorand audit -o', and names the cases that differ or are missing.\nCases that "
        "only one of two releases has are listed as new or retired, and are no failure.\n\n"
        "  isorand diff nvidia.npy amd.npy\n"
        "  isorand diff laptop.json server.json\n\n"
        "Exit status: 0 the same, 1 a difference or a missing case, 2 bad usage or a damaged file.",
        options,
        LENGTH(options),
        "two files",
        &second};
    const char *first = parse_options(&command, argc, argv);
    array_file files[2];
    if (!second || (strcmp(first, "-") == 0 && strcmp(second, "-") == 0))
        die(EXIT_USAGE, "diff needs two files, of which one may be standard input; see 'isorand diff --help'");
    open_input(&files[0], first);
    open_input(&files[1], second);
    const bool reports[] = {!format && is_report(&files[0]), !format && is_report(&files[1])};
    if (reports[0] != reports[1])
        die(EXIT_USAGE, "%s is JSON, and %s is not; give two audit reports or two arrays", files[reports[1]].path,
            files[reports[0]].path);
    for (int j = 0; j < 2 && !reports[0]; j++)
        read_array_header(&files[j], format, tensor);
    const int exit_status = reports[0] ? diff_reports(files, as_json) : diff_arrays(files, dtype, as_json);
    close_input(&files[0]);
    close_input(&files[1]);
    return exit_status;
}
