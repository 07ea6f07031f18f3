#ifndef SAXPY_H
#define SAXPY_H

#include <string>
#include <vector>

// Sets y to a*x + y and returns the name of the device that did it. Throws std::runtime_error on failure.
std::string saxpy(float a, const std::vector<float> &x, std::vector<float> &y);

#endif
