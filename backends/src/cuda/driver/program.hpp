#pragma once

#include "backends/src/cuda/driver/argument_table.hpp"
#include "backends/src/cuda/layout.hpp"

namespace lambent::backends::cuda {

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
    using Triple = std::array<std::int64_t, 3>;

    void fill(std::uint64_t* words, const Launch& launch, const Cover& threads, const Triple& first) const;
    void start(const Triple& blocks, const Triple& block, StreamHandle stream, std::uint64_t* words,
               ArgumentTable* table) const;

    Context* context_;
    Owned<ModuleHandle, &Api::unload_module> module_;
    FunctionHandle function_ = nullptr;
    jit::Geometry geometry_;
    std::vector<jit::Argument> arguments_;
    unsigned dynamic_shared_bytes_ = 0;
};

} // namespace lambent::backends::cuda
