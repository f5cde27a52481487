/* cc noise.c $(pkg-config --cflags --libs isorand) */
#include <isorand/isorand.h>
#include <stdio.h>

int main(void)
{
    const isorand_array noise = {.op = ISORAND_NORMAL, .seed = 42, .substream = 7, .normal = {0, 1}};
    float x[4];
    isorand_device *dev;
    if (isorand_open(&dev, "auto") || isorand_fill(dev, &noise, 0, 4, isorand_host_mem(x, sizeof x))) {
        fprintf(stderr, "%s\n", isorand_last_error());
        return 1;
    }
    for (int i = 0; i < 4; i++)
        printf("%.9g\n", (double)x[i]);
    isorand_close(dev);
    return 0;
}
