#include "backends/src/opencl/driver/api.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <atomic>
#include <dlfcn.h>
#include <pthread.h>

namespace lambent::backends::opencl {
namespace {

std::atomic<bool> forked = false;

Api load() {
    Api loaded;
    void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
        loaded.absence = fmt::format("the OpenCL loader could not be loaded ({}). On Debian or Ubuntu: apt install "
                                     "ocl-icd-libopencl1",
                                     dlerror());
        return loaded;
    }
    // What is preloaded comes first, as it would in a program that links the loader. `oclgrind` works that way.
    const auto find = [library](const char* name) {
        void* preloaded = dlsym(RTLD_DEFAULT, name);
        return preloaded != nullptr ? preloaded : dlsym(library, name);
    };
#define LAMBENT_OPENCL_FIND(name) (loaded.name = reinterpret_cast<decltype(loaded.name)>(find(#name)))
#define LAMBENT_OPENCL_REQUIRE(name)                                                                                   \
    LAMBENT_OPENCL_FIND(name);                                                                                         \
    if (loaded.name == nullptr) loaded.absence = "the OpenCL loader is too old: it has no " #name;
    LAMBENT_OPENCL_FUNCTIONS(LAMBENT_OPENCL_REQUIRE)
    LAMBENT_OPENCL_FIND(clCreateProgramWithIL);
#undef LAMBENT_OPENCL_REQUIRE
#undef LAMBENT_OPENCL_FIND
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    return loaded;
}

std::string_view status_name(cl_int status) {
    switch (status) {
#define LAMBENT_OPENCL_STATUS(name)                                                                                    \
    case name: return #name;
        LAMBENT_OPENCL_STATUS(CL_DEVICE_NOT_AVAILABLE)
        LAMBENT_OPENCL_STATUS(CL_COMPILER_NOT_AVAILABLE)
        LAMBENT_OPENCL_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE)
        LAMBENT_OPENCL_STATUS(CL_OUT_OF_RESOURCES)
        LAMBENT_OPENCL_STATUS(CL_OUT_OF_HOST_MEMORY)
        LAMBENT_OPENCL_STATUS(CL_PROFILING_INFO_NOT_AVAILABLE)
        LAMBENT_OPENCL_STATUS(CL_BUILD_PROGRAM_FAILURE)
        LAMBENT_OPENCL_STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        LAMBENT_OPENCL_STATUS(CL_INVALID_VALUE)
        LAMBENT_OPENCL_STATUS(CL_INVALID_DEVICE)
        LAMBENT_OPENCL_STATUS(CL_INVALID_CONTEXT)
        LAMBENT_OPENCL_STATUS(CL_INVALID_COMMAND_QUEUE)
        LAMBENT_OPENCL_STATUS(CL_INVALID_MEM_OBJECT)
        LAMBENT_OPENCL_STATUS(CL_INVALID_BINARY)
        LAMBENT_OPENCL_STATUS(CL_INVALID_BUILD_OPTIONS)
        LAMBENT_OPENCL_STATUS(CL_INVALID_PROGRAM_EXECUTABLE)
        LAMBENT_OPENCL_STATUS(CL_INVALID_KERNEL_NAME)
        LAMBENT_OPENCL_STATUS(CL_INVALID_WORK_GROUP_SIZE)
        LAMBENT_OPENCL_STATUS(CL_INVALID_OPERATION)
        LAMBENT_OPENCL_STATUS(CL_INVALID_BUFFER_SIZE)
        LAMBENT_OPENCL_STATUS(CL_INVALID_GLOBAL_WORK_SIZE)
#undef LAMBENT_OPENCL_STATUS
    default: return "error";
    }
}

/// A failure to release has no one to go to, and in a forked child the driver's locks may be held for ever.
template <class Function, class Handle>
void release(Function Api::* function, Handle handle) noexcept {
    if (!is_forked_child()) (api().*function)(handle);
}

} // namespace

const Api& api() {
    if (is_forked_child()) {
        throw DeviceError(
            "OpenCL cannot be used in a child of fork() once the parent has used it; start the child with "
            "exec, or use OpenCL only after the fork");
    }
    static const Api functions = load();
    return functions;
}

bool is_forked_child() noexcept { return forked; }

std::string describe_status(cl_int status) { return fmt::format("{} ({})", status_name(status), status); }

void check(cl_int status, std::string_view action) {
    if (status == CL_SUCCESS) return;
    const std::string message = fmt::format("OpenCL could not {}: {}", action, describe_status(status));
    if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) throw OutOfMemory(message);
    throw DeviceError(message);
}

void Release::operator()(cl_context context) const noexcept { release(&Api::clReleaseContext, context); }
void Release::operator()(cl_command_queue queue) const noexcept { release(&Api::clReleaseCommandQueue, queue); }
void Release::operator()(cl_mem memory) const noexcept { release(&Api::clReleaseMemObject, memory); }
void Release::operator()(cl_program program) const noexcept { release(&Api::clReleaseProgram, program); }
void Release::operator()(cl_kernel kernel) const noexcept { release(&Api::clReleaseKernel, kernel); }
void Release::operator()(cl_event event) const noexcept { release(&Api::clReleaseEvent, event); }

} // namespace lambent::backends::opencl
