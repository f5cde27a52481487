/* Prints a latent from each source. It compiles as C or as C++:
 *     cc -O2 -ffp-contract=off single_header.c -lm */
#define ISORAND_NOISE_IMPLEMENTATION
#include <isorand_noise.h>
#include <stdio.h>

int main(void)
{
    enum { COUNT = 4 * 128 * 128, RTX_4090 = 196608 };
    static float latent[COUNT];
    const isorand_noise_source sources[] = {ISORAND_NOISE_V1, ISORAND_NOISE_A1111, ISORAND_NOISE_TORCH_CPU,
                                            ISORAND_NOISE_TORCH_CUDA};
    for (int s = 0; s < 4; s++) {
        isorand_noise noise;
        const char *problem =
            isorand_noise_start(&noise, sources[s], 42, sources[s] == ISORAND_NOISE_TORCH_CUDA ? RTX_4090 : 0);
        if (problem || (problem = isorand_noise_randn(&noise, latent, COUNT))) {
            fprintf(stderr, "%s\n", problem);
            return 1;
        }
        for (int i = 0; i < COUNT; i++)
            printf("%.9g\n", (double)latent[i]);
    }
    return 0;
}
