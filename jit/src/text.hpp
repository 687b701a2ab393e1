#pragma once

// The IR as text: a header, the parameters, the buffers, and one instruction on each line.
//
//   kernel "scale" math=standard rank=1 small_extent
//   parameter 0 f32 source=3
//   buffer 0 global source=0 alignment=16 small
//   %0 = item_index i64 axis=0
//   %1 = load f32 %0 buffer=0 scale=4 alignment=4 site=1
//   %2 = parameter f32 index=0
//   %3 = multiply f32 %1 %2
//   store %0 %3 buffer=0 scale=4 alignment=4
//
// A Grid has `block=16,16,1` in place of a rank. A field that has its default value is left out. `print` names a value
// by its position; `parse` takes any name, and skips blank lines and those that start with `#`.

#include "jit/src/ir.hpp"

namespace lambent::jit {

/// The kernel as text. The text is complete and canonical.
std::string print(const Kernel& kernel);

/// One instruction as `print` shows it, without its site. The kernel need not be well formed.
std::string print(const Kernel& kernel, Value value);

/// A number of that type as `print` shows it.
std::string print(Type type, std::uint64_t bits);

/// The kernel that `print` gave this text for. Throws Error, with the line, on anything that it cannot read. Whether
/// the kernel is well formed is for `verify` to say.
Kernel parse(std::string_view text);

inline constexpr std::array<std::string_view, 3> math_names{"standard", "strict", "fast"};
inline constexpr std::array<std::string_view, 4> space_names{"global", "shared", "local", "constant"};

/// What the text calls the immediate of an operation other than `constant`.
constexpr std::string_view immediate_name(Op op) {
    switch (op) {
    case Op::result:
    case Op::parameter: return "index";
    case Op::item_index:
    case Op::thread_index:
    case Op::block_index:
    case Op::grid_size: return "axis";
    case Op::feed:
    case Op::phi: return "slot";
    case Op::checked_index:
    case Op::checked_place:
    case Op::report: return "message";
    default: return "immediate";
    }
}

} // namespace lambent::jit
