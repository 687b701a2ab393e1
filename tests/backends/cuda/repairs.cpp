// What the repairs are for is tested on a GPU, in tests/fuzz/found.

#include "backends/src/gpu/ptx_repairs.hpp"

#include <doctest/doctest.h>

using lambent::backends::ptx::repair;

TEST_CASE("an integer is negated by a complement and an increment") {
    CHECK(repair("\tneg.s64 \t%rd2, %rd1;\n") == "\tnot.b64 %rd2, %rd1; add.s64 %rd2, %rd2, 1;\n");
    CHECK(repair("neg.s32 temp, %r1; ") == "not.b32 temp, %r1; add.s32 temp, temp, 1; ");
}

TEST_CASE("a magnitude is the greater of a number and its negation") {
    CHECK(repair("\tabs.s32 \t%r2, %r1;\n") ==
          "\t{ .reg .b32 x; not.b32 x, %r1; add.s32 x, x, 1; max.s32 %r2, %r1, x; }\n");
}

TEST_CASE("magnitudes and extremes of 16 bits are taken in 32") {
    CHECK(repair("abs.s16 %rs2, %rs1;") == "{ .reg .b32 x; cvt.s32.s16 x, %rs1; abs.s32 x, x; cvt.u16.u32 %rs2, x; }");
    CHECK(repair("min.u16 \t%rs2, %rs1, -3;") ==
          "{ .reg .b32 x, y; cvt.u32.u16 x, %rs1; cvt.u32.u16 y, -3; min.u32 x, x, y; cvt.u16.u32 %rs2, x; }");
}

TEST_CASE("floats are chosen by their bits in a kernel that has a negative zero") {
    CHECK(repair("\tmov.b32 %r1, 0f80000000;\n\tselp.f32 \t%r3, 0f3F800000, %r1, %p1;\n") ==
          "\tmov.b32 %r1, 0f80000000;\n\tselp.b32 \t%r3, 0f3F800000, %r1, %p1;\n");
}

TEST_CASE("an atomic operation that the assembler retries never starts a loop") {
    for (const std::string line :
         {"\tatom.shared.or.b64 \t%rd3, [%rd1], %rd2;\n", "\tatom.relaxed.cta.shared.add.f32 \t%r3, [%rd1], %r2;\n",
          "\tred.shared.add.f64 \t[%rd1], %rd2;\n"}) {
        CHECK(repair(line) == "\tpmevent.mask \t0;\n" + line);
    }
}

TEST_CASE("a global atomic operation whose result is unused becomes a reduction") {
    CHECK(repair("\tatom.global.add.f32 \t%r3, [%rd1], %r30;\n") == "\tred.global.add.f32 [%rd1], %r30;\n");
    const std::string swap = "\tatom.global.exch.b32 \t%r3, [%rd1], %r2;\n";
    CHECK(repair(swap) == swap);
}

TEST_CASE("a comparison of BFloat16s flushes nothing") {
    CHECK(repair("\tsetp.eq.ftz.bf16 \t%p1, %rs1, %rs2;\n") == "\tsetp.eq.bf16 \t%p1, %rs1, %rs2;\n");
}

TEST_CASE("other PTX is left as it is") {
    using namespace std::string_literals;
    const std::string code =
        "\n.entry neg.s32(\n\tneg.f32 \t%r2, %r1;\n\tselp.f32 \t%r3, 0f3F800000, 0f00000000, %p1;\n"
        "\tatom.shared.add.u32 \t%r3, [%rd1], 1;\n\tatom.global.add.f32 \t%r3, [%rd1], %r2;\n \n}\n\0"s;
    CHECK(repair(code) == code);
    CHECK(repair("").empty());
}
