/* Writes v1 words to standard output without end, for a test battery:  words one|substreams|seeds
 * The last two take one word in turn from each of 1,000 neighbours, as a parallel program consumes them. */
#include <isorand/isorand.h>
#include <stdio.h>
#include <string.h>

enum { NEIGHBOURS = 1000, RUN = 256 };

int main(int argc, char **argv)
{
    static uint32_t run[RUN], words[RUN * NEIGHBOURS];
    const char *mode = argc == 2 ? argv[1] : "";
    const int by_substream = strcmp(mode, "substreams") == 0, by_seed = strcmp(mode, "seeds") == 0;
    if (!by_substream && !by_seed && strcmp(mode, "one") != 0) {
        fputs("usage: words one|substreams|seeds\n", stderr);
        return 2;
    }
    isorand_device *cpu;
    isorand_status status = isorand_open(&cpu, "cpu");
    for (uint64_t turn = 0; status == ISORAND_OK; turn++) {
        for (uint64_t k = 0; k < NEIGHBOURS && status == ISORAND_OK; k++) {
            const isorand_array array = {
                .op = ISORAND_BITS, .seed = by_seed ? k : 0, .substream = by_substream ? k : 0};
            if (!by_seed && !by_substream) {
                status = isorand_fill(cpu, &array, (turn * NEIGHBOURS + k) * RUN, RUN,
                                      isorand_host_mem(words + k * RUN, sizeof run));
                continue;
            }
            status = isorand_fill(cpu, &array, turn * RUN, RUN, isorand_host_mem(run, sizeof run));
            for (size_t j = 0; j < RUN; j++)
                words[j * NEIGHBOURS + k] = run[j];
        }
        if (status == ISORAND_OK && fwrite(words, sizeof words, 1, stdout) != 1)
            return 0; /* the battery has had enough */
    }
    fprintf(stderr, "%s\n", isorand_last_error());
    return 1;
}
