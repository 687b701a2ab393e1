// The kernels in kernels/opencl and kernels/portable, on every driver that the ICD loader finds.

#include "bench/peers/peer.hpp"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <fmt/core.h>

#include <algorithm>

namespace bench {
namespace {

void check(cl_int status, const char* call) {
    if (status != CL_SUCCESS) throw std::runtime_error(fmt::format("{} gave error {}", call, status));
}

#define CHECKED(call, ...) check(call(__VA_ARGS__), #call)

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

template <class Create, class Handle, class... A>
Owned<Handle> create(const char* call, Create function, cl_int (*release)(Handle), A... arguments) {
    cl_int status = CL_SUCCESS;
    Handle handle = function(arguments..., &status);
    check(status, call);
    return {handle, release};
}

#define CREATE(call, ...) create(#call, call, __VA_ARGS__)

template <class Query, class... A>
std::string text_of(Query query, A... subject) {
    std::size_t size = 0;
    CHECKED(query, subject..., 0, nullptr, &size);
    std::string text(size, '\0');
    CHECKED(query, subject..., size, text.data(), nullptr);
    return text.substr(0, text.find('\0'));
}

template <class T>
T property_of(cl_device_id device, cl_device_info name) {
    T value{};
    CHECKED(clGetDeviceInfo, device, name, sizeof(T), &value, nullptr);
    return value;
}

class Driver {
public:
    explicit Driver(cl_device_id device)
        : device_(device), context_(CREATE(clCreateContext, clReleaseContext, nullptr, 1, &device, nullptr, nullptr)),
          queue_(CREATE(clCreateCommandQueue, clReleaseCommandQueue, context_.get(), device, 0)) {}

    Setup set_up(const Problem& problem, std::span<const Shape> shapes, Purpose purpose) const {
        const std::size_t output_bytes = problem.output.size();
        std::vector<Owned<cl_mem>> buffers{allocate(output_bytes)};
        for (const Problem::Bytes input : problem.inputs) {
            buffers.push_back(allocate(input.size()));
            CHECKED(clEnqueueWriteBuffer, queue_.get(), buffers.back().get(), CL_TRUE, 0, input.size(), input.data(), 0,
                    nullptr, nullptr);
        }
        Setup setup;
        std::map<int, Owned<cl_kernel>> kernels;
        const auto most_threads = property_of<std::size_t>(device_, CL_DEVICE_MAX_WORK_GROUP_SIZE);
        for (const Shape& shape : shapes) {
            if (std::cmp_greater(shape.grid.threads.x * shape.grid.threads.y, most_threads)) continue;
            Owned<cl_kernel>& kernel = kernels[shape.parameter];
            if (!kernel)
                setup.compile_seconds += seconds_of([&] { kernel = build(problem, shape.parameter, buffers); });
            setup.candidates.push_back(version(kernel, buffers, shape, true));
        }
        if (!problem.needs_blocks && purpose == Purpose::running) {
            setup.candidates.push_back(version(kernels.at(0), buffers, shapes.front(), false));
        }
        setup.clear = [queue = queue_, output = buffers[0], filler = problem.filler, output_bytes] {
            CHECKED(clEnqueueFillBuffer, queue.get(), output.get(), &filler, 1, 0, output_bytes, 0, nullptr, nullptr);
        };
        setup.read = [queue = queue_, output = buffers[0]](std::span<std::byte> to) {
            CHECKED(clEnqueueReadBuffer, queue.get(), output.get(), CL_TRUE, 0, to.size(), to.data(), 0, nullptr,
                    nullptr);
        };
        return setup;
    }

private:
    Owned<cl_mem> allocate(std::size_t bytes) const {
        return CREATE(clCreateBuffer, clReleaseMemObject, context_.get(), CL_MEM_READ_WRITE, bytes, nullptr);
    }

