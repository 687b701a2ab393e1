// What the compiler makes, which takes no device.

#include "backends/src/compiler.hpp"
#include "backends/src/opencl/compiler/compiler.hpp"

#include "backends/src/opencl/opencl.hpp"
#include "jit/src/text.hpp"
#include "tests/backends/opencl/runner.hpp"

#include <lambent/error.hpp>

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <regex>
#include <set>

using namespace lambent;
using namespace lambent::backends;
using namespace lambent::backends::opencl;
using namespace lambent::testing;
using jit::Type;

namespace {

const Target least{.device = "Plain"};

const char* const row_sums = R"(
kernel "row \22sums\22 */" math=standard rank=1 small_extent
parameter 0 i32
buffer 0 global alignment=16
buffer 1 global alignment=16
%row = item_index i32 axis=0
%width = parameter i32 index=0
%none = constant i32 0
%zero = constant f32 0
feed %none slot=0
feed %zero slot=1
%loop = begin_loop
%column = phi i32 slot=0
%sum = phi f32 slot=1
%done = less_equal bool %width %column
begin_if %done
feed %sum slot=2
leave %loop
end
%start = multiply i32 %row %width no_overflow
%index = add i32 %start %column no_overflow
%value = load f32 %index buffer=0 scale=4 alignment=4
%more = add f32 %sum %value
%one = constant i32 1
%next = add i32 %column %one
feed %next slot=0
feed %more slot=1
end
%total = phi f32 slot=2
%tenth = constant f32 0.1
%power = pow f32 %total %tenth
store %row %power buffer=1 scale=4 alignment=4
)";

/// Whether spirv-val accepts a module. It prints what it objects to.
bool is_valid(const std::string& module, std::string_view environment) {
    const std::string command = fmt::format("spirv-val --target-env {} -", environment);
    FILE* validator = popen(command.c_str(), "w"); // NOLINT(bugprone-command-processor)
    REQUIRE(validator != nullptr);
    const bool written = std::fwrite(module.data(), 1, module.size(), validator) == module.size();
    return pclose(validator) == 0 && written;
}

} // namespace

TEST_CASE("OpenCL C reads like the kernel") {
    CHECK(OpenclCompiler(least).list(jit::parse(row_sums), Listing::assembly) ==
          R"(#pragma OPENCL FP_CONTRACT OFF

__kernel void lambent_row__sums____(
        __global const uchar* restrict memory0,
        __global uchar* restrict memory1,
        const int number0,
        const uint hidden_zero1,
        const int extent0,
        const long offset0,
        const long offset1) {
    __global const float* array0 = (__global const float*)(memory0 + offset0);
    __global float* array1 = (__global float*)(memory1 + offset1);

    const int v0 = (int)get_global_id(0);
    if (extent0 <= v0) {
        return;
    }
    int s0 = 0;
    float s1 = 0.0f;
    float s2;
    for (;;) {
        const int v1 = s0;
        const float v2 = s1;
        if (number0 <= v1) {
            s2 = v2;
            break;
        }
        const float v3 = array0[(v0 * number0) + v1];
        s0 = (int)((uint)v1 + 1);
        s1 = v2 + v3;
    }
    const float v4 = pow(as_float(as_uint(s2) ^ hidden_zero1), as_float(as_uint(0.1f) ^ hidden_zero1));
    array1[v0] = v4;
}
)");
}

TEST_CASE("an aligned access says so for a GPU, whose compiler then joins it to its neighbours") {
    const jit::Kernel pair = jit::parse(R"(
        kernel "" math=standard rank=1 small_extent
        buffer 0 global alignment=16
        %item = item_index i32 axis=0
        store %item %item buffer=0 scale=8 alignment=8
        store %item %item buffer=0 scale=8 offset=4 alignment=4)");
    const std::string source = OpenclCompiler(least).list(pair, Listing::assembly);
    CHECK(source.find("typedef int __attribute__((aligned(8))) int_at8;") != std::string::npos);
    CHECK(source.ends_with("    *(__global int_at8*)&array0[v0 * 2L] = v0;\n    array0[v0 * 2L + 1L] = v0;\n}\n"));
}

