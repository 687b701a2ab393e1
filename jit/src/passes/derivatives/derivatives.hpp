#pragma once

// Differentiation, as passes over code whose subscripts have not been lowered. docs/architecture.md has the method.

#include "jit/src/fields.hpp"
#include "jit/src/source.hpp"

#include <optional>

namespace lambent::jit {

/// Replaces `vary`, `slope` and `slope_by` with the code that works the derivatives out. Throws TraceError for what
/// has none.
void expand_derivatives(Kernel& kernel, const Source& source);

/// Replaces `stand_in`, `with_slope` and `weigh` with their values, once nothing is left to differentiate.
void lower_rules(Kernel& kernel);

/// What the host knows of a launch that is to be differentiated.
struct Givens {
    struct Array {
        Fields varied{};           ///< What depends on the inputs, counted from its first element.
        std::uint32_t group = 0;   ///< The first array that shares bytes with it, directly or through others.
        std::int64_t distance = 0; ///< From the first element of that one to its own, in bytes.
        bool is_tangled = false;   ///< It shares bytes with another array, or its own elements do.
        bool is_dense = false;     ///< Its elements follow each other with no gaps.
        std::int64_t bytes = 0;    ///< Of its elements.
    };

    /// What pays on the device, for a launch of this size, where many items add to one array.
    struct Crowd {
        int members = 1;               ///< The items that one may stand for.
        bool has_warps = false;        ///< Shuffles are cheap.
        std::int64_t columns = 1;      ///< A power of two.
        std::int64_t most_bytes = 0;   ///< Of an array that is given columns.
        bool has_slow_atomics = false; ///< They cost more than a launch that shows them needless.
        bool is_eager = false;         ///< For tests: items are joined wherever they can be.
    };

    std::vector<Array> arrays;
    std::array<std::int64_t, max_rank> size{};        ///< The extent, or the blocks.
    std::vector<std::optional<std::int64_t>> numbers; ///< By Parameter::source. Only analyses use them.
    Crowd crowd{};
    bool is_for_any_size = false; ///< Then `size` is only a bound, and no number is known.

    static Givens for_any_size(std::vector<Array> arrays) {
        for (Array& array : arrays) array.is_dense = false, array.bytes = 0;
        Givens givens{.arrays = std::move(arrays), .numbers = {}, .is_for_any_size = true};
        givens.size.fill(std::int64_t{1} << 40);
        return givens;
    }
};

/// What a global buffer of a derived kernel is to the array that its source names.
enum class Part : std::uint8_t {
    before,   ///< Its values as the launch began.
    after,    ///< As the launch ended.
    adjoint,  ///< The gradient by it, in the same layout.
    log,      ///< No array's: what each thread read that cannot be read again, as (depth, threads).
    depth,    ///< No array's: one i32, which is raised to the depth that the log would have needed.
    columns,  ///< Zeros, as (its reals, Crowd::columns). The sum of each row is then to be added to the adjoint.
    disorder, ///< No array's: one i32, which is raised from 0 if the segments of two items may overlap.
};

inline constexpr int part_shift = 24;
constexpr std::uint32_t source_for(Part part, std::uint32_t source) {
    return (static_cast<std::uint32_t>(part) << part_shift) | source;
}
constexpr Part part_of(std::uint32_t source) { return static_cast<Part>(source >> part_shift); }
constexpr std::uint32_t array_of(std::uint32_t source) { return (source & ((1U << part_shift) - 1)) - 1; }

/// A kernel with a log runs only the items, or blocks, from `first` on and `count` of them. These are the sources of
/// those parameters, and of the log's depth.
inline constexpr std::uint32_t log_first = no_value - 3, log_count = no_value - 2, log_depth = no_value - 1;

/// The kernels that take the gradient by what a launch wrote back to what it read.
struct Pullback {
    std::vector<Fields> varied; ///< For each array: what the launch writes there that depends on the inputs.
    bool is_repeatable = true;  ///< No result depends on the order in which threads run.

    /// The launch itself, which also fills the log. Unless it is repeatable, it must run in the launch's place.
    std::optional<Kernel> logging{};
    int log_word = 0;                     ///< The bytes of an entry.
    std::optional<int> known_log_depth{}; ///< If the bounds of the loops tell it.

    /// The first to run. It has an item for each element that a stencil read.
    std::optional<Kernel> gathering{};
    std::array<std::int64_t, max_rank> gathering_size{};
    /// It runs over the launch's extent just before the reverse kernel, and finds Part::disorder.
    std::optional<Kernel> survey{};
    std::optional<Kernel> reverse{};
    /// Its extent, or its blocks, if those are not the launch's.
    std::optional<std::array<std::int64_t, max_rank>> reverse_size{};

    /// The arrays whose adjoints those write whole. Such a one may be undefined beforehand, in place of zero, if the
    /// parameter with the source of its buffer is 1.
    std::set<std::uint32_t> covered{};
};

/// Throws TraceError for what has no derivative.
Pullback pull_back(Kernel kernel, const Source& source, const Givens& givens);

} // namespace lambent::jit
