#include <CL/cl.h>

#include <stdexcept>

#include "saxpy.h"

static const char *kernel_source = R"(
__kernel void saxpy(float a, __global const float *x, __global float *y) {
    const size_t i = get_global_id(0);
    y[i] = fma(a, x[i], y[i]);
})";

static void check(cl_int status, const char *what) {
    if (status != CL_SUCCESS)
        throw std::runtime_error(std::string("cannot ") + what + ": OpenCL error " + std::to_string(status));
}

static cl_device_id first_device() {
    cl_uint count = 0;
    check(clGetPlatformIDs(0, nullptr, &count), "find an OpenCL driver");
    std::vector<cl_platform_id> platforms(count);
    check(clGetPlatformIDs(count, platforms.data(), nullptr), "list the OpenCL drivers");
    for (cl_platform_id platform : platforms) {
        cl_device_id device;
        if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS)
            return device;
    }
    throw std::runtime_error("no OpenCL device");
}

static cl_mem upload(cl_context context, const std::vector<float> &host) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, host.size() * sizeof(float),
                                   const_cast<float *>(host.data()), &status);
    check(status, "allocate a buffer");
    return buffer;
}

std::string saxpy(float a, const std::vector<float> &x, std::vector<float> &y) {
    cl_int status;
    cl_device_id device = first_device();
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    check(status, "create a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, &status);
    check(status, "create a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &kernel_source, nullptr, &status);
    check(status, "load the program");
    check(clBuildProgram(program, 1, &device, "", nullptr, nullptr), "compile the program");
    cl_kernel kernel = clCreateKernel(program, "saxpy", &status);
    check(status, "create the kernel");

    const size_t count = x.size();
    cl_mem device_x = upload(context, x), device_y = upload(context, y);
    check(clSetKernelArg(kernel, 0, sizeof a, &a), "pass a");
    check(clSetKernelArg(kernel, 1, sizeof device_x, &device_x), "pass x");
    check(clSetKernelArg(kernel, 2, sizeof device_y, &device_y), "pass y");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr), "run the kernel");
    check(clEnqueueReadBuffer(queue, device_y, CL_TRUE, 0, count * sizeof(float), y.data(), 0, nullptr, nullptr),
          "read the result");

    char name[1024];
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, nullptr), "name the device");
    clReleaseMemObject(device_x);
    clReleaseMemObject(device_y);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return name;
}
