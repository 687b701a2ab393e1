#include "algorithms/src/io/npy_header.hpp"

#include "algorithms/src/io/file.hpp"
#include "runtime/src/base/host_call.hpp"
#include "support/src/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

namespace lambent::io {
namespace {

using detail::Stored;

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t most_axes = 64; // As in NumPy.

/// "f4"
std::string code_of(StoredType type) {
    return fmt::format("{}{}", type.is_complex ? 'c' : kind_of(type.part), number_bytes(type));
}

template <class... T>
constexpr std::array<StoredType, sizeof...(T)> stored_types{Stored<T>::type()...};

StoredType type_of(std::string_view code) {
    for (const StoredType type :
         stored_types<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                      std::int64_t, std::uint64_t, Half, float, double, std::complex<float>, std::complex<double>>) {
        if (code == code_of(type)) return type;
    }
    const char* what = "of a type that Lambent lacks";
    if (code.starts_with('O')) what = "Python objects";
    if (code.starts_with('S') || code.starts_with('U')) what = "strings";
    if (code.starts_with('M') || code.starts_with('m')) what = "dates or times";
    if (code == "f16" || code == "c32") what = "long doubles";
    throw BadFile{fmt::format("its elements are {} ('{}'); convert them with NumPy's astype", what,
                              support::printable(code.substr(0, 20)))};
}

/// Reads a Python dictionary such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class Parser {
public:
    explicit Parser(std::string_view text) : rest_(text) {}

    NpyHeader parse() {
        std::set<std::string_view> keys;
        expect("{");
        each_item("}", [&] {
            const std::string_view key = string();
            if (!keys.insert(key).second) fail("each key once");
            expect(":");
            read_value(key);
        });
        if (keys.size() != 3) fail("the keys 'descr', 'fortran_order' and 'shape'");
        skip_blanks();
        if (!rest_.empty()) fail("nothing after the dictionary");
        return header_;
    }

private:
    [[noreturn]] static void fail(std::string_view wanted) {
        throw BadFile{fmt::format("its header is damaged: it should have {}", wanted)};
    }

    void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

    bool take(std::string_view token) {
        skip_blanks();
        const bool is_next = rest_.starts_with(token);
        if (is_next) rest_.remove_prefix(token.size());
        return is_next;
    }

    void expect(std::string_view token) {
        if (!take(token)) fail(fmt::format("'{}' before \"{}\"", token, support::printable(rest_.substr(0, 12))));
    }

    template <class Read>
    void each_item(std::string_view closer, const Read& read) {
        while (!take(closer)) {
            read();
            if (!take(",")) return expect(closer);
        }
    }

    std::string_view string() {
        const std::string_view quote = take("\"") ? "\"" : "'";
        if (quote == "'") expect(quote);
        const std::string_view text = rest_.substr(0, rest_.find(quote));
        rest_.remove_prefix(text.size());
        expect(quote);
        return text;
    }

    void read_extent() {
        std::int64_t extent = -1;
        const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
        if (error != std::errc{} || extent < 0) fail("extents from 0 to 2^63 - 1");
        if (header_.shape.size() == most_axes) fail(fmt::format("at most {} axes", most_axes));
        rest_.remove_prefix(end - rest_.data());
        take("L"); // From Python 2.
        header_.shape.push_back(extent);
    }

    void read_value(std::string_view key) {
        if (key == "descr") {
            if (take("[")) throw BadFile{"its elements are records; save each field by itself"};
            std::string_view code = string();
            header_.is_big_endian = code.starts_with('>');
            if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
            header_.type = type_of(code);
        } else if (key == "fortran_order") {
            header_.is_column_major = take("True");
            if (!header_.is_column_major) expect("False");
        } else if (key == "shape") {
            expect("(");
            each_item(")", [this] { read_extent(); });
        } else {
            fail("only the keys 'descr', 'fortran_order' and 'shape'");
        }
    }

    std::string_view rest_;
    NpyHeader header_;
};

void require_npy(std::string_view start) {
    switch (kind_of_content(start)) {
    case FileKind::npy: return;
    case FileKind::zip: throw BadFile{"it is a .npz or other zip archive; unzip it, and load the .npy files"};
    case FileKind::png:
    case FileKind::jpeg: throw BadFile{"it is a picture; use load_image()"};
    default: throw BadFile{"it is no .npy file"};
    }
}

void require_elements(const NpyHeader& header, std::int64_t held) {
    std::int64_t bytes = number_bytes(header.type);
    bool overflows = false;
    for (const std::int64_t extent : header.shape)
        overflows |= __builtin_mul_overflow(bytes, std::max<std::int64_t>(extent, 1), &bytes);
    const std::string claim =
        fmt::format("its header claims {} of shape {}", numpy_name(header.type), detail::describe_shape(header.shape));
    if (overflows) throw BadFile{claim + ", which no file could hold"};
    if (std::ranges::count(header.shape, 0) == 0 && bytes > held)
        throw BadFile{fmt::format("it is truncated: {}, which is {} bytes, but {} follow", claim, bytes, held)};
}

} // namespace

NpyHeader parse_npy_header(std::string_view start, std::int64_t file_bytes) {
    require_npy(start);
    const auto require_bytes = [&](std::int64_t count) {
        if (count > file_bytes) throw BadFile{"it is truncated within its header"};
    };
    const auto byte = [&](std::size_t position) { return std::int64_t{static_cast<unsigned char>(start[position])}; };
    require_bytes(12);
    if (byte(6) < 1 || byte(6) > 3 || byte(7) != 0)
        throw BadFile{fmt::format("it has version {}.{} of the format, and 1.0 to 3.0 are known", byte(6), byte(7))};
    const std::int64_t first = byte(6) == 1 ? 10 : 12;
    std::int64_t length = 0;
    for (std::int64_t position = first - 1; position >= 8; --position) length = (length << 8) | byte(position);
    require_bytes(first + length);
    if (first + length > most_npy_header_bytes)
        throw BadFile{
            fmt::format("its header has {} bytes, and the limit is {}", first + length, most_npy_header_bytes)};

    NpyHeader header = Parser(start.substr(first, length)).parse();
    header.size = first + length;
    require_elements(header, file_bytes - header.size);
    return header;
}

std::string make_npy_header(StoredType type, std::span<const std::int64_t> shape) {
    std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   number_bytes(type) == 1 ? '|' : '<', code_of(type), fmt::join(shape, ", "),
                                   shape.size() == 1 ? "," : "");
    constexpr std::size_t before = 10, alignment = 64;
    text.append(alignment - 1 - ((before + text.size()) % alignment), ' ') += '\n';
    return std::string(magic) + '\1' + '\0' + static_cast<char>(text.size()) + static_cast<char>(text.size() >> 8) +
           text;
}

std::string numpy_name(StoredType type) {
    const char kind = kind_of(type.part);
    if (kind == 'b') return "bool";
    const char* family = kind == 'f' ? "float" : kind == 'i' ? "int" : "uint";
    return fmt::format("{}{}", type.is_complex ? "complex" : family, 8 * number_bytes(type));
}

} // namespace lambent::io
