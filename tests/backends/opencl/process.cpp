// How the back end paces the host and sets up its driver, seen through the public API.

#include "tests/backends/opencl/runner.hpp"
#include "tests/support/support.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <thread>
#include <unistd.h>

using namespace lambent;
using namespace lambent::test;

namespace {

bool has_device() {
    if (testing::opencl_driver() == nullptr) MESSAGE("skipped: there is no OpenCL device");
    return testing::opencl_driver() != nullptr;
}

/// Runs one of the tests that are otherwise skipped, in a process of its own with these settings.
int run_alone(std::string_view settings, std::string_view test) {
    const std::string command =
        fmt::format("{} /proc/{}/exe --no-skip --minimal --test-case={}", settings, getpid(), test);
    return std::system(command.c_str()); // NOLINT(bugprone-command-processor)
}

} // namespace

TEST_SUITE_BEGIN("device");

TEST_CASE("the host gets only some thousands of launches ahead") {
    if (!has_device()) return;
    const Queue queue{Device("opencl")};
    const Array<float> value(1, queue.device());
    const Kernel spin([](Index, View<float> x, Var<int> turns) {
        Var<float> two = x[0];
        $for (Var<int> turn = 0, turn < turns, ++turn) {
            two = (two * 0.5F) + 1;
        }
        x[0] = two;
    });
    queue.launch(spin, 1, value, 1);
    queue.launch(spin, 1, value, 100'000'000);
    const Event early = queue.record();
    for (int step = 0; step < 5000; ++step) queue.launch(spin, 1, value, 1);
    CHECK(early.done());
}

TEST_CASE("exit_on_a_thread" * doctest::skip()) {
    const Array<int> values(1000, Device("opencl"));
    launch(1000, [&](Index i) { values[i] += 1; });
    launch(Grid{.blocks = {10}, .threads = {100}}, [&] { values[global_idx().x] += 2; });
    std::thread([] { std::exit(0); }).join();
}

TEST_CASE("any thread may exit just after a kernel's first launch") {
    if (has_device()) CHECK(run_alone("POCL_KERNEL_CACHE=0", "exit_on_a_thread") == 0);
}

TEST_CASE("settings" * doctest::skip()) {
    const std::string driver = Device("opencl").info().driver;
    const auto setting = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string(value == nullptr ? "" : value);
    };
    if (driver.starts_with("Portable")) {
        CHECK(setting("POCL_PREGION_VALUE_REMAT") == "0");
    } else if (driver.starts_with("Intel(R) OpenCL 2026.22.")) {
        CHECK_HAS(setting("CL_CONFIG_LLVM_OPTIONS"), "-sink-common-insts=true -disable-x86-scalar-to-vector");
        CHECK_HAS(setting("CL_CONFIG_LLVM_OPTIONS"), "-sink-common-insts=false");
    } else {
        MESSAGE("skipped: this driver needs no setting");
    }
}

TEST_CASE("a driver's faulty passes are switched off, whatever its variables held") {
    if (!has_device()) return;
    CHECK(run_alone("POCL_PREGION_VALUE_REMAT=1 CL_CONFIG_LLVM_OPTIONS=-sink-common-insts=true", "settings") == 0);
}

TEST_CASE("OutOfMemory names the limit on one allocation") {
    if (!has_device()) return;
    const Device device("opencl");
    const std::int64_t bytes = device.info().memory_bytes + 1;
    CHECK_HAS(message_of<OutOfMemory>([&] { Array<char>(bytes, device); }), "CL_DEVICE_MAX_MEM_ALLOC_SIZE");
    CHECK_HAS(message_of<OutOfMemory>([&] { pinned<char>(bytes, device); }), "CL_DEVICE_MAX_MEM_ALLOC_SIZE");
}

TEST_SUITE_END();