TEST_CASE("a GPU's own saturating conversions are used only where they give 0 for a NaN") {
    const OpenclCompiler compiler({.device = "", .doubles = true});
    const std::string from_float = compiler.compile(every_operation(Type::f32).kernel).code;
    CHECK(from_float.find("convert_int_sat") != std::string::npos);
    CHECK(from_float.find("long_sat") == std::string::npos);
    CHECK(compiler.compile(every_operation(Type::f64).kernel).code.find("_sat") == std::string::npos);
}

TEST_CASE("a target's text makes the same compiler again") {
    const std::string text = "spirv doubles ptx argument_bytes=4352 shared_bytes=49152 device=An odd device=1";
    CHECK(make_compiler(text)->target() == text);
    CHECK_THROWS_WITH_AS(make_compiler("sm_90"),
                         "lambent: the opencl back end has targets such as "
                         "\"argument_bytes=1024 shared_bytes=32768 device=NAME\", not \"sm_90\"",
                         Error);
}

TEST_CASE("what cannot be expanded is an error that names the device and the feature") {
    CHECK_THROWS_WITH_AS(OpenclCompiler(least).compile(every_operation(Type::f64).kernel),
                         "lambent: a kernel uses double, which the OpenCL device \"Plain\" lacks (it has no "
                         "cl_khr_fp64); use 32 bits, or choose another device, as with LAMBENT_DEVICE=cpu",
                         DeviceError);
    CHECK_THROWS_WITH_AS(
        OpenclCompiler({.device = "Plain", .doubles = true}).compile(every_atomic().kernel),
        "lambent: a kernel uses 64-bit atomics, which the OpenCL device \"Plain\" lacks (it has no "
        "cl_khr_int64_extended_atomics); use 32 bits, or choose another device, as with LAMBENT_DEVICE=cpu",
        DeviceError);
}

TEST_CASE("a kernel past a device's limits is an error that gives the limit") {
    CHECK_NOTHROW(OpenclCompiler(least).compile(many_arguments(1, 126).kernel));
    CHECK_THROWS_WITH_AS(OpenclCompiler(least).compile(many_arguments(1, 600).kernel),
                         "lambent: the kernel \"many\" uses 601 arrays, but the OpenCL device \"Plain\" takes at most "
                         "127 in one kernel",
                         LaunchError);
    const jit::Kernel full = jit::parse(R"(
        kernel "" math=standard block=64,1,1
        buffer 0 shared alignment=16 bytes=32768
        %thread = thread_index i32 axis=0
        %first = shuffle i32 %thread %thread
        store %thread %first buffer=0 scale=4 alignment=4)");
    CHECK_THROWS_WITH_AS(
        OpenclCompiler(least).compile(full),
        "lambent: a kernel needs 33280 bytes of shared memory, 512 of them for its warp operations and "
        "barriers, but the OpenCL device \"Plain\" has 32768",
        LaunchError);
}

TEST_CASE("a kernel's SPIR-V does not depend on what was compiled before" * doctest::test_suite("spirv") *
          doctest::skip(!can_make_spirv())) {
    const OpenclCompiler compiler({.device = "", .spirv = true, .pocl = true, .cpu = true});
    std::vector<jit::Kernel> kernels{number_items({5, 9}, true).kernel, number_items({2, 3, 4, 7}, false).kernel};
    for (unsigned seed = 0; seed < 3; ++seed) kernels.push_back(random_cooperation(seed, false).kernel);
    std::set<std::string> modules;
    for (int round = 0; round < 20; ++round) {
        for (const jit::Kernel& kernel : kernels) modules.insert(compiler.compile(kernel).code);
    }
    CHECK(modules.size() == kernels.size());
}

