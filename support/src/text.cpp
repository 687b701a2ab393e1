#include "support/src/text.hpp"

#include <fmt/format.h>

namespace lambent::support {

std::string printable(std::string_view text) {
    const std::string quoted = fmt::format("{:?}", text);
    return quoted.substr(1, quoted.size() - 2);
}

} // namespace lambent::support
