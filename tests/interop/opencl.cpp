// OpenCL's handles, from a program that uses OpenCL itself.

#include "tests/support/support.hpp"

#include <lambent/interop.hpp>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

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

} // namespace

TEST_SUITE_BEGIN("opencl");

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
