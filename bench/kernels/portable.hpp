#pragma once

// Problems whose peers all come from one source in portable/. That source, run on the host, is also their reference.

#include "bench/kernels/problem.hpp"

namespace bench {

/// How the output of a portable kernel is compared with the reference's.
struct Agreement {
    double tolerance = 0;     ///< As a share of one more than the reference's size.
    double misses = 0;        ///< The share of elements that may differ, where rounding decides a branch.
    bool accumulates = false; ///< The output starts as zeros, and every item counts. Otherwise a sample does.
};

/// Completes a problem of one or two axes, whose output is made of Ts.
template <class T>
void make_portable(Problem& problem, const std::string& source, std::array<int, 2> rows_and_columns,
                   std::vector<Problem::Number> numbers, Agreement agreement);

} // namespace bench
