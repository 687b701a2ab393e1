#include "algorithms/src/io/orientation.hpp"

#include <algorithm>

namespace lambent::io {
namespace {

using namespace std::string_view_literals;

/// Zero past the end.
std::size_t number_at(std::string_view bytes, std::size_t offset, std::size_t size, bool is_big_endian = true) {
    if (offset + size > bytes.size()) return 0;
    std::size_t number = 0;
    for (std::size_t byte = 0; byte < size; ++byte)
        number = (number << 8) | static_cast<unsigned char>(bytes[offset + (is_big_endian ? byte : size - 1 - byte)]);
    return number;
}

/// Exif data is a TIFF file, whose first directory has the tag.
int orientation_in_tiff(std::string_view tiff) {
    constexpr std::size_t orientation_tag = 0x112, entry_bytes = 12;
    const auto read = [&](std::size_t offset, std::size_t size) {
        return number_at(tiff, offset, size, tiff.starts_with("MM"));
    };
    const std::size_t directory = read(4, 4);
    for (std::size_t index = 0; index < read(directory, 2); ++index) {
        const std::size_t entry = directory + 2 + (index * entry_bytes), value = read(entry + 8, 2);
        if (read(entry, 2) == orientation_tag && value >= 1 && value <= 8) return static_cast<int>(value);
    }
    return 1;
}

} // namespace

int orientation_of(std::string_view jpeg) {
    constexpr std::size_t exif_marker = 0xffe1, scan_marker = 0xffda, padding = 0xffff;
    constexpr std::string_view exif_start = "Exif\0\0"sv;
    for (std::size_t offset = 2; offset + 4 <= jpeg.size();) {
        const std::size_t marker = number_at(jpeg, offset, 2), length = number_at(jpeg, offset + 2, 2);
        if (marker >> 8 != 0xff || marker == scan_marker || length < 2) break;
        const std::string_view segment = jpeg.substr(offset + 4, length - 2);
        if (marker == exif_marker && segment.starts_with(exif_start))
            return orientation_in_tiff(segment.substr(exif_start.size()));
        offset += marker == padding ? 1 : 2 + length;
    }
    return 1;
}

Picture upright(Picture picture, int orientation) {
    if (orientation == 1) return picture;
    const bool swaps_axes = orientation >= 5;
    const bool flips_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const bool flips_columns = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    Picture turned{picture.height, picture.width, picture.channels, std::vector<std::uint8_t>(picture.bytes.size())};
    if (swaps_axes) std::swap(turned.height, turned.width);
    auto next = picture.bytes.cbegin();
    for (std::int64_t row = 0; row < picture.height; ++row) {
        for (std::int64_t column = 0; column < picture.width; ++column, next += picture.channels) {
            std::int64_t y = flips_rows ? picture.height - 1 - row : row;
            std::int64_t x = flips_columns ? picture.width - 1 - column : column;
            if (swaps_axes) std::swap(y, x);
            std::copy_n(next, picture.channels, &turned.bytes[((y * turned.width) + x) * picture.channels]);
        }
    }
    return turned;
}

} // namespace lambent::io
