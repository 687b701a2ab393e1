// What `lambent replay --compare` lets pass.

#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"
#include "tests/support/support.hpp"
#include "tools/src/elements.hpp"

#include <cmath>

using namespace lambent;
using namespace lambent::tools;
using Level = Leeway::Level;

namespace {

/// The leeway of buffer 1, for code that has an index %i and a float %x from buffer 0.
Level leeway_of(const std::string& code, const std::string& math = "standard") {
    const jit::Kernel kernel = jit::parse("kernel \"\" math=" + math + R"( rank=1
        buffer 0 global source=1
        buffer 1 global source=2
        %i = item_index i64 axis=0
        %x = load f32 %i buffer=0 scale=4 alignment=4
    )" + code);
    jit::verify(kernel, "parsing");
    return find_leeway(kernel)[1].level;
}

std::string store(const std::string& value, int buffer = 1) {
    return "\nstore %i " + value + " buffer=" + std::to_string(buffer) + " scale=4 alignment=4\n";
}

Difference between(const std::vector<float>& a, const std::vector<float>& b, Level leeway) {
    const capture::View array{0, {0, 2, 4, {2, 2}, {2, 1}}, {{0, {jit::Type::f32}}}};
    return compare(array, {array, reinterpret_cast<const char*>(a.data())},
                   {array, reinterpret_cast<const char*>(b.data())}, leeway, {});
}

} // namespace

TEST_CASE("an array has leeway only from what flows into it") {
    CHECK(leeway_of("%y = sqrt f32 %x" + store("%y")) == Level::none);
    CHECK(leeway_of("%y = sqrt f32 %x" + store("%y"), "fast") == Level::float_rounding);
    CHECK(leeway_of("%y = min f32 %x %x" + store("%y")) == Level::sign_of_zero);
    CHECK(leeway_of("%y = exp f32 %x" + store("%y")) == Level::float_rounding);
    CHECK(leeway_of("%y = exp f32 %x\n%n = cast i32 %i" + store("%y", 0) + store("%n")) == Level::none);
    CHECK(leeway_of("%y = exp f32 %x\n%n = cast i32 %y" + store("%n")) == Level::anything);
    CHECK(leeway_of("%y = exp f32 %x\n%c = less bool %y %x\nbegin_if %c" + store("%x") + "end") == Level::anything);
    const std::string one = "%one = constant i32 1\n", place = " scale=4 alignment=4";
    CHECK(leeway_of(one + "%n = atomic_add i32 %i %one buffer=1" + place) == Level::none);
    CHECK(leeway_of("%n = atomic_add f32 %i %x buffer=1" + place) == Level::float_rounding);
    CHECK(leeway_of(one + "%n = atomic_add i32 %i %one buffer=0" + place + store("%n")) == Level::anything);
}

TEST_CASE("the first element that differs beyond the leeway is named") {
    const float next = std::nextafter(2.0f, 3.0f);
    const Difference exact = between({1, 2, 3, 4}, {1, next, 5, 4}, Level::none);
    CHECK(exact.index == std::vector<std::int64_t>{0, 1});
    CHECK(exact.first + ' ' + exact.second == "2 2.0000002");
    CHECK(exact.wrong == 2);
    const Difference rounded = between({1, 2, 3, 4}, {1, next, 5, 4}, Level::float_rounding);
    CHECK(rounded.index == std::vector<std::int64_t>{1, 0});
    CHECK(rounded.differing == 2);
    CHECK(rounded.wrong == 1);

    CHECK(between({NAN, 0, 0, 0}, {-NAN, 0, 0, 0}, Level::none).differing == 0);
    CHECK(between({NAN, 0, 0, 0}, {1, 0, 0, 0}, Level::float_rounding).wrong == 1);
    CHECK(between({INFINITY, 0, 0, 0}, {1, 0, 0, 0}, Level::float_rounding).wrong == 1);
    CHECK(between({-0.0f, 0, 0, 0}, {0, 0, 0, 0}, Level::none).wrong == 1);
    CHECK(between({-0.0f, 0, 0, 0}, {0, 0, 0, 0}, Level::sign_of_zero).wrong == 0);
    CHECK(between({1, 2, 3, 4}, {4, 3, 2, 1}, Level::anything).wrong == 0);
}
