#pragma once

#include "backends/src/check/driver/allocations.hpp"
#include "backends/src/check/driver/findings.hpp"
#include "backends/src/check/driver/script.hpp"

namespace lambent::backends::check {

/// The buffers of one launch. Every access goes through here, and is checked.
class Memory {
public:
    /// `frames` is how many threads have local memory at once.
    Memory(const Script& script, const Launch& launch, Allocations& allocations, Ordering& ordering, int frames);

    void begin_block();
    void switch_to(int frame) { frame_ = frame; }

    /// Does a load, store or atomic operation for the running thread. Throws KernelError.
    void access(const Step& step, std::uint64_t* registers);

    void forget(std::uint32_t buffer);

    /// Grows whenever memory may have changed.
    std::uint64_t changes() const { return changes_; }

    /// A read of unwritten memory is held back for a while. If the write comes after all, from another thread, then
    /// the race is the better explanation.
    bool has_held_finding() const { return held_.has_value(); }
    void throw_held_finding() const;

private:
    /// Where a buffer lies.
    struct Binding {
        std::byte* origin = nullptr;      ///< Its byte 0, for frame 0.
        std::int64_t frame_bytes = 0;     ///< From one frame's local memory to the next; otherwise 0.
        Allocation* allocation = nullptr; ///< Null for memory that came from elsewhere.
        AccessHistory* history = nullptr; ///< Null if it cannot race.
    };

    /// The memory of a buffer that is not global.
    struct Owned {
        explicit Owned(std::int64_t bytes);

        std::unique_ptr<std::byte[]> storage;
        Allocation allocation;
    };

    using Origin = std::pair<const Allocation*, std::int64_t>;

    std::byte* locate(const jit::Instruction& instruction, std::int64_t byte, int size, AccessKind kind) const;

    /// A thread that has failed leaves its work undone. A finding about that would hide the failure itself.
    void excuse_unwritten();

    const Script* script_;
    Ordering* ordering_;
    Findings findings_;
    AccessHistory global_history_, shared_history_;
    std::vector<Binding> bindings_;
    std::vector<std::unique_ptr<Owned>> owned_;
    std::vector<Allocation*> shared_;
    /// Only in a kernel that copies raw bytes: for each load, where it last read.
    std::vector<Origin> origins_;
    std::optional<KernelError> held_;
    bool has_failed_ = false;
    std::uint64_t changes_ = 0;
    int frame_ = 0;
};

} // namespace lambent::backends::check
