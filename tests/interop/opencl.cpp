// OpenCL's handles, from a program that uses OpenCL itself.

#include "tests/support/support.hpp"

#include <lambent/interop.hpp>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdlib>

using namespace lambent;
using namespace lambent::test;

namespace {

template <class Handle>
auto owned(Handle handle, cl_int (*release)(Handle)) {
    REQUIRE(handle != nullptr);
    return std::shared_ptr<std::remove_pointer_t<Handle>>(handle, release);
}

/// A context of the program's own, on the hardware of the preferred device.
struct Program {
    auto make_queue(cl_command_queue_properties properties = 0) const {
        return owned(clCreateCommandQueue(context.get(), id, properties, nullptr), clReleaseCommandQueue);
    }
    auto make_buffer(std::size_t bytes, cl_mem_flags flags = 0, void* host = nullptr) const {
        return owned(clCreateBuffer(context.get(), flags, bytes, host, nullptr), clReleaseMemObject);
    }

    cl_device_id id = opencl_device_id(Device::preferred());
    std::shared_ptr<_cl_context> context =
        owned(clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr), clReleaseContext);
};

/// One for all the tests, since a device that is wrapped stays.
const Program& program() {
    static const Program& only = *new Program;
    return only;
}

Device wrapped_device() { return wrap_opencl_context(program().context.get(), program().id); }

std::vector<int> read(cl_command_queue queue, OpenclBuffer from, std::size_t count) {
    std::vector<int> values(count);
    CHECK(clEnqueueReadBuffer(queue, from.buffer, CL_TRUE, from.offset, count * sizeof(int), values.data(), 0, nullptr,
                              nullptr) == CL_SUCCESS);
    return values;
}

// The environment before `main`.
const std::string pocl_setting = [] {
    const char* value = std::getenv("POCL_PREGION_VALUE_REMAT");
    return value == nullptr ? "" : value;
}();
const bool had_intel_options = std::getenv("CL_CONFIG_LLVM_OPTIONS") != nullptr;

} // namespace

TEST_SUITE_BEGIN("opencl");

TEST_CASE("a driver's faulty passes are switched off before a program can make a context of its own") {
    CHECK(pocl_setting == "0");
    if (Device::preferred().info().driver.starts_with("Intel(R) OpenCL 2026.22.")) CHECK(had_intel_options);
}

TEST_CASE("a kernel runs between the caller's commands, in the caller's context, queue and buffer") {
    const Device device = wrapped_device();
    CHECK(device != Device::preferred());
    CHECK(device == wrapped_device());
    CHECK(opencl_context(device) == program().context.get());

    const auto commands = program().make_queue();
    auto buffer = program().make_buffer(4 * sizeof(int));
    const Queue queue = wrap_opencl_queue(commands.get(), device);
    const Array<int> values = wrap_opencl_buffer<int>(buffer.get(), 4, device);
    CHECK(opencl_queue(queue) == commands.get());

    const int seven = 7;
    clEnqueueFillBuffer(commands.get(), buffer.get(), &seven, sizeof(int), 0, 4 * sizeof(int), 0, nullptr, nullptr);
    queue.launch(4, [&](Index i) { values[i] += cast<int>(i); });
    CHECK(read(commands.get(), {buffer.get(), 0}, 4) == std::vector{7, 8, 9, 10});

    buffer.reset();
    CHECK(values.to_vector() == std::vector{7, 8, 9, 10});
}

TEST_CASE("an array's buffer and offset are ready for the caller's commands") {
    const Device device = Device::preferred();
    CHECK(wrap_opencl_context(opencl_context(device), opencl_device_id(device)) == device);
    const Queue other(device);
    const Array<int> values(ramp<int>(9));
    CHECK(read(opencl_queue(other), opencl_buffer(values.slice({3, 6}), other), 3) == std::vector{3, 4, 5});
    values.fill(0);
    CHECK(read(opencl_queue(other), opencl_buffer(values), 2) == std::vector{0, 0});
}

