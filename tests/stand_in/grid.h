/* Runs the kernels' source on the host, with a group's threads as fibers. One launch at a time. */
#ifndef ISORAND_TESTS_STAND_IN_GRID_H
#define ISORAND_TESTS_STAND_IN_GRID_H

#include <string>

#include "dialect.h"

struct kernel {
    std::string name;
    void *entry;
    unsigned most_shared_bytes;
};

constexpr size_t max_group = 256;

void run_launch(const kernel &launched, dim groups, uint32_t group_size, size_t shared_bytes, void **parameters);

#endif
