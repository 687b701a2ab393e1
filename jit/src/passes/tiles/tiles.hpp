#pragma once

// Tiles in the IR.
//
// A tile is an ordinary value that stands for each of its elements, so arithmetic, phis and the passes that simplify
// them need know nothing of it. It is one because it comes from a tile operation, and its extents follow from those of
// its operands, as in broadcasting. Any other value is a tile of one element. A region whose way depends on a tile runs
// once for each element. The whole block does everything else that involves a tile together.

#include "jit/src/schedule.hpp"
#include "jit/src/source.hpp"
#include "jit/src/tile_forms.hpp"

#include <lambent/error.hpp>

namespace lambent::jit {

/// Makes sure that the whole block reaches each tile operation with the same numbers. Where that cannot be proved, the
/// threads compare notes, and the block reports a breach and ends. Adds the barriers that order the accesses of tiles
/// with all others. Throws TraceError for what no element can do, and LaunchError for a tile that no device takes.
void settle_tiles(Kernel& kernel, Source& source);

/// Throws TraceError if a tile operation lies between these instructions, which are to be differentiated.
void refuse_tile_derivative(const Kernel& kernel, const Source& source, Value begin, Value end);

/// Replaces tiles with plain threads, which hold the elements in registers and pass them on through shared memory.
/// All shared memory together may take `shared_bytes`.
void spread_tiles(Kernel& kernel, std::int64_t shared_bytes);

/// A kernel's tiles do not fit a target. The runtime, which knows the device and the lines, completes the message.
class TilesTooLarge : public LaunchError {
public:
    /// `resource` follows "bytes of".
    TilesTooLarge(std::uint32_t site, std::int64_t needed, std::int64_t limit, const char* resource);

    LaunchError with_line(const Source& source, const std::string& device) const;

private:
    std::uint32_t site_;
    std::int64_t needed_, limit_;
    const char* resource_;
};

} // namespace lambent::jit
