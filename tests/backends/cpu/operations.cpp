#include "jit/src/evaluate.hpp"
#include "jit/src/text.hpp"
#include "tests/backends/cpu/harness.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <bit>

using namespace lambent;
using namespace lambent::testing;

namespace {

/// Every pair of these numbers, then random pairs, some with a small second number.
std::vector<Words> pairs_of(const Words& edges, std::size_t results) {
    std::vector<Words> arrays{random_words(1000, 5), random_words(1000, 6), Words(1000 * results)};
    for (std::size_t at = 0; at < 1000; ++at) {
        if (at < edges.size() * edges.size()) {
            arrays[0][at] = edges[at / edges.size()];
            arrays[1][at] = edges[at % edges.size()];
        } else {
            arrays[1][at] >>= at % 32;
        }
    }
    return arrays;
}

} // namespace

TEST_CASE("vector division is exact, and never traps") {
    for (const std::string_view type : {"i32", "u32"}) {
        expect_as_check(jit::parse(fmt::format(R"(kernel "" rank=1
            buffer 0 global
            buffer 1 global
            buffer 2 global
            %item = item_index i64
            %a = load {0} %item buffer=0 scale=4 alignment=4
            %b = load {0} %item buffer=1 scale=4 alignment=4
            %quotient = divide {0} %a %b
            %rest = modulo {0} %a %b
            store %item %quotient buffer=2 scale=8 alignment=4
            store %item %rest buffer=2 scale=8 offset=4 alignment=4)",
                                               type)),
                        size_of({1000}),
                        pairs_of({0, 1, 2, 7, 0x7ffffffe, 0x7fffffff, 0x80000000, 0x80000001, ~1U, ~0U}, 2));
    }
}

TEST_CASE("operations that a target lacks are called, and give the same bits") {
    const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
    std::vector<Words> arrays = pairs_of({bits(1e10F), bits(3), bits(-2.5F), bits(65520), bits(1e-7F), 1}, 4);
    for (int array = 0; array < 2; ++array) {
        for (std::uint32_t& word : arrays[array]) word = (word >> 23 & 0xff) == 0xff || word == 0 ? bits(1) : word;
    }
    expect_as_check(jit::parse(R"(kernel "" rank=1
        buffer 0 global
        buffer 1 global
        buffer 2 global
        %item = item_index i64
        %a = load f32 %item buffer=0 scale=4 alignment=4
        %b = load f32 %item buffer=1 scale=4 alignment=4
        %fused = fma f32 %a %b %a
        %rest = fmod f32 %a %b
        %whole = round f32 %a
        %half = to_half u16 %a
        %back = from_half f32 %half
        store %item %fused buffer=2 scale=16 alignment=4
        store %item %rest buffer=2 scale=16 offset=4 alignment=4
        store %item %whole buffer=2 scale=16 offset=8 alignment=4
        store %item %back buffer=2 scale=16 offset=12 alignment=4)"),
                    size_of({1000}), arrays);
}

TEST_CASE("a math function gives the same bits for a constant, a parameter and a varying value") {
    for (const std::string_view op : {"exp", "log", "sin", "tanh", "rsqrt", "lgamma"}) {
        const jit::Kernel kernel = jit::parse(fmt::format(R"(kernel "" rank=1
            parameter 0 f32
            buffer 0 global
            buffer 1 global
            %item = item_index i64
            %constant = constant f32 2.7
            %parameter = parameter f32 index=0
            %varying = load f32 %item buffer=0 scale=4 alignment=4
            %a = {0} f32 %constant
            %b = {0} f32 %parameter
            %c = {0} f32 %varying
            store %item %a buffer=1 scale=12 alignment=4
            store %item %b buffer=1 scale=12 offset=4 alignment=4
            store %item %c buffer=1 scale=12 offset=8 alignment=4)",
                                                          op));
        const auto argument = std::bit_cast<std::uint32_t>(2.7F);
        Words arguments = random_words(37, 7);
        arguments[5] = arguments[36] = argument;
        const auto run_on = [&](const std::string& target) {
            return result_of(target, kernel, size_of({37}), {arguments, Words(std::size_t{3} * 37)}, {argument})[1];
        };
        const std::int64_t exact = run_on("check")[0];
        for (const std::string& target : cpu_targets()) {
            INFO(op, " on ", target);
            const Words results = run_on(target);
            for (const int at : {1, (3 * 5) + 2, 3 * 36, (3 * 36) + 2}) CHECK(results[at] == results[0]);
            CHECK(std::abs(results[0] - exact) <= 4);
        }
    }
}

TEST_CASE("shuffles take constant, uniform and varying lanes") {
    for (const std::string_view lane : {"%five", "%parameter", "%varying"}) {
        expect_as_check(jit::parse(fmt::format(R"(kernel "" block=16,4,1
            parameter 0 i32
            buffer 0 global
            buffer 1 global
            %x = thread_index i32
            %y = thread_index i32 axis=1
            %sixteen = constant i32 16
            %row = multiply i32 %y %sixteen
            %thread = add i32 %row %x
            %word = load i32 %thread buffer=0 scale=4 alignment=4
            %wide = cast f64 %word
            %five = constant i32 5
            %parameter = parameter i32 index=0
            %mask = constant i32 31
            %varying = bit_and i32 %word %mask
            %a = shuffle i32 %word {0}
            %b = shuffle_up i32 %a {0}
            %c = shuffle_down f64 %wide {0}
            %d = shuffle_xor i32 %word {0}
            store %thread %b buffer=1 scale=16 alignment=4
            store %thread %d buffer=1 scale=16 offset=4 alignment=4
            store %thread %c buffer=1 scale=16 offset=8 alignment=8)",
                                               lane)),
                        size_of({1}), {random_words(64, 8), Words(256)}, {9});
    }
}
