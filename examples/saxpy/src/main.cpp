#include <cstdio>
#include <cstdlib>
#include <exception>

#include "config.h"
#include "saxpy.h"

int main(int argc, char **argv) {
    const long count = argc > 1 ? std::atol(argv[1]) : 1 << 20;
    if (count < 1 || count > 1 << 28) {
        std::fprintf(stderr, "usage: saxpy [ELEMENTS], from 1 to %d\n", 1 << 28);
        return 2;
    }
    std::printf("back end: %s\n", SAXPY_BACKEND);

    // Small whole numbers are exact in a float, so the answer can be compared exactly.
    std::vector<float> x(count), y(count);
    for (long i = 0; i < count; i++) {
        x[i] = i % 1000;
        y[i] = i % 7;
    }
    std::string device;
    try {
        device = saxpy(2, x, y);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "saxpy: %s\n", error.what());
        return 1;
    }
    for (long i = 0; i < count; i++) {
        if (y[i] != 2 * (i % 1000) + i % 7) {
            std::fprintf(stderr, "saxpy: element %ld is wrong on %s\n", i, device.c_str());
            return 1;
        }
    }
    std::printf("%ld elements are right on %s\n", count, device.c_str());
    return 0;
}
