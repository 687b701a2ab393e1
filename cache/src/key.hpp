#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace lambent::cache {

/// The first 128 bits of a BLAKE3 hash.
struct Key {
    std::array<std::uint8_t, 16> bytes{};

    /// 32 lower-case digits.
    std::string hex() const;
    /// The first digits, which are enough to name an entry.
    std::string brief() const { return hex().substr(0, 10); }
    static std::optional<Key> from_hex(std::string_view digits);

    friend auto operator<=>(const Key&, const Key&) = default;
};

/// Where one part ends and the next begins is hashed too.
Key hash(std::initializer_list<std::string_view> parts);

/// The linker's hash of the program or library that holds an address, or an empty string if it has none.
std::string build_id_at(const void* address);

/// The version of this library and the linker's hash of it, which covers the LLVM inside it.
const std::string& lambent_build();

std::string_view llvm_version();

} // namespace lambent::cache
