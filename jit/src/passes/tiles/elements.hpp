#pragma once

// What every expansion of tiles shares: how one element is worked out.

#include "jit/src/passes/tiles/emit.hpp"
#include "jit/src/passes/tiles/shapes.hpp"

#include <map>

namespace lambent::jit::tiles {

/// A tile is *lazy* if its elements are computed wherever they are needed. Any other is *held*, as the expansion sees
/// fit.
class Expansion : public Emitter {
public:
    Expansion(const Expansion&) = delete;
    Expansion& operator=(const Expansion&) = delete;
    virtual ~Expansion() = default;

    const Kernel original;
    const Shapes shapes;

    bool is_lazy(Value tile) const { return costs_[tile] != 0; }
    /// Whether nothing writes to the memory of an access while the kernel runs.
    bool is_unchanging(const Instruction& access) const;

    /// Of a tile or a number. A place past a tile's extents is safe, but for within `by_edges`.
    Value element(Value tile, const Position& at);

    Value load_element(Value load, const Position& at);
    void store_element(Value store, const Position& at, Value value);

    /// Emits `work` once for where every tile that these load or store lies within its view, and once for elsewhere.
    void by_edges(std::initializer_list<Value> roots, const std::function<void()>& work);

    /// The origin, extent and stride of an access along an axis, as values of the original.
    std::array<Value, 3> axis_of(Value access, int axis) const;

protected:
    Expansion(Kernel& kernel, const Kernel& unexpanded);

    /// Decides which tiles are lazy. `may_be_lazy` is asked about those that can be, after their operands.
    void find_lazy(const std::function<bool(Value)>& may_be_lazy);

    /// Emits a stretch for one element, given those of its inputs. Gives its outputs.
    Values replay(const Stretch& stretch, const Values& inputs);

    /// Calls `visit` with each held tile or load that a tile's elements come from, and with whether it is transposed.
    void for_each_source(Value tile, const std::function<void(Value, bool)>& visit, bool is_flipped = false) const;

    virtual Value held_element(Value tile, const Position& at) = 0;

private:
    Term is_inside(Value access, const Position& at);
    Value index_of(Value access, const Position& at);
    Value element(Value tile, const Position& at, std::map<std::pair<Value, Value>, Value>& known);

    const std::vector<bool> written_;
    std::vector<int> costs_; ///< Of a lazy tile: the operations for one element.
    bool trusts_edges_ = false;
};

} // namespace lambent::jit::tiles
