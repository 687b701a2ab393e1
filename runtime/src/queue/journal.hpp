#pragma once

// Each call by which a thread changes or reads an array can be told to a journal, as the user made it. A GradientTape
// keeps one, and so does a Graph, in case it is ever replayed on a tape.

#include "dsl/src/tape.hpp"

#include <lambent/detail/arrays.hpp>
#include <lambent/launch.hpp>

#include <functional>
#include <map>

namespace lambent::detail {

/// A launch that has been checked, and is not empty.
struct TracedLaunch {
    QueueState& queue;
    const Domain& domain;
    const dsl::Tape& tape;
    const dsl::Hash& shape;
    const LaunchOptions& options;
    std::span<const Strided* const> arrays;
    std::span<const std::uint64_t> numbers;
    Body inspect; ///< Looks for the mistakes that one trace cannot show, as the first compile does.
};

/// A trace that outlives its body.
struct KeptTrace {
    /// With a value for each of its host numbers. launch.cpp defines it.
    void launch(QueueState* queue, const Domain& domain, std::span<const Strided> arrays,
                std::span<const std::uint64_t> numbers) const;
    LaunchOptions options() const { return {name, math, bounds_check}; }

    dsl::Tape tape;
    dsl::Hash shape{};
    std::string name;
    Math math = Math::standard;
    bool bounds_check = true;
    dsl::Hash identity{}; ///< Of its shape and its tables.
};

/// Keeps each trace once.
class TraceShelf {
public:
    std::shared_ptr<const KeptTrace> keep(const TracedLaunch& launch);

private:
    std::map<dsl::Hash, std::shared_ptr<const KeptTrace>> traces_;
};

enum class HostUse : std::uint8_t {
    reads,
    writes, ///< All of it.
    edits,  ///< It is about to read or write any part, and `writes` will follow.
};

class CallList;

/// Each of these does the call by running `work`, whose own steps no journal sees.
class Journal {
public:
    virtual ~Journal() = default;
    virtual void allocated(const Strided& /*array*/) {}
    virtual void launch(const TracedLaunch& launch, Body work) = 0;
    virtual void copy(const Strided& to, const Strided& from, HostCall call, Body work) = 0;
    virtual void fill(const Strided& to, std::string element, HostCall call, Body work) = 0;
    /// While a Graph is being recorded, `work` owns all that it uses.
    virtual void exchange(const Strided& array, HostUse use, HostCall call, std::function<void()> work) = 0;
    /// A Graph's replay.
    virtual void repeat(const CallList& calls, Body work) = 0;
};

/// Usually null.
inline constinit thread_local Journal* current_journal = nullptr;

/// Sets `current_journal` while it lives.
class JournalScope {
public:
    explicit JournalScope(Journal* journal) : outer(std::exchange(current_journal, journal)) {}
    ~JournalScope() { current_journal = outer; }
    JournalScope(const JournalScope&) = delete;
    JournalScope& operator=(const JournalScope&) = delete;

    Journal* const outer;
};

/// Runs `work`; or if there is a journal, `tell(journal, work)`.
template <class Work, class Tell>
void through_journal(const Work& work, const Tell& tell) {
    if (current_journal == nullptr) [[likely]]
        return work();
    const JournalScope unseen(nullptr);
    tell(*unseen.outer, Body(work));
}

template <class Work>
void exchange_with_host(const Strided& array, HostUse use, HostCall call, const Work& work) {
    through_journal(work, [&](Journal& journal, Body /*same*/) { journal.exchange(array, use, call, work); });
}

/// A Graph's journal: the calls of its body, ready to be made again.
class CallList final : public Journal {
public:
    void launch(const TracedLaunch& launch, Body work) override;
    void copy(const Strided& to, const Strided& from, HostCall call, Body work) override;
    void fill(const Strided& to, std::string element, HostCall call, Body work) override;
    void exchange(const Strided& array, HostUse use, HostCall call, std::function<void()> work) override;
    void repeat(const CallList& others, Body work) override;

    std::vector<std::function<void()>> calls;

private:
    TraceShelf traces_;
};

} // namespace lambent::detail
