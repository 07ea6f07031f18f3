#include "saxpy.h"

std::string saxpy(float a, const std::vector<float> &x, std::vector<float> &y) {
    for (size_t i = 0; i < x.size(); i++)
        y[i] += a * x[i];
    return "the CPU";
}
