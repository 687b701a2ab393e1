#pragma once

// What is there without an #include, in `lambent repl` and in a file of statements for `lambent play`.

#include <lambent/fft.hpp>
#include <lambent/geometry.hpp>
#include <lambent/gradient.hpp>
#include <lambent/io.hpp>
#include <lambent/lambent.hpp>
#include <lambent/sparse.hpp>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <vector>

namespace lambent_prelude {

inline void show_exception() {
    std::cout.flush();
    try {
        throw;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
    } catch (...) {
        std::cerr << "something was thrown that is no std::exception\n";
    }
}

/// From here on, an exception that nothing catches is shown, and ends the process with this status.
template <int Status>
bool show_uncaught_exceptions() {
    std::set_terminate([] {
        if (std::current_exception()) show_exception();
        std::fflush(nullptr);
        std::_Exit(Status);
    });
    return true;
}

/// Shows what kernels on the preferred device have printed, and throws what they have raised.
inline void wait_for_kernels() {
    if (lambent::stats().allocations > 0 || lambent::stats().launches > 0) lambent::Device::preferred().wait();
}

} // namespace lambent_prelude

using namespace lambent;
