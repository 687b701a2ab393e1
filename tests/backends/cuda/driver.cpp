// What only a real GPU can show. The suites that run on every device cover the rest.

#include "backends/src/compiler.hpp"
#include "backends/src/cuda/driver/api.hpp"
#include "jit/src/builder.hpp"
#include "jit/src/text.hpp"
#include "tests/backends/cuda/support.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <thread>
#include <unistd.h>

using namespace lambent;
using namespace lambent::backends;
using jit::Op;
using jit::Type;
using testing::first_gpu;
using testing::Words;

namespace {

const bool no_gpu = [] {
    cuda::Api api;
    int count = 0;
    return !cuda::load_api(api).empty() || api.initialize(0) != cuda::Result::success ||
           api.device_count(&count) != cuda::Result::success || count == 0;
}();

/// Adds one to the element with each item's row-major number, in each of `arrays` arrays.
jit::Kernel counting_kernel(const std::vector<std::int64_t>& extent, std::uint32_t arrays = 1) {
    jit::Kernel kernel;
    kernel.rank = static_cast<int>(extent.size());
    kernel.fills_device = true;
    kernel.buffers.assign(arrays, {.alignment = 16});
    jit::Builder out(kernel);
    jit::Value number = out.integer(Type::i64, 0);
    for (int axis = 0; axis < kernel.rank; ++axis) {
        number = out.compute(Op::multiply, {number, out.integer(Type::i64, extent[axis])});
        number = out.compute(Op::add, {number, out.emit(Op::item_index, Type::i64, {}, axis)});
    }
    for (std::uint32_t array = 0; array < arrays; ++array) {
        const jit::Value old = out.access(Op::load, Type::i32, {array, 4, 4, 0}, {number});
        const jit::Value next = out.compute(Op::add, {old, out.integer(Type::i32, 1)});
        out.access(Op::store, Type::i32, {array, 4, 4, 0}, {number, next});
    }
    return kernel;
}

/// One word of device memory, and a kernel that counts in it.
struct Counter {
    Driver& gpu = *first_gpu();
    jit::Kernel kernel = counting_kernel({1});
    std::unique_ptr<Program> program = gpu.load(backends::compiler_of(gpu).compile(kernel));
    std::array<Pointer, 1> word{{{gpu.allocate(4)}}};
    Launch launch{.program = program.get(), .parameters = {}, .buffers = word};

    ~Counter() { gpu.release(word[0].memory, 4); }

    int read(Stream& stream) const {
        int count = -1;
        stream.download(&count, word[0], 4);
        stream.finish();
        return count;
    }
};

} // namespace

TEST_CASE("without a GPU, the back end says why" * doctest::skip(!no_gpu)) {
    const Discovery found = cuda::discover();
    CHECK(found.drivers.empty());
    CHECK(found.absence.find("NVIDIA's driver") != std::string::npos);
}

