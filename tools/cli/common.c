#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "text.h"

static void print_line(FILE *file, const char *format, va_list arguments)
{
    char line[8192];
    vsnprintf(line, sizeof line, format, arguments);
    make_printable(line + strspn(format, "\n"));
    fprintf(file, "%s\n", line);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line(stdout, format, arguments);
    va_end(arguments);
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("isorand: ", stderr);
    print_line(stderr, format, arguments);
    va_end(arguments);
}

const char *counted(uint64_t count, const char *thing)
{
    static char text[96];
    snprintf(text, sizeof text, "%" PRIu64 " %s%s", count, thing, count == 1 ? "" : "s");
    return text;
}

void die(int exit_status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("isorand: ", stderr);
    print_line(stderr, format, arguments);
    va_end(arguments);
    fflush(stdout);
    end_process(exit_status);
}

void require(isorand_status status)
{
    if (status != ISORAND_OK)
        die(status == ISORAND_EINVAL ? EXIT_USAGE : EXIT_DEVICE, "%s", isorand_last_error());
}

void *must_have(void *allocated)
{
    if (!allocated)
        die(EXIT_DEVICE, "out of memory");
    return allocated;
}

void json_put(json_t *container, const char *key, json_t *value)
{
    if ((key ? json_object_set_new(container, key, value) : json_array_append_new(container, value)) != 0)
        die(EXIT_DEVICE, "cannot build the JSON result: out of memory, or a driver's text is not UTF-8");
}

void json_write(const json_t *document, FILE *file)
{
    /* ASCII, so that no control character from a file reaches a terminal. A write error stays on the stream. */
    json_dumpf(document, file, JSON_INDENT(1) | JSON_ENSURE_ASCII);
}

void json_print(json_t *document, FILE *file)
{
    json_write(must_have(document), file);
    fputc('\n', file);
    json_decref(document);
}

json_t *json_of_device(const isorand_device_info *info)
{
    return must_have(json_pack("{ss ss ss sb sb sb sI}", "name", info->name, "description", info->description, "driver",
                               info->driver, "gpu", info->is_gpu, "f64", info->has_f64, "subnormals",
                               info->has_subnormals, "memory_bytes", (json_int_t)info->memory_bytes));
}

json_t *absent_devices(void)
{
    static const char *const apis[] = {"cuda", "opencl"};
    json_t *absent = must_have(json_object());
    for (size_t a = 0; a < LENGTH(apis); a++) {
        isorand_device_info info;
        isorand_device *dev = NULL;
        bool listed = false;
        for (size_t j = 0; !listed && isorand_device_at(j, &info) == ISORAND_OK; j++)
            listed = strncmp(info.name, apis[a], strlen(apis[a])) == 0;
        if (!listed && isorand_open(&dev, apis[a]) != ISORAND_OK)
            json_put(absent, apis[a], json_string(isorand_last_error()));
        isorand_close(dev);
    }
    return absent;
}

double seconds_now(void)
{
    return 1e-9 * (double)isorand_nanoseconds();
}
