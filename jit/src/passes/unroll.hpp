#pragma once

#include "jit/src/loops.hpp"

#include <map>

namespace lambent::jit {

/// What to do with a loop that holds no other.
struct Unrolling : CountedLoop {
    int rounds = 0;          ///< How many to run for one test of the counter, which must rise unless `is_whole`.
    bool is_whole = false;   ///< They are written out once: they are the fewest that pass the test.
    bool tests_last = false; ///< A round does its accesses before the test.
};

/// Gives each loop that ends when a counter has fallen to a bound another counter, which rises, and tests that instead.
void count_upward(Kernel& kernel);

/// The loops are given by their `begin_loop`. Those that are left of them are `keep_rolled`.
void unroll(Kernel& kernel, const std::map<Value, Unrolling>& loops);

} // namespace lambent::jit