TEST_CASE("every item runs once, also past the limits of a grid" * doctest::skip(no_gpu)) {
    const std::vector<std::vector<std::int64_t>> extents{{1'000'003},       {100'000, 3},         {3, 100'000},
                                                         {9'000'000, 3},    {70'000, 8, 33},      {5'000'000, 1, 1},
                                                         {3, 5, 7, 11, 13}, {2, 3, 2, 3, 2, 4001}};
    for (const std::vector<std::int64_t>& extent : extents) {
        const std::int64_t items = std::reduce(extent.begin(), extent.end(), std::int64_t{1}, std::multiplies());
        const Words counts = testing::run(*first_gpu(), counting_kernel(extent), extent, {Words(items + 64)})[0];
        CHECK(std::count(counts.begin(), counts.begin() + items, 1) == items);
        CHECK(std::count(counts.begin() + items, counts.end(), 0) == 64);
    }
}

TEST_CASE("600 arrays pass through a table" * doctest::skip(no_gpu)) {
    std::vector<Words> before;
    std::vector<Words> after;
    for (int array = 0; array < 600; ++array) {
        before.emplace_back(3, array);
        after.emplace_back(3, array + 1);
    }
    CHECK(testing::run(*first_gpu(), counting_kernel({3}, 600), {3}, before) == after);
}

TEST_CASE("a block may have 100 KiB of shared memory" * doctest::skip(no_gpu)) {
    if (first_gpu()->info().max_shared_bytes < (100 << 10)) {
        MESSAGE("skipped: this GPU has less");
        return;
    }
    const jit::Kernel kernel = jit::parse(R"(kernel "" block=2,1,1
        buffer 0 global alignment=4
        buffer 1 shared alignment=16 bytes=102400
        %t = thread_index i32 axis=0
        store %t %t buffer=1 scale=102396 alignment=4
        barrier
        %r = load i32 %t buffer=1 scale=-102396 offset=102396 alignment=4
        store %t %r buffer=0 scale=4 alignment=4)");
    CHECK(testing::run(*first_gpu(), kernel, {1}, {{7, 7}})[0] == Words{1, 0});
}

TEST_CASE("an assembled binary is a cubin with its figures, and a damaged one is refused" * doctest::skip(no_gpu)) {
    const jit::Kernel kernel = counting_kernel({1});
    Executable binary = first_gpu()->assemble(backends::compiler_of(*first_gpu()).compile(kernel));
    CHECK(binary.code.starts_with("\177ELF"));
    CHECK(binary.figures.at("registers") > 0);
    CHECK(binary.figures.at("local_bytes") == 0);
    binary.code = "no cubin";
    CHECK_THROWS_WITH_AS(first_gpu()->load(binary), doctest::Contains("cuda:0 could not load a kernel"), DeviceError);
}

TEST_CASE("a captured graph runs only when it is replayed" * doctest::skip(no_gpu)) {
    const Counter counter;
    const auto stream = counter.gpu.make_stream();
    stream->zero(counter.word[0], 4);
    const auto replay = counter.gpu.capture([&](Stream& recording) {
        for (int step = 0; step < 10; ++step) recording.launch(counter.launch);
    });
    REQUIRE(replay != nullptr);
    CHECK(counter.read(*stream) == 0);
    stream->replay(*replay);
    stream->replay(*replay);
    CHECK(counter.read(*stream) == 20);
}

TEST_CASE("outside streams and pointers are checked, and a thread's context stays as it was" * doctest::skip(no_gpu)) {
    std::thread([] {
        const Counter counter;
        const auto own = counter.gpu.make_stream();
        for (void* native : {own->native(), static_cast<void*>(nullptr)}) {
            const auto wrapped = counter.gpu.wrap_stream(native);
            wrapped->zero(counter.word[0], 4);
            wrapped->launch(counter.launch);
            CHECK(counter.read(*wrapped) == 1);
        }
        CHECK_NOTHROW(counter.gpu.wrap_memory(counter.word[0].memory, 4));
        int host = 0;
        CHECK_THROWS_WITH_AS(
            counter.gpu.wrap_memory(&host, 4),
            "lambent: an array of cuda:0 needs 4 bytes of that device's memory, but byte 0 is not CUDA memory", Error);
        CHECK(counter.gpu.allocate(std::int64_t{1} << 50) == nullptr);

        cuda::Api api;
        cuda::load_api(api);
        cuda::ContextHandle current = nullptr;
        CHECK(api.current_context(&current) == cuda::Result::success);
        CHECK(current == nullptr);
    }).join();
}

// It ruins the process for other tests, so the next test runs it in a process of its own.
TEST_CASE("ruin" * doctest::skip()) {
    Counter counter;
    const auto stream = counter.gpu.make_stream();
    const std::array<Pointer, 1> nowhere{};
    stream->launch({.program = counter.program.get(), .parameters = {}, .buffers = nowhere});
    const auto lost = doctest::Contains("cuda:0 has failed, and its arrays are lost: an illegal memory access");
    CHECK_THROWS_WITH_AS(stream->finish(), lost, DeviceError);
    CHECK_THROWS_WITH_AS(stream->launch(counter.launch), lost, DeviceError);
    CHECK_THROWS_WITH_AS(stream->record(), lost, DeviceError);
    CHECK_THROWS_WITH_AS(counter.gpu.allocate(4), lost, DeviceError);
    CHECK_THROWS_WITH_AS(counter.gpu.make_stream(), lost, DeviceError);
}

TEST_CASE("after a fault every call fails with its cause" * doctest::skip(no_gpu)) {
    const std::string command = fmt::format("/proc/{}/exe --no-skip --minimal --test-case=ruin", getpid());
    CHECK(std::system(command.c_str()) == 0); // NOLINT(bugprone-command-processor)
}
