#pragma once

#include "algorithms/src/formula.hpp"
#include "algorithms/src/tuning.hpp"

namespace lambent::algorithms {

/// `tile` with fewer elements to a thread, so that elements of this size take no more registers than floats would.
Tile scaled(Tile tile, std::size_t element_bytes);

/// `tile`, or a quarter of it if `size` elements fill only a few.
Tile fitted(Tile tile, int64_t size, const Tuning& tuning);

/// Which elements of a stretch each thread takes.
enum class Sharing : std::uint8_t {
    side_by_side, ///< As a Tile says.
    in_order,     ///< The threads' elements follow each other. It needs a single round and a single group.
    in_streams,   ///< Each group works through its own part of the stretch.
};

/// The consecutive elements of a formula that one block reads.
class Stretch {
public:
    /// The `number`th of those that cut `length` elements into `rounds` rounds each. `leading` fixes the first axes.
    Stretch(const Formula& formula, Indices leading, const Tile& tile, const Index& number, int64_t rounds);

    /// From now on each element comes with those of the same place in another row.
    void add_row(Indices leading) { rows_.push_back(std::move(leading)); }

    const Var<int>& count() const { return count_; }

    /// Gives each thread its elements: those of each whole round together, and then the rest one by one.
    void read(Sharing sharing, const std::function<void(const std::vector<Value>&)>& visit) const;

private:
    using Loaded = std::vector<std::vector<Value>>; ///< What the inputs hold, for each row.

    Loaded load(const Index& position) const;
    Value compute(const Loaded& loaded) const;

    Reader reader_;
    std::vector<Indices> rows_; ///< The leading indices of each.
    Tile tile_;
    Index begin_;
    Var<int> count_;
};

} // namespace lambent::algorithms
