#pragma once

#include "dsl/src/tape.hpp"
#include "jit/src/builder.hpp"
#include "jit/src/regions.hpp"

#include <unordered_map>

namespace lambent::dsl {

/// The value of each variable of a tape as it is built, and the regions whose feeds and phis carry those values.
class Variables {
public:
    Variables(const Tape& tape, jit::Builder& builder);

    jit::Value& operator[](StepId variable) { return values_[variable]; }

    /// Builds the step that begins a region. Only an `if` has a condition.
    void begin(StepId step, jit::Value condition = jit::no_value);
    void begin_else();
    void end();
    void leave(StepId region);
    void exit();

    /// Ends the innermost region if it is a block that nothing leaves, and so was never built.
    bool end_unbuilt_block();

private:
    struct Region {
        StepId step = 0;
        jit::Value begin = jit::no_value;
        std::span<const StepId> variables{}; ///< Declared outside it, and assigned inside.
        std::vector<jit::Value> before{};
        std::uint32_t end_slots = 0;  ///< The first of the slots that merge after its end.
        std::uint32_t head_slots = 0; ///< A loop: the first of those that merge at its head.
        bool has_else = false;
        bool is_ever_left = false;
    };

    void note_assignment(StepId place, StepId at, std::span<const StepId> open, std::vector<StepId>& last_assigned);
    std::uint32_t new_slots(const Region& region);
    void feed(const Region& region, std::uint32_t first_slot);
    void merge(const Region& region, std::uint32_t first_slot);
    void restore(const Region& region);
    void end_arm(Region& region);

    const Tape* tape_;
    jit::Builder* builder_;
    std::vector<jit::Value> values_;
    std::unordered_map<StepId, std::vector<StepId>> assigned_in_;
    std::vector<Region> open_;
    bool reachable_ = true;
};

} // namespace lambent::dsl
