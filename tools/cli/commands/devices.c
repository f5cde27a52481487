#include "cli.h"

int run_devices(int argc, char **argv)
{
    const char *as_json = NULL, *api;
    const cli_option options[] = {{"json", NULL, "print an array of objects", &as_json, 0}};
    const cli_command command = {
        "devices [--json]",
        "Lists the devices here by the names that --device takes. 'cuda' and 'opencl' mean the first of their "
        "kind,\nand 'auto' means the fastest for each request. Why a kind is absent goes to standard error.",
        options,
        LENGTH(options),
        NULL,
        NULL};
    parse_options(&command, argc, argv);

    isorand_device_info info;
    json_t *list = must_have(json_array()), *absent = absent_devices(), *reason;
    for (size_t j = 0; isorand_device_at(j, &info) == ISORAND_OK; j++) {
        json_put(list, NULL, json_of_device(&info));
        if (!as_json)
            printf("%-13s %s (%s)%s%s\n", info.name, info.description, info.driver, info.has_f64 ? "" : ", no f64",
                   info.has_subnormals ? "" : ", flushes subnormals");
    }
    if (as_json)
        json_print(json_incref(list), stdout);
    fflush(stdout);
    json_object_foreach (absent, api, reason)
        fprintf(stderr, "%s\n", json_string_value(reason));
    json_decref(list);
    json_decref(absent);
    return 0;
}