    Owned<cl_kernel> build(const Problem& problem, int block, const std::vector<Owned<cl_mem>>& buffers) const {
        const std::string source =
            problem.source.empty()
                ? std::string(source_of("opencl/" + problem.what.name + ".cl"))
                : fmt::format("{}{}", source_of("preludes/opencl.h"), source_of("portable/" + problem.source + ".c"));
        const char* text = source.data();
        const std::size_t length = source.size();
        const auto program = CREATE(clCreateProgramWithSource, clReleaseProgram, context_.get(), 1, &text, &length);
        std::string flags = fmt::format("-DBLOCK={}", block);
        // The accuracy that Lambent, nvcc and g++ all keep.
        if (property_of<cl_device_fp_config>(device_, CL_DEVICE_SINGLE_FP_CONFIG) &
            CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) {
            flags += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        if (clBuildProgram(program.get(), 1, &device_, flags.c_str(), nullptr, nullptr) != CL_SUCCESS) {
            throw std::runtime_error(text_of(clGetProgramBuildInfo, program.get(), device_, CL_PROGRAM_BUILD_LOG));
        }
        auto kernel = CREATE(clCreateKernel, clReleaseKernel, program.get(), "run");
        cl_uint next = 0;
        const auto pass = [&]<class T>(T value) {
            CHECKED(clSetKernelArg, kernel.get(), next++, sizeof(T), static_cast<const void*>(&value));
        };
        for (const Owned<cl_mem>& buffer : buffers) pass(buffer.get());
        for (const Problem::Number& number : problem.numbers) std::visit(pass, number);
        return kernel;
    }

    Version version(const Owned<cl_kernel>& kernel, const std::vector<Owned<cl_mem>>& buffers, const Shape& shape,
                    bool fixes_block) const {
        const auto sizes = [](std::size_t x, std::size_t y, std::size_t z) { return std::array{x, y, z}; };
        const auto& [blocks, threads] = shape.grid;
        const auto local = sizes(threads.x, threads.y, 1);
        const auto global = sizes(blocks.x * threads.x, blocks.y * threads.y, blocks.z);
        const cl_uint rank = global[2] > 1 ? 3 : global[1] > 1 ? 2 : 1;
        return {.name = "",
                .run =
                    [=, queue = queue_, alive = buffers] {
                        CHECKED(clEnqueueNDRangeKernel, queue.get(), kernel.get(), rank, nullptr, global.data(),
                                fixes_block ? local.data() : nullptr, 0, nullptr, nullptr);
                    },
                .wait = [queue = queue_] { CHECKED(clFinish, queue.get()); },
                .note = fixes_block ? describe(shape) : "the driver's block size"};
    }

    cl_device_id device_;
    Owned<cl_context> context_;
    Owned<cl_command_queue> queue_;
};

std::string name_of(cl_platform_id platform, cl_device_id device) {
    const std::string vendor = text_of(clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    if (vendor.starts_with("Intel")) return "intel-opencl";
    if (vendor.starts_with("NVIDIA")) return "nvidia-opencl";
    if (!vendor.starts_with("Portable")) return "opencl";
    const std::string version = text_of(clGetDeviceInfo, device, CL_DRIVER_VERSION);
    return "pocl-" + version.substr(0, version.find_first_not_of("0123456789."));
}

std::vector<cl_platform_id> platforms() {
    cl_uint count = 0;
    if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS) return {}; // The loader's way to say that there are none.
    std::vector<cl_platform_id> found(count);
    CHECKED(clGetPlatformIDs, count, found.data(), nullptr);
    return found;
}

std::vector<cl_device_id> devices_of(cl_platform_id platform, cl_device_type type) {
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, type, 0, nullptr, &count) == CL_DEVICE_NOT_FOUND) return {};
    std::vector<cl_device_id> found(count);
    CHECKED(clGetDeviceIDs, platform, type, count, found.data(), nullptr);
    return found;
}

} // namespace

void add_opencl_peers(Session& session, std::vector<Peer>& peers, Purpose purpose) {
    const bool for_cpu = session.backend() == "cpu";
    for (cl_platform_id platform : platforms()) {
        for (cl_device_id device : devices_of(platform, for_cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_ALL)) {
            const std::string name = name_of(platform, device);
            const std::string model = text_of(clGetDeviceInfo, device, CL_DEVICE_NAME);
            if (!session.wants_peer(name) || !(for_cpu || model.starts_with(session.device().info().model))) continue;
            peers.push_back({name, [driver = Driver(device), purpose](const Problem& problem, auto shapes) {
                                 return driver.set_up(problem, shapes, purpose);
                             }});
            break;
        }
    }
    if (!for_cpu) return;
    const auto require = [&](const std::string& name, const std::string& remedy) {
        const auto is_it = [&](const Peer& peer) { return peer.name.starts_with(name); };
        if (session.wants_peer(name) && std::ranges::none_of(peers, is_it)) session.skip(name, remedy);
    };
    require("pocl", "apt install pocl-opencl-icd");
    require("intel-opencl", "install conda-forge's intel-opencl-rt in a folder DIR, and set "
                            "OCL_ICD_VENDORS=DIR/etc/OpenCL/vendors and LD_LIBRARY_PATH=DIR/lib");
}

} // namespace bench
