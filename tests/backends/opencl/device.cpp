// The first OpenCL device, in the format that LAMBENT_OPENCL_FORMAT asks for, against `check`.

#include "backends/src/compiler.hpp"
#include "jit/src/passes/expand_support.hpp"
#include "jit/src/text.hpp"
#include "tests/backends/opencl/runner.hpp"

#include <lambent/error.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <bit>
#include <cstdlib>
#include <set>

using namespace lambent;
using namespace lambent::testing;
using jit::Op;
using jit::Type;

namespace {

backends::Driver& device() {
    if (opencl_driver() == nullptr) {
        fmt::print("skipped: there is no OpenCL device\n");
        std::exit(77);
    }
    return *opencl_driver();
}

bool agrees(const Job& job) { return run(device(), job) == run(check_driver(), job); }

std::uint64_t word(const Bytes& bytes, std::size_t index) {
    std::uint64_t value = 0;
    std::memcpy(&value, &bytes[8 * index], 8);
    return value;
}

} // namespace

TEST_SUITE_BEGIN("device");

TEST_CASE("every exact operation gives the referee's bits") {
    for (const Type type : {Type::i32, Type::u32, Type::i64, Type::u64, Type::f32, Type::f64}) {
        std::vector<std::string> names;
        const Job job = every_operation(type, &names);
        const Bytes got = run(device(), job)[1];
        const Bytes expected = run(check_driver(), job)[1];
        std::set<std::size_t> failed;
        for (std::size_t index = 0; index < got.size() / 8; ++index) {
            const std::size_t result = index % names.size();
            if (word(got, index) == word(expected, index) || !failed.insert(result).second) continue;
            const std::size_t item = index / names.size();
            FAIL_CHECK(fmt::format("{} of {} {} and {} gave {:#x}, not {:#x}", names[result], jit::name_of(type),
                                   jit::print(type, word(job.arrays[0], item / job.size[1])),
                                   jit::print(type, word(job.arrays[0], item % job.size[1])), word(got, index),
                                   word(expected, index)));
        }
        CHECK(failed.empty());
    }
}

TEST_CASE("barriers and warp operations work in any control flow") {
    const char* const more = std::getenv("LAMBENT_TEST_SEEDS");
    for (unsigned seed = 0; seed < (more == nullptr ? 6 : std::stoul(more)); ++seed) {
        CAPTURE(seed);
        CHECK(agrees(random_cooperation(seed, seed % 3 != 0)));
    }
}

TEST_CASE("every atomic operation works in every space") { CHECK(agrees(every_atomic())); }

TEST_CASE("each item of an extent runs once") {
    CHECK(agrees(number_items({1000}, true)));
    CHECK(agrees(number_items({2, 3, 1, 5, 4, 7}, false)));
    CHECK(agrees(number_items({70000, 17, 1}, true)));
    CHECK(agrees(number_items({37, 1100}, true)));
}

TEST_CASE("numbers past the limit on arguments, and large tables, travel in buffers") {
    CHECK(agrees(many_arguments(3, 2)));
    CHECK(agrees(many_arguments(600, 5)));
}

TEST_CASE("branches nest deeper than a C compiler's braces") {
    Job job = number_items({400}, true);
    jit::Builder out(job.kernel);
    const jit::Value item = out.emit(Op::item_index, Type::i32);
    constexpr int depth = 300;
    for (int level = 0; level < depth; ++level) {
        out.emit(Op::begin_if, Type::none, {compute_with(out, Op::equal, item, level)});
        out.access(Op::store, Type::i32, {.alignment = 4, .scale = 4}, {item, out.integer(Type::i32, -level)});
        out.emit(Op::begin_else);
    }
    for (int level = 0; level < depth; ++level) out.emit(Op::end);
    CHECK(agrees(job));
}

TEST_CASE("what the cache keeps loads again, and is refused if it is damaged") {
    const Job job = number_items({5, 9}, true);
    const backends::Executable source = backends::compiler_of(device()).compile(job.kernel);
    backends::Executable binary = device().assemble(source);
    CHECK((binary.code == source.code) == device().info().driver.starts_with("Portable")); // PoCL has its own cache
    const std::vector<Bytes> expected = run(check_driver(), job);
    CHECK(run(device(), job, binary) == expected); // this load takes the program that was just built
    CHECK(run(device(), job, binary) == expected);

    binary.code = std::string(64, '?');
    CHECK_THROWS_AS(device().load(binary), DeviceError);
}

TEST_CASE("streams fill, copy and wait for each other, at any offset") {
    const auto first = device().make_stream();
    const auto second = device().make_stream();
    void* memory = device().allocate(64);
    auto* pinned = static_cast<char*>(device().allocate_pinned(64));
    CHECK(reinterpret_cast<std::uintptr_t>(pinned) % 64 == 0);

    const auto start = first->record();
    first->upload({memory, 0}, "abcdefghijklmnop", 16);
    first->zero({memory, 1}, 3);
    first->copy({memory, 9}, {memory, 3}, 2);
    const auto written = first->record();
    second->wait(written);
    second->download(pinned, {memory, 0}, 12);
    second->finish();
    CHECK(std::string(pinned, 12) == std::string("a\0\0\0efghi\0el", 12));
    CHECK(written->done());
    CHECK(written->since(*start).count() >= 0);

    device().release_pinned(pinned, 64);
    device().release(memory, 64);
    CHECK(device().allocate(std::int64_t{1} << 50) == nullptr);
}

TEST_SUITE_END();
