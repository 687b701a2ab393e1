#pragma once

// What comes before the elements in a .npy file.

#include "algorithms/src/io/numbers.hpp"

#include <string_view>

namespace lambent::io {

struct NpyHeader {
    StoredType type;
    std::vector<std::int64_t> shape{};
    bool is_big_endian = false;
    bool is_column_major = false;
    std::int64_t size = 0; ///< In bytes.
};

inline constexpr std::int64_t most_npy_header_bytes = std::int64_t{1} << 17;

/// `start` is the file's first most_npy_header_bytes. Throws BadFile, also if the file is too short for the elements.
NpyHeader parse_npy_header(std::string_view start, std::int64_t file_bytes);

/// For row-major, little-endian elements.
std::string make_npy_header(StoredType type, std::span<const std::int64_t> shape);

/// "float32"
std::string numpy_name(StoredType type);

} // namespace lambent::io
