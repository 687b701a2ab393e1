#pragma once

// The journal of a GradientTape. It makes a step of each call, and refuses what has no derivative.

#include "algorithms/src/gradient/following.hpp"
#include "algorithms/src/gradient/ledger.hpp"
#include "runtime/src/queue/journal.hpp"

namespace lambent::algorithms::gradients {

class Follower final : public Journal {
public:
    explicit Follower(Ledger& book);
    ~Follower() override;
    Follower(const Follower&) = delete;
    Follower& operator=(const Follower&) = delete;

    /// This thread's journal, if it is one.
    static Follower* current() { return dynamic_cast<Follower*>(current_journal); }

    void allocated(const Strided& array) override { ledger.meet(array.allocation, true); }
    void launch(const TracedLaunch& launch, Body work) override;
    void copy(const Strided& to, const Strided& from, HostCall call, Body work) override;
    void fill(const Strided& to, std::string element, HostCall call, Body work) override;
    void exchange(const Strided& array, HostUse use, HostCall call, std::function<void()> work) override;
    void repeat(const CallList& calls, Body work) override;

    /// Adds to the gradient by each operand that has one, from that by the result and the operands' values.
    using Rule =
        std::function<void(std::span<const Strided> values, std::span<const Strided> adjoints, const Strided& seed)>;
    /// Gives the new array that passive steps have just written a gradient by this rule.
    void add_rule(const Typed& result, std::vector<Strided> operands, bool needs_values, Rule rule);

    /// Refuses what other threads have done to the tape's arrays.
    void check_strangers();

    Ledger& ledger;
    Attention attention = Attention::follows;
    bool is_repeating = false;

private:
    /// Before a step that may take numbers from the host.
    void check_host_reads(const std::string& step) const;
    void overwrite(const Strided& to, Step step, HostCall call, const std::function<void()>& work);

    TraceShelf traces_;
    std::optional<HostCall> host_read_; ///< The first, of an array that varies.
};

} // namespace lambent::algorithms::gradients
