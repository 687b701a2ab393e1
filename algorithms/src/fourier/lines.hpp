#pragma once

// Transforms of many lines at once, which get and deliver their points through functions.

#include "algorithms/src/fourier/plan.hpp"

namespace lambent::algorithms::fourier {

/// The lines, as an index space. In memory, the first `outer` of its axes lie before the one that is transformed.
struct Lines {
    Extents shape;
    std::size_t outer = 0;

    bool are_contiguous() const { return product(shape, outer) == 1; }
};

using Load = std::function<Point(const Indices& line, const Index& position)>;
using Store = std::function<void(const Indices& line, const Index& position, const Point& point)>;

template <class Access>
struct End {
    std::function<Access()> bind; ///< Called once, at the start of a kernel.
    bool is_contiguous = false;   ///< Neighbouring positions are neighbours in memory. Otherwise lines may be.
};
using Source = End<Load>;
using Target = End<Store>;

/// The ends for a row-major array that holds `length` points of each line.
Source source_in(const Typed& array, const Lines& lines, int64_t length);
Target target_in(const Typed& array, const Lines& lines, int64_t length);

/// The forward transform of each line. It reads all of a line before it writes any of it.
void transform(const Plan& plan, const Lines& lines, const Source& source, const Target& target, HostCall call);

/// The same, for the length of one pass, by one kernel.
void run_pass(const Plan& plan, const Pass& pass, const Extents& lines, const Source& source, const Target& target,
              HostCall call);

/// The same for a plan without passes, by three kernels that serve every length.
void run_stages(const Plan& plan, const Extents& lines, const Source& source, const Target& target, HostCall call);

/// For Plan::spectrum.
Typed chirp_spectrum(const Plan& plan, HostCall call);

} // namespace lambent::algorithms::fourier
