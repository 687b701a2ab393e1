#pragma once

// The algorithms that a tape does not follow launch by launch: they have cheaper derivatives, or pass values between
// blocks in ways that have none.

#include "algorithms/src/gradient/following.hpp"
#include "algorithms/src/parts.hpp"

#include <lambent/fft.hpp>

namespace lambent::algorithms {

/// Makes a new array the result of a call: itself, or a copy in `out`.
Strided deliver(const Destination& out, const Typed& values, HostCall call);

/// As reduce_formula, for a sum.
void sum_on_tape(const Typed& out, Formula source, std::size_t split, const Reduction& reduction, HostCall call);

/// Gives each of the new `values` the gradient of the element at its position, among the axes from `split` on.
void stand_for_choice(const Typed& values, const Typed& positions, const Formula& source, std::size_t split,
                      HostCall call);

/// As run_scan, with no block waiting for another.
void scan_on_tape(const Formula& source, const Scan& scan, Device device, HostCall call, const Sink& sink);

Strided matmul_on_tape(const Destination& out, const Tree& a, const Tree& b, const ElementType& total, HostCall call);

Strided fourier_on_tape(const Destination& out, const Tree& tree, Scalar part, Fourier kind, Axes axes,
                        const Size* length, HostCall call);

} // namespace lambent::algorithms
