#include "backends/src/cuda/assembly.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

namespace lambent::backends::cuda {
namespace {

using jit::Executable;

/// The PTX with other directives in place of those that tell of its blocks.
std::string without_block_size(std::string ptx, std::string directives = {}) {
    for (const char* directive : {"\n.reqntid ", "\n.maxntid ", "\n.minnctapersm "}) {
        if (const std::size_t at = ptx.find(directive); at != std::string::npos)
            ptx.replace(at, ptx.find('\n', at + 1) - at, std::exchange(directives, {}));
    }
    return ptx;
}

/// Assembles it again with the next fewer registers at which a multiprocessor holds clearly more threads.
Executable assemble_a_step_leaner(const Assembler& assembler, Executable executable) {
    constexpr std::array steps{128, 64, 48, 40, 32};
    Executable ample = assembler(executable);
    const auto* const step = std::ranges::upper_bound(steps, ample.figure("registers"), std::greater());
    if (step == steps.end()) return ample;
    executable.code = without_block_size(executable.code, "\n.maxnreg " + std::to_string(*step));
    return assembler(std::move(executable));
}

} // namespace

// Told the size of a block, an assembler takes all the registers that one block can have. Untold, it saves them, but
// may still take more than a large block has.
Executable assemble_with(const Assembler& assembler, Executable executable) {
    if (executable.figure("saves_registers") == 0) return assembler(std::move(executable));
    if (executable.figure("saves_registers") == 2) return assemble_a_step_leaner(assembler, std::move(executable));
    Executable lean = executable;
    lean.code = without_block_size(lean.code);
    lean = assembler(std::move(lean));
    const auto [x, y, z] = executable.geometry.block;
    return lean.figure("most_threads") >= std::int64_t{x} * y * z ? std::move(lean) : assembler(std::move(executable));
}

void note_spills(std::string_view log, Executable& executable) {
    constexpr std::string_view label = " bytes spill stores";
    for (std::size_t end = log.find(label); end != std::string_view::npos; end = log.find(label, end + 1)) {
        std::int64_t bytes = 0;
        std::from_chars(log.data() + log.rfind(' ', end - 1) + 1, log.data() + end, bytes);
        executable.figures["spill_bytes"] += bytes;
    }
}

} // namespace lambent::backends::cuda
