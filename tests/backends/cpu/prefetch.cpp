#include "backends/src/backend.hpp"
#include "backends/src/compiler.hpp"
#include "jit/src/text.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

using namespace lambent;
using namespace lambent::backends;

namespace {

/// Whether a loop prefetches, if its load moves on by `step` floats in each round.
bool prefetches(int step) {
    const jit::Kernel kernel = jit::parse(fmt::format(R"(
        kernel "walk" block=32,1,1
        buffer 0 global alignment=16
        buffer 1 global alignment=16
        %lane = thread_index i32 axis=0
        %zero = constant i32 0
        %step = constant i32 {}
        %bound = constant i32 65536
        feed %zero slot=0
        %loop = begin_loop
        %start = phi i32 slot=0
        %done = less_equal bool %bound %start
        begin_if %done
        leave %loop
        end
        %index = add i32 %lane %start no_overflow
        %element = load f32 %index buffer=0 scale=4 alignment=4
        store %index %element buffer=1 scale=4 alignment=4
        %next = add i32 %start %step
        feed %next slot=0
        end)",
                                                      step));
    const std::string code = cpu::make_compiler("host")->list(kernel, Listing::llvm);
    return code.find("@llvm.prefetch") != std::string::npos;
}

} // namespace

TEST_CASE("a loop prefetches only if it walks along memory") {
    CHECK(prefetches(32));
    CHECK(prefetches(128));
    CHECK_FALSE(prefetches(1));    // a sliding window
    CHECK_FALSE(prefetches(4096)); // a column
}
