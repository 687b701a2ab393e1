#pragma once

// Ten kernels with one slowness planted in each, and the same with the cure that `lambent cache explain` gives. The
// benchmark times them, and the command's tests read their remarks.

#include <lambent/lambent.hpp>

#include <functional>

namespace bench::planted {

struct Setup {
    lambent::Device device;
    int side;         ///< The work is for its square, in elements. It is a multiple of 32.
    std::string name; ///< Of the kernel.
    bool is_mended;
};

struct Work {
    lambent::Array<float> result;
    std::function<void()> run;
};

struct Fault {
    std::string name;
    Work (*prepare)(const Setup&);
    bool needs_gpu = false; ///< Nothing else is slowed by it.
};

std::vector<Fault> faults();

} // namespace bench::planted
