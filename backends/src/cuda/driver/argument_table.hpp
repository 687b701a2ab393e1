#pragma once

#include "backends/src/cuda/driver/context.hpp"

#include <deque>

namespace lambent::backends::cuda {

/// Device memory for the arguments of a stream's launches, where they are too many to pass directly.
class ArgumentTable {
public:
    ArgumentTable(Context& context, StreamHandle stream, std::size_t most_words);

    /// Fills the table in the stream's order, and gives its address. The caller may change `words` at once.
    Address upload(std::span<const std::uint64_t> words);

private:
    /// How many uploads may be queued before the host waits for the oldest.
    static constexpr std::size_t slot_count = 32;

    Context* context_;
    StreamHandle stream_;
    std::size_t most_words_;
    Owned<Address, &Api::release> table_;
    /// An upload reads its source only when the stream gets there, so each has a slot of this pinned memory.
    Owned<void*, &Api::release_host> slots_;
    std::deque<Owned<EventHandle, &Api::destroy_event>> slot_was_read_;
    std::size_t next_slot_ = 0;
};

} // namespace lambent::backends::cuda
