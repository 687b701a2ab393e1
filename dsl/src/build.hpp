#pragma once

#include "dsl/src/tape.hpp"
#include "jit/src/executable.hpp"

namespace lambent::dsl {

/// A small number for each of two axes, the faster first; or 0 for one that is not short.
using ShortAxes = std::array<std::uint8_t, 2>;

/// What a kernel may assume of one array. There are few, so that a kernel has only a handful of variants.
struct ArrayFacts {
    bool aligned = false;      ///< Its first element is aligned to full_alignment.
    bool aligned_rows = false; ///< Each stride but the last is a multiple of full_alignment bytes, and not negative.
    bool unit_stride = false;  ///< The last stride is 1.
    bool small = false;        ///< As in jit::Buffer; and no extent or stride passes small_limit.
    bool aliased = false;      ///< As in jit::Buffer.
    ShortAxes short_strides{}; ///< Of the axes before the last, as in an array of points or of pixels.

    friend bool operator==(const ArrayFacts&, const ArrayFacts&) = default;
};

/// What a kernel may assume of a launch.
struct LaunchFacts {
    std::array<int, 3> block{1, 1, 1};
    bool small_extent = false;
    bool fills_device = false;
    bool lacks_memory = false;  ///< An array is default-made or moved from.
    ShortAxes short_axes{};     ///< The last extents of the launch, if one item of the kernel is to take them whole.
    jit::Failures failures = 0; ///< Of the conditions that the kernel for the other facts has.
    std::vector<ArrayFacts> arrays;

    friend bool operator==(const LaunchFacts&, const LaunchFacts&) = default;
};

struct BuildOptions {
    std::string name;
    Math math = Math::standard;
    bool check_bounds = true;
    bool fuses_floats = true; ///< Whether a sum may fuse with a product of floats, as with one of doubles.
    bool keeps_rules = false; ///< It is to be differentiated, so it needs its `stand_in`s and `with_slope`s.
};

/// A kernel before jit::lower. A global buffer's source is 1 + its array's index; the tables follow the arrays.
struct Built {
    jit::Kernel kernel;
    jit::Source source;
    std::vector<jit::Binding> bindings; ///< By Parameter::source.
};

/// The first of Built::bindings, which every launch supplies: its extent and its serial.
std::vector<jit::Binding> launch_bindings();

/// Turns a tape into SSA. `promoted` says which host numbers are parameters, and which tables are global buffers.
Built build(const Tape& tape, const std::vector<bool>& promoted, const LaunchFacts& facts, const BuildOptions& options);

} // namespace lambent::dsl
