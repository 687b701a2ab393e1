#pragma once

#include <limits>
#include <type_traits>

namespace lambent::detail {

/// A host number converted as a kernel would: from a real to an integer it saturates, and NaN gives 0.
template <class T, class From>
constexpr T host_cast(From value) {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool> && !std::is_integral_v<From> &&
                  !std::is_enum_v<From>) {
        using Limits = std::numeric_limits<T>;
        const auto real = static_cast<double>(value);
        if (real <= static_cast<double>(Limits::min())) return Limits::min();
        if (real >= static_cast<double>(Limits::max())) return Limits::max();
        return __builtin_isnan(real) ? T{} : static_cast<T>(real);
    } else {
        return static_cast<T>(value);
    }
}

} // namespace lambent::detail
