#pragma once

// Expands tiles to threads that hold their elements in registers. A target with tensor cores overrides some steps.

#include "jit/src/passes/tiles/elements.hpp"
#include "jit/src/passes/tiles/layout.hpp"

namespace lambent::jit::tiles {

/// How much work and how many registers a choice of Schedule::warps_across makes for a thread.
std::int64_t cost_of_layout(const Shapes& shapes, int warps_across);

/// The choices, best first.
std::vector<int> layouts_for(const Shapes& shapes);

class Spread : public Expansion {
public:
    Spread(Kernel& kernel, int warps_across, std::int64_t shared_bytes);

    void run();

protected:
    /// Shared memory that is taken while it lives is free again afterwards. So whatever takes some starts with a
    /// barrier.
    class Room {
    public:
        explicit Room(Spread& owner) : top_(&owner.top_), before_(owner.top_) {}
        ~Room() { *top_ = before_; }
        Room(const Room&) = delete;
        Room& operator=(const Room&) = delete;

    private:
        int* top_;
        int before_;
    };

    /// Gives the first byte. Throws TilesTooLarge.
    int take(std::int64_t bytes, int alignment);
    Staged place(Staged staged);
    std::int64_t room_left() const;

    Value read(const Staged& staged, Term byte, int alignment = 0);
    void write(const Staged& staged, Term byte, Value value, int alignment = 0);

    /// This thread's elements of a tile, by row slot and column slot. It may emit barriers.
    const Values& registers(Value tile);
    /// One of them, of a tile or number that is broadcast. `registers` has been called for it.
    Value at_slot(Value tile, int row, int column);
    /// All of them, for other extents that it is broadcast to.
    Values broadcast(Value tile, TileExtents extents);
    void hold(Value tile, Values values);

    /// Emits a loop in which each thread takes its turn of the positions, with neighbours along `fastest`. In a round
    /// it calls `compute` for a few of them, and then `deliver` for each.
    void for_each_position(TileExtents extents, int fastest, const std::function<Value(const Position&)>& compute,
                           const std::function<void(const Position&, Value)>& deliver);

    /// Writes a tile that is broadcast to `extents` to shared memory, from the element `from` on, and zeros past its
    /// end. The caller puts a barrier on each side, and calls `prepare` before the first.
    void stage(Value tile, TileExtents extents, const Staged& target, TileExtents from = {});
    void prepare(Value tile);

    /// A factor of a product, without the transpositions that lead to it.
    struct Factor {
        Value tile = no_value;
        TileExtents extents{};
        int inner = 0; ///< Its axis that the product sums over.
    };
    Factor factor_of(Value product, int side) const;

    virtual void begin() {}
    /// Emits an instruction that has nothing to do with tiles.
    virtual void pass_on(Value value) { keep(value); }
    virtual void multiply(Value product);
    virtual void store(Value store);
    virtual Value fold_pair(Fold fold, Value a, Value b) { return combine(fold, a, b); }
    virtual bool has_shuffles() const { return false; }

    /// Comes before the feeds of a `begin_loop`, `begin_else`, `end` or `leave`. Those of tiles are in `extra_feeds`,
    /// for it to change or add to.
    virtual void before_edge(Value /*edge*/) {}
    /// Comes after the phis of a `begin_loop` or an `end`. It may start with its own.
    virtual void after_merge(Value /*point*/) {}
    std::vector<std::pair<std::uint32_t, Value>> extra_feeds;

    Layout layout;
    Term thread;
    std::uint32_t arena; ///< The buffer of all shared memory that tiles take.
    int top_ = 0;

private:
    Value held_element(Value tile, const Position& at) override;

    Value visit(Value value);
    Value visit_edge(Value first);
    Position position(TileExtents extents, int row, int column);
    Term is_within(TileExtents extents, int row, int column);
    void compute_stretch(const Stretch& stretch);
    Values transpose(Value tile);
    void reduce(Value tile);
    Values reduce_by_shuffles(const TileForm& form, Type type, const std::function<Value(int, int)>& operand);
    Values reduce_in_memory(const TileForm& form, Type type, const std::function<Value(int, int)>& operand);
    Value fold_slot(const TileForm& form, Value total, int slot, Value next);

    std::int64_t shared_limit_;
    std::uint32_t site_now_ = 0;
    std::vector<Values> held_;
    std::vector<Values> arms_{1};                  ///< For each open arm, the tiles that it holds.
    std::map<std::uint64_t, std::uint32_t> slots_; ///< For a tile's slot, the first of those that replace it.
};

} // namespace lambent::jit::tiles
