#include "support.h"

#include <openssl/sha.h>
#include <stdarg.h>
#include <sys/wait.h>

isorand_device *open_device(const char *name)
{
    isorand_device *dev;
    OK(isorand_open(&dev, name));
    return dev;
}

isorand_device *device_under_test(void)
{
    const char *name = getenv("TEST_DEVICE"), *is = getenv("TEST_DEVICE_IS");
    isorand_device *dev = open_device(name ? name : "cpu");
    const isorand_device_info *info = isorand_info(dev);
    CHECK(!is || strstr(info->description, is) || strstr(info->driver, is), "wanted %s, got %s", is, info->driver);
    return dev;
}

void *filled(isorand_device *dev, const isorand_array *array, uint64_t first, uint64_t count)
{
    isorand_row row;
    OK(isorand_row_of(array, &row));
    const size_t size_bytes = count * isorand_dtype_size(row.dtype);
    void *out = malloc(size_bytes + (count == 0));
    OK(isorand_fill(dev, array, first, count, isorand_host_mem(out, size_bytes)));
    return out;
}

void expect_oracle(isorand_device *dev, const isorand_array *array, uint64_t first, uint64_t count)
{
    isorand_row row;
    isorand_mem mem;
    isorand_diff diff;
    OK(isorand_row_of(array, &row));
    OK(isorand_alloc(dev, count * isorand_dtype_size(row.dtype), &mem));
    OK(isorand_fill(dev, array, first, count, mem));
    OK(isorand_check(dev, array, first, count, mem, &diff));
    CHECK(diff.mismatches == 0, "%s %s %s, seed %" PRIu64 ", %" PRIu64 " from %" PRIu64 ": differs at %" PRIu64,
          isorand_profile_name(row.profile), isorand_op_name(row.op), isorand_dtype_name(row.dtype), array->seed, count,
          first, diff.first_index);
    isorand_free(dev, mem);
}

const char *sha256_hex(const void *bytes, size_t size_bytes)
{
    static char text[2 * SHA256_DIGEST_LENGTH + 1];
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256(bytes, size_bytes, digest);
    for (size_t j = 0; j < sizeof digest; j++)
        sprintf(text + 2 * j, "%02x", digest[j]);
    return text;
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return isorand_splitmix64(state) % bound;
}

static char folder[64];

const outcome *shell(const char *format, ...)
{
    static outcome result;
    char command[2048], line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    if (!folder[0])
        cr_assert(mkdtemp(strcpy(folder, "/tmp/isorand-test-XXXXXX")));
    snprintf(line, sizeof line,
             "mkdir -p %s/here && cd %s/here && export PATH='" BUILD_DIR "/bin':\"$PATH\" && { %s\n} 2>../err", folder,
             folder, command);
    FILE *file = popen(line, "r");
    result.out_bytes = fread(result.out, 1, sizeof result.out - 1, file);
    result.out[result.out_bytes] = '\0';
    const int status = pclose(file);
    result.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    snprintf(line, sizeof line, "%s/err", folder);
    file = fopen(line, "r");
    result.err[fread(result.err, 1, sizeof result.err - 1, file)] = '\0';
    fclose(file);
    return &result;
}

void remove_folder(void)
{
    char command[128];
    snprintf(command, sizeof command, "rm -r %s", folder);
    if (folder[0] && system(command) != 0)
        abort();
}
