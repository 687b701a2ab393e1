// Arrays as text.

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/layout.hpp"

#include <fmt/format.h>

#include <cstring>

namespace lambent::detail {
namespace {

constexpr std::int64_t most_shown_whole = 1000;
constexpr std::int64_t edge_elements = 3;

template <class T>
T load(const void* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof(T));
    return value;
}

class Formatter {
public:
    using Append = void (*)(std::string&, const void*);

    Formatter(const Strided& array, Append append, HostCall call)
        : append_(append), call_(call), elides_(element_count(array.layout) > most_shown_whole) {
        if (!elides_) fetch(array);
        add(array, 0);
    }

    std::string text;

private:
    void fetch(const Strided& array) {
        bytes_.resize(byte_count(array.layout));
        next_ = 0;
        download_array(nullptr, bytes_.data(), element_count(array.layout), array, call_);
    }

    void add(const Strided& array, int depth) {
        const int rank = array.layout.rank;
        if (rank == 0) {
            if (elides_) fetch(array);
            append_(text, &bytes_[next_]);
            next_ += array.layout.element_bytes;
            return;
        }
        const std::string separator =
            rank == 1 ? ", " : "," + std::string(rank - 1, '\n') + std::string(depth + 1, ' ');
        const std::int64_t extent = element_count(array.layout) == 0 ? 0 : array.layout.shape[0];
        text += '[';
        for (std::int64_t index = 0; index < extent; ++index) {
            if (index > 0) text += separator;
            if (elides_ && index == edge_elements && extent > 2 * edge_elements) {
                text += "..." + separator;
                index = extent - edge_elements;
            }
            const Size position(index);
            add(index_array(array, &position, 1, call_), depth + 1);
        }
        text += ']';
    }

    Append append_;
    HostCall call_;
    bool elides_;
    std::vector<std::byte> bytes_;
    std::size_t next_ = 0;
};

std::string number_text(Scalar type, const void* number) {
    if (type.format != Format::plain)
        return fmt::format("{:.4g}", widen_float(type.format, load<std::uint16_t>(number)));
    switch (type.type) {
    case Type::boolean: return fmt::to_string(load<std::uint8_t>(number) != 0);
    case Type::i8: return fmt::to_string(int{load<std::int8_t>(number)});
    case Type::u8: return fmt::to_string(int{load<std::uint8_t>(number)});
    case Type::i16: return fmt::to_string(load<std::int16_t>(number));
    case Type::u16: return fmt::to_string(load<std::uint16_t>(number));
    case Type::i32: return fmt::to_string(load<std::int32_t>(number));
    case Type::u32: return fmt::to_string(load<std::uint32_t>(number));
    case Type::i64: return fmt::to_string(load<std::int64_t>(number));
    case Type::f32: return fmt::to_string(load<float>(number));
    case Type::f64: return fmt::to_string(load<double>(number));
    default: return fmt::to_string(load<std::uint64_t>(number));
    }
}

} // namespace

void append_number(std::string& text, Scalar type, const void* number) { text += number_text(type, number); }

std::string format_array(const Strided& array, void (*append)(std::string&, const void*), HostCall call) {
    return Formatter(array, append, call).text;
}

} // namespace lambent::detail
