#pragma once

#include "jit/src/executable.hpp"

#include <optional>

namespace lambent::backends::cuda {

/// What one `machine` operation of a kernel does.
struct Machine {
    std::string text{}; ///< PTX, in which `$n` is a result, or after the results an operand.
    std::vector<jit::Type> results{};
    std::size_t updated = 0; ///< So many of the first operands share their registers with the first results.
    bool is_pure = false;
    std::optional<std::uint32_t> address_of{}; ///< In place of the text: it gives the address of this buffer.
};

/// What a kernel needs besides its IR.
struct Machinery {
    std::vector<Machine> machines;
    std::vector<jit::Argument> maps; ///< The first arguments, tensor_map_words for each tensor map.
    int resident = 0;                ///< As in Schedule, or 0 to leave it open.
    bool needs_sm_90a = false;
};

} // namespace lambent::backends::cuda
