#include "jit/src/loops.hpp"

#include "jit/src/text.hpp"

#include <doctest/doctest.h>
#include <fmt/core.h>

using namespace lambent::jit;
using Passes = std::pair<std::int64_t, std::int64_t>;

namespace {

/// `%n` is a parameter from 10 to 20.
std::optional<Passes> passes_of(const std::string& start, const std::string& test, const std::string& next) {
    const Kernel kernel = parse(fmt::format(R"(kernel "" rank=1
        parameter 0 i32 lowest=10 highest=20
        %n = parameter i32 index=0
        %0 = constant i32 0
        %2 = constant i32 2
        %16 = constant i32 16
        feed {} slot=0
        %loop = begin_loop
        %k = phi i32 slot=0
        %done = {}
        begin_if %done
        leave %loop
        end
        %next = {}
        feed %next slot=0
        end)",
                                            start, test, next));
    const std::vector<Range> ranges = find_ranges(kernel);
    const std::optional<CountedLoop> counted = Loops(kernel, ranges).counted(5);
    return counted ? counted->passes : std::nullopt;
}

} // namespace

TEST_CASE("a loop knows how often it goes round") {
    CHECK(passes_of("%0", "less_equal bool %16 %k", "add i32 %k %2") == Passes(8, 8));
    CHECK(passes_of("%0", "less bool %16 %k", "add i32 %k %2") == Passes(9, 9));
    CHECK(passes_of("%2", "less_equal bool %n %k", "add i32 %k %2") == Passes(4, 9));
    CHECK(passes_of("%16", "less_equal bool %k %0", "divide i32 %k %2") == Passes(5, 5));
    CHECK(passes_of("%16", "equal bool %k %0", "subtract i32 %k %2") == Passes(8, 8));
}

TEST_CASE("a loop that may never end has no count") {
    CHECK_FALSE(passes_of("%0", "equal bool %n %k", "add i32 %k %2"));
    CHECK_FALSE(passes_of("%0", "less_equal bool %16 %k", "multiply i32 %k %2"));
    CHECK_FALSE(passes_of("%0", "less_equal bool %16 %k", "add i32 %k %k"));
}
