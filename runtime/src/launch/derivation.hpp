#pragma once

// The gradient of a launch, as more traces. They are launched as any are, and so are cached, tuned and checked too.

#include "jit/src/executable.hpp"
#include "jit/src/passes/derivatives/derivatives.hpp"
#include "runtime/src/queue/journal.hpp"

#include <atomic>

namespace lambent::detail {

struct DerivedTrace : KeptTrace {
    struct Array {
        jit::Part part = jit::Part::before;
        std::uint32_t original = 0; ///< Which of the launch's arrays it is that part of.
        bool writes = false;
        jit::Type type = jit::Type::none; ///< Of its first access.
    };

    std::vector<Array> arrays;
    /// For each host number, its Parameter::source; or no_value for one that stays as the tape has it.
    std::vector<std::uint32_t> numbers;
};

/// As jit::Pullback.
struct Derivation {
    std::vector<jit::Binding> bindings;
    std::vector<bool> reads, writes; ///< What the launch itself does to each array.
    std::vector<jit::Fields> varied;
    bool is_repeatable = true;

    std::optional<KeptTrace> silent{}; ///< The launch without its prints, if it has any.
    std::optional<DerivedTrace> logging{}, gathering{}, survey{}, reverse{};
    std::array<std::int64_t, max_rank> gathering_size{};
    std::optional<Domain> reverse_domain{}; ///< If it is not the launch's.
    std::int64_t columns = 1;
    std::set<std::uint32_t> covered{};
    int log_word = 0;
    std::optional<int> known_log_depth{};
    std::shared_ptr<std::atomic<int>> deepest_log{}; ///< That any such launch has needed so far.
};

/// For tests: this thread's launches are taken for such a crowd, whatever their size and device.
inline constinit thread_local std::optional<jit::Givens::Crowd> forced_crowd;

/// The derivation that serves a launch. `arrays` says what varies. It is made at the first launch with these sizes,
/// and again if an integer that it relied on changes.
std::shared_ptr<const Derivation> derivation_for(const KeptTrace& trace, const TracedLaunch& launch,
                                                 std::vector<jit::Givens::Array> arrays);

/// What a derivation may rely on.
struct Specifics {
    const TracedLaunch& launch;
    const std::vector<jit::Givens::Array>& arrays;
    const std::vector<bool>& is_parameter; ///< For each host number.
    const std::vector<bool>& is_steady;    ///< Likewise: analyses may use its value.
    jit::Givens::Crowd crowd;
    bool is_for_any_size = false; ///< As in jit::Givens.
};

/// For a new Derivation::deepest_log.
inline std::shared_ptr<std::atomic<int>> first_log_depth(std::optional<int> known) {
    return std::make_shared<std::atomic<int>>(known.value_or(8));
}

// The folder `compiler` defines the rest, or without it `compiler_absent`.

Derivation derive(const KeptTrace& trace, const Specifics& specifics);

/// Keeps what an export needs in order to derive it again.
void note_derivation(const KeptTrace& trace, const Specifics& specifics);

} // namespace lambent::detail
