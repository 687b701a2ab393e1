#include "backends/src/backend.hpp"
#include "backends/src/compiler.hpp"
#include "backends/src/cpu/compiler/target.hpp"
#include "jit/src/builder.hpp"
#include "jit/src/text.hpp"
#include "tests/backends/cpu/harness.hpp"

#include <lambent/error.hpp>

#include <doctest/doctest.h>

#include <bit>
#include <cfenv>
#include <cstdlib>
#include <numeric>
#include <regex>

using namespace lambent;
using namespace lambent::testing;
using jit::Op;
using jit::Type;

namespace {

const char* const scale = R"(kernel "" rank=1 small_extent
    parameter 0 f32
    buffer 0 global small
    %item = item_index i32
    %factor = parameter f32 index=0
    %old = load f32 %item buffer=0 scale=4 alignment=4
    %new = multiply f32 %old %factor
    store %item %new buffer=0 scale=4 alignment=4)";

const std::string& best_target() { return cpu_targets().back(); }

/// Sets LAMBENT_CPU_TARGET for its own lifetime.
class TargetSetting {
public:
    explicit TargetSetting(const char* value) {
        const char* old = std::getenv(name);
        saved_ = old == nullptr ? "" : old;
        setenv(name, value, 1);
    }
    ~TargetSetting() { setenv(name, saved_.c_str(), 1); }
    TargetSetting(const TargetSetting&) = delete;
    TargetSetting& operator=(const TargetSetting&) = delete;

private:
    static constexpr const char* name = "LAMBENT_CPU_TARGET";
    std::string saved_;
};

} // namespace

