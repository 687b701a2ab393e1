#pragma once

#include "backends/src/cuda/cuda.hpp"
#include "backends/src/cuda/driver/context.hpp"
#include "backends/src/gpu/threads.hpp"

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

/// Turns PTX into a cubin for the context's device, and adds the figures that only then are known.
Executable assemble(Context& context, Executable executable);

/// A loaded module, and how to launch its kernel.
class CudaProgram final : public Program {
public:
    /// The executable may hold PTX or a cubin.
    CudaProgram(Context& context, const Executable& executable);

    /// The 64-bit words of its arguments.
    std::size_t word_count() const { return arguments_.size(); }

    int attribute(FunctionAttribute which) const;

    /// `words` is room for word_count() words, and so is `table` if they pass most_direct_words.
    void launch(const Launch& launch, StreamHandle stream, std::uint64_t* words, ArgumentTable* table) const;

private:
    void start(const gpu::Triple& blocks, const gpu::Triple& block, StreamHandle stream, std::uint64_t* words,
               ArgumentTable* table) const;

    Context* context_;
    Owned<ModuleHandle, &Api::unload_module> module_;
    FunctionHandle function_ = nullptr;
    jit::Geometry geometry_;
    std::vector<jit::Argument> arguments_;
    unsigned dynamic_shared_bytes_ = 0;
    std::size_t map_words_ = 0;
};

} // namespace lambent::backends::cuda