TEST_CASE("an atomic operation in SPIR-V has the scope of its memory, in any order of kernels" *
          doctest::test_suite("spirv") * doctest::skip(!can_make_spirv())) {
    const auto scope_of = [](int buffer) {
        const std::string text = OpenclCompiler({.device = "", .spirv = true})
                                     .list(jit::parse(fmt::format(R"(
            kernel "count" math=standard block=64,1,1
            buffer 0 global alignment=16
            buffer 1 shared alignment=16 bytes=16
            %zero = constant i32 0
            %seven = constant i32 7
            %old = atomic_add i32 %zero %seven buffer={} scale=4 alignment=4
            store %seven %old buffer=0 scale=4 alignment=4)",
                                                                  buffer)),
                                           Listing::assembly);
        std::smatch found;
        REQUIRE(std::regex_search(text, found, std::regex(R"(OpAtomicIAdd \S+ \S+ (\S+))")));
        REQUIRE(std::regex_search(text, found, std::regex(found.str(1) + R"( = OpConstant \S+ (\d+))")));
        return found.str(1);
    };
    CHECK(scope_of(0) == "1"); // Device
    CHECK(scope_of(1) == "2"); // Workgroup
}

TEST_CASE("a fence in SPIR-V asks for no more than the device's fences can do" * doctest::test_suite("spirv") *
          doctest::skip(!can_make_spirv())) {
    const auto listing = [](bool scoped_fence) {
        return OpenclCompiler({.device = "", .spirv = true, .scoped_fence = scoped_fence})
            .list(jit::parse("kernel \"\" block=64,1,1\nfence\nbarrier"), Listing::llvm);
    };
    // The scopes are 1 for the device and 2 for the work-group. 784 is sequentially consistent, and 776 is not.
    CHECK(listing(true).find("MemoryBarrierjj(i32 1, i32 784)") != std::string::npos);
    CHECK(listing(false).find("MemoryBarrierjj(i32 2, i32 776)") != std::string::npos);
    CHECK(listing(false).find("ControlBarrierjjj(i32 2, i32 2, i32 776)") != std::string::npos);
}

TEST_CASE("SPIR-V passes spirv-val" * doctest::test_suite("spirv") * doctest::skip(!can_make_spirv())) {
    // NOLINTNEXTLINE(bugprone-command-processor)
    REQUIRE_MESSAGE(std::system("command -v spirv-val >/dev/null") == 0, "it takes the package spirv-tools");
    std::vector<jit::Kernel> kernels{jit::parse(row_sums), jit::parse(row_sums), every_atomic().kernel,
                                     many_arguments(200, 3).kernel, number_items({1, 2, 3, 4, 5}, false).kernel};
    kernels[1].math = Math::fast;
    kernels.push_back(jit::parse(R"(
        kernel "narrowed, then widened to a third size" math=standard rank=1
        buffer 0 global alignment=16
        %item = item_index i64 axis=0
        %byte = cast u8 %item
        %word = cast i32 %byte
        %twice = add i32 %word %word
        store %item %twice buffer=0 scale=4 alignment=4)"));
    for (const Type type : {Type::i32, Type::u64, Type::f32, Type::f64})
        kernels.push_back(every_operation(type).kernel);
    for (unsigned seed = 1; seed < 5; ++seed) kernels.push_back(random_cooperation(seed, true).kernel);

    for (const bool recent : {false, true}) {
        const OpenclCompiler compiler({.device = "",
                                       .spirv = true,
                                       .spirv_1_4 = recent,
                                       .doubles = true,
                                       .wide_atomics = true,
                                       .sub_groups = recent});
        for (const jit::Kernel& kernel : kernels) {
            CHECK(is_valid(compiler.compile(kernel).code, recent ? "spv1.4" : "spv1.0"));
        }
        const std::string atomics = compiler.list(every_atomic().kernel, Listing::assembly);
        CHECK(atomics.find("\"lambent_kernel.shared1\"") != std::string::npos);
        CHECK(atomics.find("Volatile") != std::string::npos);
        CHECK(compiler.list(kernels[0], Listing::assembly).find("ContractionOff") != std::string::npos);
        CHECK(compiler.list(kernels[1], Listing::assembly).find("ContractionOff") == std::string::npos);
    }
}