TEST_CASE("wrappers of a buffer and of its sub-buffer are ordered, also after one of them has gone") {
    const Device device = wrapped_device();
    std::vector<float> zeros(2048);
    const auto buffer = program().make_buffer(8192, CL_MEM_COPY_HOST_PTR, zeros.data());
    const cl_buffer_region half{4096, 4096};
    const auto part =
        owned(clCreateSubBuffer(buffer.get(), 0, CL_BUFFER_CREATE_TYPE_REGION, &half, nullptr), clReleaseMemObject);
    const Queue other(device);
    const auto count_slowly = [&](const Array<float>& values, int at) {
        other.launch(1, [&](Index) {
            Var<float> total = values[at];
            $for (Var<int> turn = 0, turn < 2'000'000, ++turn) {
                total += 1;
            }
            values[at] = total;
        });
    };
    for (const float total : {2e6F, 6e6F, 10e6F}) {
        count_slowly(wrap_opencl_buffer<float>(part.get(), 1024, device), 0);
        CHECK(wrap_opencl_buffer<float>(buffer.get(), 2048, device).read(1024) == total);
        count_slowly(wrap_opencl_buffer<float>(buffer.get(), 2048, device), 1024);
        CHECK(wrap_opencl_buffer<float>(buffer.get(), 2048, device).read(1024) == total + 2e6F);
    }
}

TEST_CASE("launches return while the caller holds their queue back") {
    const Device device = wrapped_device();
    const auto commands = program().make_queue();
    const Queue queue = wrap_opencl_queue(commands.get(), device);
    const Array<int> count(1, device);
    const auto gate = owned(clCreateUserEvent(program().context.get(), nullptr), clReleaseEvent);
    cl_event waited = gate.get();
    REQUIRE(clEnqueueBarrierWithWaitList(commands.get(), 1, &waited, nullptr) == CL_SUCCESS);
    for (int step = 0; step < 4500; ++step) queue.launch(1, [&](Index i) { count[i] += 3; });
    clSetUserEventStatus(gate.get(), CL_COMPLETE);
    CHECK(count.read(0) == 13500);
}

TEST_CASE("a kernel that goes against a buffer's access flags is refused") {
    const Device device = wrapped_device();
    const auto input = wrap_opencl_buffer<int>(program().make_buffer(4, CL_MEM_READ_ONLY).get(), 1, device);
    const auto output = wrap_opencl_buffer<int>(program().make_buffer(4, CL_MEM_WRITE_ONLY).get(), 1, device);
    input.copy_from(std::vector{4});
    launch(1, [&](Index i) { output[i] = input[i] + 1; });
    CHECK(output.read(0) == 5);
    const std::string place = line(1);
    const std::string message = message_of<LaunchError>([&] { launch(1, [&](Index i) { input[i] = 1; }); });
    CHECK_HAS(message, place + " writes a buffer that is CL_MEM_READ_ONLY");
    CHECK_HAS(message_of<LaunchError>([&] { launch(1, [&](Index i) { output[i] += 1; }); }),
              "reads a buffer that is CL_MEM_WRITE_ONLY");
}

TEST_CASE("handles that cannot work are errors that say why") {
    const Device device = wrapped_device();
    const auto buffer = program().make_buffer(16);
    const auto wrapping = [](cl_mem memory, int size, Device on) {
        return message_of<Error>([&] { wrap_opencl_buffer<int>(memory, size, on); });
    };
    CHECK_HAS(wrapping(buffer.get(), 5, device), "the array needs 20 bytes, and it has 16");
    CHECK_HAS(wrapping(buffer.get(), 4, Device::preferred()), "it belongs to another context");
    CHECK_HAS(wrapping(nullptr, 4, device), "but got null");
    alignas(16) std::array<int, 5> host{};
    CHECK_HAS(wrapping(program().make_buffer(16, CL_MEM_USE_HOST_PTR, &host[1]).get(), 4, device),
              "its host memory is not aligned to 16 bytes");

    const auto unordered = program().make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    CHECK_HAS(message_of<Error>([&] { wrap_opencl_queue(unordered.get(), device); }), "out of order");
    CHECK_HAS(message_of<Error>([&] { wrap_opencl_context(nullptr, program().id); }), "null");
}

TEST_SUITE_END();
