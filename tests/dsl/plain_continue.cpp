// Which `continue` the search of the source takes for a mistake.

#include "tests/support/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

/// What is thrown for a body that stands in a loop on the device.
std::string verdict(const std::function<void(Index, Var<int>&)>& body) {
    return message_of<TraceError>([&] {
        Device("check").queue().launch(1, [&](Index) {
            Var<int> total;
            for (auto j : range(std::int64_t{3})) body(j, total);
        });
    });
}

void absent_source(Index i);

} // namespace

#define EACH_AXIS(axis) for (int axis = 0; (axis) < 3; ++(axis))

// clang-format off
TEST_CASE("a continue that would end only the branch is found") {
    CHECK_HAS(verdict([](Index j, Var<int>&) { $if (j == 1) continue; }), line());
    const std::string in_else = verdict([](Index j, Var<int>& total) {
        LAMBENT_IF (j == 0 ||
                    j == 2) total = Var<int>{1};
        else if (total += 1'0; true) { [[maybe_unused]] const char brace = '}'; continue; }
    });
    CHECK_HAS(in_else, line(-2));
    const std::string in_switch = verdict([](Index j, Var<int>& total) {
        for (int k = 0; k < 2; ++k) {
            $if (j == k) {
                EACH_AXIS(axis) { total += axis; }
                switch (k) { case std::uint8_t{1}: continue; default: total += 1; }
            }
        }
    });
    CHECK_HAS(in_switch, line(-4));
}

TEST_CASE("any other continue is left alone") {
    const std::string message = verdict([](Index j, Var<int>& total) {
        $if (j == 0) {
            for (int k = 0; k < 3; ++k) { if (k == 1) continue; total += k; }
            EACH_AXIS(axis) { if (axis == 1) continue; total += axis; }
            int turn = 0;
            do { if (turn == 0) continue; total += 1; } while (++turn < 2);
            [&] { for (const int k : {1, 2}) { if (k == 1) continue; total += k; } }();
            total += std::ssize("; continue; \" continue;") + std::ssize(R"(" continue;)"); // continue;
            /* continue; */
#ifdef LAMBENT_NEVER_DEFINED
            continue;
#endif
        } else $if (j == 1) $continue;
        for (int k = 0; k < 2; ++k) {
            $if (j == k) total += 1;
            if (k == 0) continue;
            total += 2;
        }
    });
    CHECK(message == "nothing was thrown");
}
// clang-format on

TEST_CASE("without the source, an $if that records nothing warns once") {
    const std::string warnings = output_of(stderr, [] {
        for (int round = 0; round < 2; ++round) Device("check").queue().launch(4, absent_source);
    });
    CHECK(warnings == "lambent: warning: the $if at absent.cpp:3 records nothing. A plain `continue` inside $if only "
                      "ends that branch; use $continue for a loop on the device\n");
}

namespace {

#line 1 "absent.cpp"
void absent_source(Index i) {
    for (auto j : range(i)) {
        $if (j == 1) continue;
    }
}

} // namespace
