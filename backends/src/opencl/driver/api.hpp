#pragma once

// OpenCL's functions, found at run time so that the library needs no OpenCL until a program asks for it.

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

// clang-format off
#define LAMBENT_OPENCL_FUNCTIONS(X)                                                                                    \
    X(clGetPlatformIDs) X(clGetPlatformInfo) X(clGetDeviceIDs) X(clGetDeviceInfo)                                      \
    X(clCreateContext) X(clRetainContext) X(clReleaseContext) X(clGetContextInfo)                                      \
    X(clCreateCommandQueue) X(clRetainCommandQueue) X(clReleaseCommandQueue) X(clGetCommandQueueInfo)                  \
    X(clFlush) X(clFinish)                                                                                             \
    X(clCreateBuffer) X(clRetainMemObject) X(clReleaseMemObject) X(clGetMemObjectInfo)                                 \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) X(clReleaseProgram)                    \
    X(clGetProgramInfo) X(clGetProgramBuildInfo)                                                                       \
    X(clCreateKernel) X(clReleaseKernel) X(clSetKernelArg) X(clGetKernelWorkGroupInfo)                                 \
    X(clEnqueueNDRangeKernel) X(clEnqueueFillBuffer) X(clEnqueueCopyBuffer) X(clEnqueueReadBuffer)                     \
    X(clEnqueueWriteBuffer) X(clEnqueueMapBuffer) X(clEnqueueUnmapMemObject)                                           \
    X(clEnqueueMarkerWithWaitList) X(clEnqueueBarrierWithWaitList)                                                     \
    X(clWaitForEvents) X(clGetEventInfo) X(clGetEventProfilingInfo) X(clReleaseEvent)
// clang-format on

namespace lambent::backends::opencl {

struct Api {
#define LAMBENT_OPENCL_MEMBER(name) decltype(&::name) name = nullptr;
    LAMBENT_OPENCL_FUNCTIONS(LAMBENT_OPENCL_MEMBER)
    LAMBENT_OPENCL_MEMBER(clCreateProgramWithIL) ///< Null with a loader from before OpenCL 2.1.
#undef LAMBENT_OPENCL_MEMBER

    std::string absence; ///< Why the loader cannot be used, or empty.
};

/// Loads the ICD loader on the first call. Throws DeviceError in a child of `fork`, which has lost the drivers'
/// threads.
const Api& api();

/// Whether `api` would throw.
bool is_forked_child() noexcept;

/// "CL_OUT_OF_RESOURCES (-5)"
std::string describe_status(cl_int status);

/// Throws OutOfMemory or DeviceError unless the status is success. `action` completes "OpenCL could not ...".
void check(cl_int status, std::string_view action);

/// Gives a handle back to its driver.
struct Release {
    void operator()(cl_context context) const noexcept;
    void operator()(cl_command_queue queue) const noexcept;
    void operator()(cl_mem memory) const noexcept;
    void operator()(cl_program program) const noexcept;
    void operator()(cl_kernel kernel) const noexcept;
    void operator()(cl_event event) const noexcept;
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls one of the `clCreate` functions, whose last argument takes the status.
template <class Function, class... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
    cl_int status = CL_SUCCESS;
    Owned<decltype(function(arguments..., &status))> made(function(arguments..., &status));
    check(status, action);
    return made;
}

/// Calls one of the `clGet...Info` functions for a value of fixed size.
template <class Value, class Function, class... Arguments>
Value query(Function function, Arguments... arguments) {
    Value value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion): it may be a handle
    check(function(arguments..., sizeof(Value), &value, nullptr), "answer a query");
    return value;
}

/// Likewise for a list.
template <class Element, class Function, class... Arguments>
std::vector<Element> query_list(Function function, Arguments... arguments) {
    std::size_t bytes = 0;
    check(function(arguments..., 0, nullptr, &bytes), "answer a query");
    std::vector<Element> list(bytes / sizeof(Element)); // NOLINT(bugprone-sizeof-expression): it may be a handle
    if (bytes != 0) check(function(arguments..., bytes, static_cast<void*>(list.data()), nullptr), "answer a query");
    return list;
}

/// Likewise for text, without the spaces that drivers pad it with.
template <class Function, class... Arguments>
std::string query_text(Function function, Arguments... arguments) {
    const std::vector<char> letters = query_list<char>(function, arguments...);
    std::string text(letters.begin(), letters.end());
    constexpr std::string_view padding(" \n\0", 3);
    text.erase(text.find_last_not_of(padding) + 1);
    return text.erase(0, text.find_first_not_of(padding));
}

} // namespace lambent::backends::opencl
