// c++ noise.cpp $(pkg-config --cflags --libs isorand)
#include <cstdio>
#include <isorand/isorand.h>
#include <memory>
#include <vector>

int main()
{
    isorand_array noise{};
    noise.op = ISORAND_NORMAL;
    noise.seed = 42;
    noise.substream = 7;
    noise.normal.std = 1;
    std::vector<float> x(4);

    isorand_device *opened = nullptr;
    const isorand_status status = isorand_open(&opened, "auto");
    const std::unique_ptr<isorand_device, void (*)(isorand_device *)> dev(opened, isorand_close);
    if (status || isorand_fill(dev.get(), &noise, 0, x.size(), isorand_host_mem(x.data(), x.size() * sizeof(float)))) {
        std::fprintf(stderr, "%s\n", isorand_last_error());
        return 1;
    }
    for (const float value : x)
        std::printf("%.9g\n", static_cast<double>(value));
}
