// What the repairs are for is tested on a GPU, in tests/fuzz/found.

#include "backends/src/ptx/repairs.hpp"

#include <doctest/doctest.h>

using lambent::backends::ptx::repair;

TEST_CASE("an integer is negated by a complement and an increment") {
    CHECK(repair("\tneg.s64 \t%rd2, %rd1;\n") == "\tnot.b64 \t%rd2, %rd1;\n\tadd.s64 \t%rd2, %rd2, 1;\n");
    CHECK(repair("neg.s32 temp, %r1; ") == "not.b32 temp, %r1;\nadd.s32 \ttemp, temp, 1; ");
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

TEST_CASE("other PTX is left as it is") {
    using namespace std::string_literals;
    const std::string code =
        "\n.entry neg.s32(\n\tneg.f32 \t%r2, %r1;\n\tselp.f32 \t%r3, 0f3F800000, 0f00000000, %p1;\n"
        "\tatom.shared.add.u32 \t%r3, [%rd1], 1;\n\tatom.global.add.f32 \t%r3, [%rd1], %r2;\n \n}\n\0"s;
    CHECK(repair(code) == code);
    CHECK(repair("").empty());
}
