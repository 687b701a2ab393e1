#include "backends/src/cuda/negations.hpp"

#include <fmt/format.h>

namespace lambent::backends::cuda {

std::string avoid_negations(std::string_view ptx) {
    // As in "\tneg.s32 \t%r2, %r1;".
    constexpr std::string_view negation = "\tneg.s";
    std::string result;
    for (std::size_t at = 0; (at = ptx.find(negation)) != std::string_view::npos;) {
        result += ptx.substr(0, at);
        ptx.remove_prefix(at + negation.size());
        const std::string_view rest = ptx.substr(0, ptx.find(';'));
        const std::string_view width_and_target = rest.substr(0, rest.find(','));
        const std::string_view target = width_and_target.substr(width_and_target.find('%'));
        result += fmt::format("\tnot.b{};\n\tadd.s{}, {}, 1", rest, width_and_target, target);
        ptx.remove_prefix(rest.size());
    }
    return result.append(ptx);
}

} // namespace lambent::backends::cuda
