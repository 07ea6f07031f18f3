// CUDA and HIP differ here only in the prefix of their names.
#ifdef SAXPY_HIP
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
using DeviceProperties = hipDeviceProp_t;
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
using DeviceProperties = cudaDeviceProp;
#endif

#include <stdexcept>

#include "saxpy.h"

static void check(GPU(Error_t) status) {
    if (status != GPU(Success))
        throw std::runtime_error(GPU(GetErrorString)(status));
}

static float *upload(const std::vector<float> &host) {
    void *device;
    check(GPU(Malloc)(&device, host.size() * sizeof(float)));
    check(GPU(Memcpy)(device, host.data(), host.size() * sizeof(float), GPU(MemcpyHostToDevice)));
    return static_cast<float *>(device);
}

__global__ void saxpy_kernel(size_t count, float a, const float *x, float *y) {
    const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < count)
        y[i] = fmaf(a, x[i], y[i]);
}

std::string saxpy(float a, const std::vector<float> &x, std::vector<float> &y) {
    const unsigned threads = 256, blocks = (x.size() + threads - 1) / threads;
    DeviceProperties properties;
    check(GPU(GetDeviceProperties)(&properties, 0));
    float *device_x = upload(x), *device_y = upload(y);
    saxpy_kernel<<<blocks, threads>>>(x.size(), a, device_x, device_y);
    check(GPU(GetLastError)());
    check(GPU(Memcpy)(y.data(), device_y, y.size() * sizeof(float), GPU(MemcpyDeviceToHost)));
    check(GPU(Free)(device_x));
    check(GPU(Free)(device_y));
    return properties.name;
}