TEST_CASE("every item of an extent runs once, however it is cut into tiles") {
    for (const Size& size : {size_of({1, 1, 1}), size_of({1, 1, 100'003}), size_of({100'003, 1, 3}),
                             size_of({3, 2, 20'011}), size_of({67, 61, 59}), size_of({5, 301, 512})}) {
        const std::int64_t count = size[0] * size[1] * size[2];
        const auto visits = result_of(best_target(), jit::parse(R"(kernel "" rank=3
            parameter 0 i64
            parameter 1 i64
            buffer 0 global
            %z = item_index i64 axis=0
            %y = item_index i64 axis=1
            %x = item_index i64 axis=2
            %rows = parameter i64 index=0
            %columns = parameter i64 index=1
            %plane = multiply i64 %z %rows
            %row = add i64 %plane %y
            %start = multiply i64 %row %columns
            %at = add i64 %start %x
            %one = constant i32 1
            %old = atomic_add i32 %at %one buffer=0 scale=4 alignment=4)"),
                                      size, {Words(count)}, {std::uint64_t(size[1]), std::uint64_t(size[2])});
        CHECK(visits[0] == Words(count, 1));
    }
}

TEST_CASE("a block may wait for one that has started") {
    constexpr int blocks = 500;
    Words expected(blocks + 1);
    std::iota(expected.begin(), expected.end(), 1);
    Words chain(blocks + 1);
    chain[0] = 1;
    const auto arrays = result_of(best_target(), jit::parse(R"(kernel "" block=40,1,1
        buffer 0 global
        buffer 1 global
        %zero = constant i32 0
        %one = constant i32 1
        %thread = thread_index i32
        %leads = equal bool %thread %zero
        begin_if %leads
        %ticket = atomic_add i32 %zero %one buffer=0 scale=4 alignment=4
        %wait = begin_loop
        %seen = atomic_load i32 %ticket buffer=1 scale=4 alignment=4
        %ready = not_equal bool %seen %zero
        begin_if %ready
        %next = add i32 %seen %one
        fence
        atomic_store %ticket %next buffer=1 scale=4 offset=4 alignment=4
        leave %wait
        end
        end
        end
        barrier)"),
                                  size_of({blocks}), {Words(1), chain});
    CHECK(arrays[1] == expected);
}

TEST_CASE("threads that disagree about their barriers all finish") {
    const jit::Kernel kernel = jit::parse(R"(kernel "" block=100,1,1
        buffer 0 global
        %thread = thread_index i32
        %zero = constant i32 0
        %one = constant i32 1
        feed %zero slot=0
        %loop = begin_loop
        %count = phi i32 slot=0
        %done = equal bool %count %thread
        begin_if %done
        store %thread %count buffer=0 scale=4 alignment=4
        leave %loop
        end
        barrier
        %next = add i32 %count %one
        feed %next slot=0
        end)");
    Words expected(100);
    std::iota(expected.begin(), expected.end(), 0);
    for (const std::string& target : cpu_targets()) {
        CHECK(result_of(target, kernel, size_of({1}), {Words(100, 7)})[0] == expected);
    }
}

TEST_CASE("a kernel rounds to nearest whatever the caller's mode, and leaves that mode alone") {
    const jit::Kernel kernel = jit::parse(scale);
    const std::uint32_t just_over_one = std::bit_cast<std::uint32_t>(1.0F) + 1;
    for (const std::int64_t count : {5, 300'000}) {
        std::fesetround(FE_UPWARD);
        const auto arrays =
            result_of(best_target(), kernel, size_of({count}), {Words(count, just_over_one)}, {just_over_one});
        const int mode = std::fegetround();
        std::fesetround(FE_TONEAREST);
        CHECK(mode == FE_UPWARD);
        CHECK(arrays[0] == Words(count, just_over_one + 1));
    }
}

TEST_CASE("a chain of 100,000 operations runs") {
    jit::Kernel kernel;
    kernel.rank = 1;
    kernel.buffers.resize(1);
    jit::Builder code(kernel);
    const jit::Access array{.alignment = 4, .scale = 4};
    const jit::Value item = code.emit(Op::item_index, Type::i64);
    const jit::Value first = code.access(Op::load, Type::u32, array, {item});
    jit::Value value = first;
    for (int step = 0; step < 50'000; ++step) {
        value = code.compute(Op::bit_xor, {code.compute(Op::add, {value, first}), code.integer(Type::u32, step % 61)});
    }
    code.access(Op::store, Type::u32, array, {item, value});
    const std::vector<Words> arrays{random_words(11, 9)};
    CHECK(result_of(best_target(), kernel, size_of({11}), arrays) == result_of("check", kernel, size_of({11}), arrays));
}

TEST_CASE("a damaged binary is refused") {
    const jit::Kernel kernel = jit::parse(scale);
    backends::Executable binary = backends::compiler_of(cpu_driver()).compile(kernel);
    binary.code.resize(binary.code.size() / 2);
    CHECK_THROWS_WITH_AS(cpu_driver().load(binary), doctest::Contains("lambent: cannot load a kernel on cpu: "),
                         DeviceError);
}

TEST_CASE("a target's text makes the same compiler again") {
    const backends::Compiler& own = backends::compiler_of(cpu_driver());
    const auto again = backends::cpu::make_compiler(own.target());
    CHECK(again->target() == own.target());
    CHECK(again->compile(jit::parse(scale)).code == own.compile(jit::parse(scale)).code);
    CHECK_THROWS_WITH_AS(
        backends::cpu::make_compiler("sm_90"),
        "lambent: a cpu target is avx512, avx2 or sse2 on an x86-64 machine, neon on AArch64, portable, or "
        "\"VECTORS MATH TRIPLE PROCESSOR FEATURES\", but got \"sm_90\"",
        Error);
}

TEST_CASE("LAMBENT_CPU_TARGET is read loosely, and a wrong one is named") {
    {
        const TargetSetting setting(" Portable ");
        CHECK(backends::cpu::chosen_vectors() == backends::cpu::Vectors::portable);
    }
    const TargetSetting setting("mmx");
    CHECK_THROWS_WITH_AS(backends::cpu::discover(),
                         "lambent: LAMBENT_CPU_TARGET must be avx512, avx2, sse2, neon or portable, but it is \"mmx\"",
                         DeviceError);
}

#ifdef __x86_64__
TEST_CASE("neighbouring items become whole vectors, whatever this machine has") {
    const auto assembly = [](const char* target) {
        return backends::cpu::make_compiler(target)->list(jit::parse(scale), backends::Listing::assembly);
    };
    CHECK(assembly("avx512").find("), %zmm") != std::string::npos);
    CHECK(assembly("avx2").find("), %ymm") != std::string::npos);
    CHECK(assembly("avx2").find("zmm") == std::string::npos);
    CHECK(assembly("sse2").find("\tmulps") != std::string::npos);
    CHECK(assembly("sse2").find("ymm") == std::string::npos);
}

TEST_CASE("code for another architecture is refused") {
    const TargetSetting setting("neon");
    CHECK_THROWS_AS(backends::cpu::chosen_vectors(), DeviceError);
    CHECK_THROWS_AS(backends::cpu::make_compiler("neon"), Error);
}
#else
TEST_CASE("a map, a stencil and a loop that ends by its data are NEON's whole vectors") {
    const auto assembly = [](const std::string& type, const std::string& work) {
        const std::string access = type == "f32" ? " scale=4 alignment=4\n" : " scale=8 alignment=8\n";
        const std::string text = "kernel \"\" rank=1 small_extent\n"
                                 "buffer 0 global small\nbuffer 1 global small\n%item = item_index i32\n"
                                 "%x = load " +
                                 type + " %item buffer=0" + access + work + "\nstore %item %y buffer=1" + access;
        return backends::cpu::make_compiler("neon")->list(jit::parse(text), backends::Listing::assembly);
    };
    const auto has = [](const std::string& code, const char* pattern) {
        return std::regex_search(code, std::regex(pattern));
    };

    const std::string map = assembly("f32", "%square = multiply f32 %x %x\n%y = sin f32 %square");
    CHECK(has(map, R"(fmul\s+v\d+\.4s)"));
    CHECK(has(map, "_ZGVnN4v_sinf"));

    const std::string stencil = assembly("f64", R"(
        %right = load f64 %item buffer=0 scale=8 offset=8 alignment=8
        %y = add f64 %x %right)");
    CHECK(has(stencil, R"(fadd\s+v\d+\.2d)"));
    CHECK_FALSE(has(stencil, R"(fadd\s+d\d)"));

    const std::string loop = assembly("f32", R"(
        %limit = constant f32 4
        feed %x slot=0
        %loop = begin_loop
          %z = phi f32 slot=0
          %is_far = less bool %limit %z
          begin_if %is_far
            feed %z slot=1
            leave %loop
          end
          %next = fma f32 %z %z %x
          feed %next slot=0
        end
        %y = phi f32 slot=1)");
    CHECK(has(loop, R"(fmla\s+v\d+\.4s)"));
    CHECK_FALSE(has(loop, "fmadd"));
}
#endif
