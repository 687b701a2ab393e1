// A target for libFuzzer: the parsers of .npy headers and of Exif data meet any bytes with a result or a BadFile.

#include "algorithms/src/io/file.hpp"
#include "algorithms/src/io/npy_header.hpp"
#include "algorithms/src/io/orientation.hpp"

#include <cstdlib>

namespace {

using namespace lambent::io;
using namespace std::string_literals;

constexpr std::int64_t vast_file = std::numeric_limits<std::int64_t>::max();

void parse_npy(const std::string& start, std::int64_t file_bytes) {
    NpyHeader header;
    try {
        header = parse_npy_header(start, file_bytes);
    } catch (const BadFile&) {
        return;
    }
    std::int64_t bytes = number_bytes(header.type);
    for (const std::int64_t extent : header.shape) bytes *= extent;
    if (bytes < 0 || bytes > file_bytes - header.size) std::abort();
    if (bytes > vast_file / 2) return;
    const NpyHeader again = parse_npy_header(make_npy_header(header.type, header.shape), vast_file);
    if (again.shape != header.shape || numpy_name(again.type) != numpy_name(header.type) || again.size % 64 != 0)
        std::abort();
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string bytes(reinterpret_cast<const char*>(data), std::min<std::size_t>(size, 60'000));
    parse_npy(bytes, std::ssize(bytes));
    // Also as each part of a file that is right in all else.
    for (const std::string& text : {bytes, "{'descr': '" + bytes + "', 'fortran_order': True, 'shape': ()}",
                                    "{'descr': '>c8', 'fortran_order': False, 'shape': (" + bytes + ")}"}) {
        parse_npy("\x93NUMPY\1\0"s + static_cast<char>(text.size()) + static_cast<char>(text.size() >> 8) + text + "  ",
                  vast_file);
    }
    for (const std::string& jpeg : {bytes, "\xff\xd8\xff\xe1\xff\xff"s + "Exif\0\0"s + bytes}) {
        if (const int orientation = orientation_of(jpeg); orientation < 1 || orientation > 8) std::abort();
    }
    return 0;
}
