#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"

#include <lambent/error.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

using namespace lambent;
using namespace lambent::jit;

namespace {

constexpr std::string_view every_feature = R"(kernel "a\22\0a\1b[0m\5c\ff" math=fast block=16,2,1 small_extent
parameter 0 i64 source=7 lowest=-3 highest=900 multiple_of=4
buffer 0 global source=2 alignment=16 aliased small internal
buffer 1 constant alignment=4 bytes=4 contents="\00\01 z"
buffer 2 local alignment=4 bytes=8
%0 = thread_index i32 axis=1
%1 = parameter i64 index=0 site=3
%2 = constant i32 -1
feed %0 slot=0
%4 = begin_loop
  %5 = phi i32 slot=0
  %6 = less bool %5 %2
  begin_if %6
    leave %4
  begin_else
    forget buffer=2
  end
  %12 = add i32 %5 %2 no_overflow
  %13 = load f32 %12 buffer=1 scale=4 offset=-8 alignment=4
  store %1 %13 buffer=0 scale=4 alignment=16 site=2
  feed %12 slot=0
end
)";

void check_rejected(const std::string& code, const char* rule) {
    const Kernel kernel = parse("kernel \"\" rank=1\nbuffer 0 global\n%i = item_index i64 axis=0\n"
                                "%c = constant bool true\n" +
                                code);
    CHECK_THROWS_WITH_AS(verify(kernel, "a test"), doctest::Contains(rule), InternalError);
}

} // namespace

TEST_CASE("a kernel's text comes back as it was") {
    const Kernel kernel = parse(every_feature);
    verify(kernel, "parsing");
    CHECK(kernel.name == "a\"\n\x1b[0m\\\xff");
    CHECK(print(kernel) == every_feature);
}

TEST_CASE("a constant keeps every bit") {
    std::mt19937_64 random(1);
    std::vector<std::uint64_t> patterns{0, 1, 1ULL << 31, 1ULL << 63, 0x7f800000, 0x7f800001, 0xfffULL << 52, ~0ULL};
    for (int count = 0; count < 500; ++count) patterns.push_back(random());
    Kernel kernel;
    for (const Type type :
         {Type::boolean, Type::i8, Type::u16, Type::i32, Type::i64, Type::u64, Type::f32, Type::f64}) {
        for (const std::uint64_t bits : patterns)
            kernel.code.push_back({.type = type, .immediate = truncate(type, bits)});
    }
    CHECK(std::ranges::equal(parse(print(kernel)).code, kernel.code, {}, &Instruction::immediate,
                             &Instruction::immediate));
}

TEST_CASE("text that cannot be read is an error with its line") {
    CHECK_THROWS_WITH_AS(parse("kernel \"\"\n\n%0 = add i32 %1 %1"),
                         "lambent: cannot read line 3 of a kernel's text: needed an earlier value, got \"%1\"", Error);
    CHECK_THROWS_WITH_AS(parse("kernel \"\"\n%0 = constant i8 128"),
                         "lambent: cannot read line 2 of a kernel's text: needed a number in range, got \"128\"",
                         Error);
    CHECK_THROWS_WITH_AS(parse(""), "lambent: cannot read line 1 of a kernel's text: needed \"kernel\", got \"\"",
                         Error);
}

TEST_CASE("damaged text is read or refused, and nothing worse") {
    std::mt19937 random(2);
    int refused = 0;
    for (int round = 0; round < 3000; ++round) {
        std::string text(every_feature);
        text[random() % text.size()] = text[random() % text.size()];
        if (round % 4 == 0) text.resize(random() % text.size());
        try {
            verify(parse(text), "parsing");
        } catch (const Error&) {
            ++refused;
        }
    }
    CHECK(refused > 2000);
}

TEST_CASE("the verifier names the step, the rule and the instruction") {
    CHECK_THROWS_WITH_AS(
        verify(parse("kernel \"\"\n%0 = constant i8 1\n%1 = add i8 %0 %0"), "folding"),
        "lambent: invalid IR after folding: the types do not fit the operation\n  at 1: %1 = add i8 %0 %0",
        InternalError);
}

TEST_CASE("the verifier keeps each rule of structure") {
    check_rejected("begin_if %c\n%x = negate i64 %i\nend\n%y = negate i64 %x", "not visible");
    check_rejected("begin_if %c\n%x = negate i64 %i\nbegin_else\n%y = negate i64 %x\nend", "not visible");
    check_rejected("%b = begin_block\nend\nleave %b", "not visible");
    check_rejected("leave %i", "only a loop or a block");
    check_rejected("exit\nfence", "nothing follows");
    check_rejected("end", "no region is open");
    check_rejected("begin_if %c", "has no end");
    check_rejected("%b = begin_block\nbegin_else\nend", "an else belongs to an if");
    check_rejected("%p = phi i64 slot=0", "a phi stands directly after");
    check_rejected("begin_if %c\nfeed %i slot=0\nend\n%p = phi i64 slot=0", "has an else arm");
    check_rejected("begin_if %c\nfeed %i slot=0\nbegin_else\nend\n%p = phi i64 slot=0", "does not feed every phi");
    check_rejected("%b = begin_block\nfeed %i slot=0\nfeed %i slot=0\nend\n%p = phi i64 slot=0", "twice");
    check_rejected("%b = begin_block\nfeed %c slot=0\nend\n%p = phi i64 slot=0", "differs in type");
    check_rejected("%b = begin_block\nfeed %i slot=0\nfence\nend\n%p = phi i64 slot=0", "directly before an edge");
    check_rejected("%b = begin_loop\n%p = phi i64 slot=0\nfeed %p slot=0\nend", "does not feed every phi");
    check_rejected("%x = load i32 %i buffer=1 alignment=4", "no such buffer");
    check_rejected("%x = load i32 %i buffer=0 alignment=2", "at least its size");
    check_rejected("%x = thread_index i32 axis=0", "needs a Grid");
}
