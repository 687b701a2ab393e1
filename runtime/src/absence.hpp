#pragma once

#include <string>
#include <string_view>

namespace lambent::detail {

/// Why a back end has no device here, and how to get one. Empty if it has any.
std::string absence_of(std::string_view backend);

} // namespace lambent::detail
