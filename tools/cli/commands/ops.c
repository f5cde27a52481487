#include <string.h>

#include "cli.h"

static const struct {
    uint32_t bit;
    const char *name;
} option_names[] = {
    {ISORAND_HAS_SUBSTREAM, "substream"}, {ISORAND_HAS_POSITION, "position"}, {ISORAND_HAS_CARD, "card"},
    {ISORAND_NEEDS_TOTAL, "total"},       {ISORAND_HAS_LOW, "low"},           {ISORAND_HAS_HIGH, "high"},
    {ISORAND_HAS_MEAN_STD, "mean"},       {ISORAND_HAS_MEAN_STD, "std"},      {ISORAND_HAS_REPLICATES, "replicate"},
    {ISORAND_HAS_VIA_F32, "via-f32"},     {ISORAND_HAS_P_F64, "p-f64"}};

static const char *const access_names[] = {"direct", "jump", "serial"}, *const fidelity_names[] = {"exact", "close"};

static json_t *json_of_row(const isorand_row *row)
{
    json_t *options = must_have(json_array());
    for (size_t j = 0; j < LENGTH(option_names); j++)
        if (row->options & option_names[j].bit)
            json_put(options, NULL, json_string(option_names[j].name));
    json_t *devices = row->access == ISORAND_SERIAL ? json_pack("[ss]", "oracle", "cpu")
                                                    : json_pack("[ssss]", "oracle", "cpu", "cuda", "opencl");
    return json_pack("{ss ss ss ss ss ss so so}", "profile", isorand_profile_name(row->profile), "op",
                     isorand_op_name(row->op), "dtype", isorand_dtype_name(row->dtype), "access",
                     access_names[row->access], "fidelity", fidelity_names[row->fidelity], "reproduces",
                     row->reproduces, "devices", devices, "options", options);
}

static bool share_a_line(const isorand_row *a, const isorand_row *b)
{
    return a->profile == b->profile && a->op == b->op && a->fidelity == b->fidelity && a->options == b->options;
}

static void print_line(const isorand_row *row, const char *types)
{
    printf("%-18s %-12s %-17s %-8s %-8s", isorand_profile_name(row->profile), isorand_op_name(row->op), types,
           row->access == ISORAND_SERIAL ? "cpu" : "all", fidelity_names[row->fidelity]);
    for (size_t j = 0; j < LENGTH(option_names); j++)
        if (row->options & option_names[j].bit)
            printf(" %s", option_names[j].name);
    putchar('\n');
}

int run_ops(int argc, char **argv)
{
    const char *as_json = NULL;
    row_filter filter = {.op = NULL};
    const cli_option options[] = {ROW_FILTER_OPTIONS(filter),
                                  {"json", NULL, "print an array with an object for each row", &as_json, 0}};
    const cli_command command = {
        "ops [OPTIONS]",
        "Lists the rows: each profile's operations and types, the devices that make them, and gen's options for "
        "them.\nAn exact row has the bits of the library that it reproduces; a close one may differ in the last "
        "bits.\nAll devices agree with each other either way. A row with 'total' needs it for a window.",
        options,
        LENGTH(options),
        NULL,
        NULL};
    parse_options(&command, argc, argv);

    size_t index = 0;
    isorand_row row, first;
    bool more = next_row(&filter, &index, &row);
    if (as_json) {
        json_t *list = must_have(json_array());
        for (; more; more = next_row(&filter, &index, &row))
            json_put(list, NULL, json_of_row(&row));
        json_print(list, stdout);
        return 0;
    }
    printf("%-18s %-12s %-17s %-8s %-8s %s\n", "profile", "operation", "types", "devices", "fidelity", "options");
    while (more) {
        char types[64] = "";
        for (first = row; more && share_a_line(&first, &row); more = next_row(&filter, &index, &row))
            snprintf(types + strlen(types), sizeof types - strlen(types), "%s ", isorand_dtype_name(row.dtype));
        print_line(&first, types);
    }
    return 0;
}
