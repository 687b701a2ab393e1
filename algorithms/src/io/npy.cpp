// save and load. Elements move in pieces, so that neither holds a second copy of the array.

#include "algorithms/src/io/file.hpp"
#include "algorithms/src/io/npy_header.hpp"
#include "algorithms/src/value.hpp"
#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/memory/layout.hpp"

#include <boost/endian/conversion.hpp>
#include <fmt/core.h>

#include <algorithm>

namespace lambent::io {
namespace {

using namespace detail;
namespace fs = std::filesystem;

constexpr std::int64_t piece_bytes = std::int64_t{16} << 20;

/// Calls `action` with views of at most piece_bytes, which cover the array in row-major order.
void each_piece(const Strided& array, HostCall call, const std::function<void(const Strided&)>& action) {
    const std::int64_t bytes = byte_count(array.layout);
    if (bytes == 0) return;
    if (bytes <= piece_bytes) return action(array);
    const std::int64_t rows = array.layout.shape[0], step = piece_bytes / (bytes / rows);
    for (std::int64_t row = 0; row < rows; row += std::max<std::int64_t>(step, 1)) {
        const Size index(row);
        const std::array<Slice, max_rank> slices{Slice{row, row + step}};
        each_piece(step == 0 ? index_array(array, &index, 1, call) : slice_array(array, slices.data(), call.location),
                   call, action);
    }
}

/// A .npy file on its way to the disk.
class Writer {
public:
    Writer(const fs::path& path, StoredType type, std::span<const std::int64_t> shape)
        : file_(checked(path)), type_(type), written_(type) {
        if (type.part == scalar_of<BFloat16>()) written_.part = scalar_of<float>(); // NumPy lacks it.
        std::vector<std::int64_t> extents(shape.begin(), shape.end());
        if (type.components != 0) extents.push_back(type.components);
        const std::string header = make_npy_header(written_, extents);
        file_.write(std::as_bytes(std::span(header)));
    }

    void add(const void* elements, std::int64_t count) {
        const auto* bytes = static_cast<const std::byte*>(elements);
        const std::int64_t numbers = count * std::max(type_.components, 1);
        const std::size_t size = numbers * number_bytes(written_);
        if (type_.part == written_.part) return file_.write({bytes, size});
        std::vector<std::byte> converted(size);
        convert(type_, bytes, written_, converted.data(), numbers);
        file_.write(converted);
    }

    void commit() { file_.commit(); }

private:
    static const fs::path& checked(const fs::path& path) {
        const FileKind kind = kind_of_name(path);
        if (kind == FileKind::png || kind == FileKind::jpeg) throw BadFile{"for a picture, use save_image()"};
        if (kind == FileKind::zip) throw BadFile{"it writes one array as .npy, and no .npz archive"};
        return path;
    }

    OutputFile file_;
    StoredType type_, written_;
};

template <class Word>
void reverse_words(std::span<std::byte> bytes) {
    auto* const first = reinterpret_cast<unsigned char*>(bytes.data());
    constexpr auto big = boost::endian::order::big, little = boost::endian::order::little;
    for (unsigned char* word = first; word != first + bytes.size(); word += sizeof(Word))
        boost::endian::endian_store<Word, sizeof(Word), little>(
            word, boost::endian::endian_load<Word, sizeof(Word), big>(word));
}

/// The numbers of a .npy file, in the order in which they lie there.
class Reader {
public:
    Reader(const fs::path& path, StoredType wanted)
        : file_(path), header_(parse_npy_header(file_.start(most_npy_header_bytes), file_.size())), wanted_(wanted),
          offset_(header_.size) {
        if (casts_safely(header_.type, wanted)) return;
        throw BadFile{fmt::format("it holds {}, which {} cannot hold safely; load it as {}, and cast that",
                                  numpy_name(header_.type), name_of(wanted), name_of(header_.type))};
    }

    const NpyHeader& header() const { return header_; }

    void take(void* numbers, std::int64_t count) {
        auto* const target = static_cast<std::byte*>(numbers);
        const std::size_t size = count * number_bytes(header_.type);
        if (header_.type.part == wanted_.part && header_.type.is_complex == wanted_.is_complex)
            return read({target, size});
        unconverted_.resize(size);
        read(unconverted_);
        convert(header_.type, unconverted_.data(), wanted_, target, count);
    }

private:
    void read(std::span<std::byte> bytes) {
        file_.read(bytes, offset_);
        offset_ += std::ssize(bytes);
        if (header_.type.part.type == Type::boolean) {
            for (std::byte& truth : bytes) truth = static_cast<std::byte>(truth != std::byte{0});
        }
        if (!header_.is_big_endian) return;
        const int size = algorithms::bytes_of(header_.type.part);
        if (size == 2) reverse_words<std::uint16_t>(bytes);
        if (size == 4) reverse_words<std::uint32_t>(bytes);
        if (size == 8) reverse_words<std::uint64_t>(bytes);
    }

    InputFile file_;
    NpyHeader header_;
    StoredType wanted_;
    std::int64_t offset_;
    std::vector<std::byte> unconverted_;
};

/// The file's shape, once it is known to suit. A lone number is one element.
std::vector<std::int64_t> shape_to_load(std::vector<std::int64_t> shape, StoredType type, int rank) {
    const int axes = rank + int{type.components != 0};
    if (axes > max_rank) throw BadFile{fmt::format("with a Vec's components there may be at most {} axes", max_rank)};
    if (shape.empty() && axes == 1) return {1};
    if (std::ssize(shape) == axes && (type.components == 0 || shape.back() == type.components)) return shape;
    const std::string needs = type.components == 0 ? "" : fmt::format(", the last of extent {}", type.components);
    throw BadFile{fmt::format("it has the shape {}, but load<{}, {}> needs {} {}{}", describe_shape(shape),
                              name_of(type), rank, axes, axes == 1 ? "axis" : "axes", needs)};
}

void fill(const Strided& numbers, Reader& reader, HostCall call) {
    const Strided target = reader.header().is_column_major ? transpose_array(numbers) : numbers;
    if (target.allocation->is_on_host() && is_contiguous(target.layout)) {
        return each_piece(target, call, [&](const Strided& piece) {
            reader.take(map_array(piece, Access::write, false, call.location).get(), element_count(piece.layout));
        });
    }
    std::vector<std::byte> buffer(std::min(piece_bytes, byte_count(target.layout)));
    each_piece(target, call, [&](const Strided& piece) {
        reader.take(buffer.data(), element_count(piece.layout));
        upload_array(nullptr, piece, buffer.data(), element_count(piece.layout), call);
    });
}

} // namespace
} // namespace lambent::io

namespace lambent::detail {

using namespace io;

void write_npy(const fs::path& path, StoredType type, std::span<const std::int64_t> shape, const void* elements,
               HostCall call) try {
    std::int64_t count = 1;
    for (const std::int64_t extent : shape) count *= extent;
    Writer writer(path, type, shape);
    if (count != 0) writer.add(elements, count);
    writer.commit();
} catch (const BadFile& bad) {
    refuse(call, "write", path, bad.cause);
}

void save_array(const fs::path& path, StoredType type, const Strided& array, HostCall call) try {
    require_can_wait(call);
    Writer writer(path, type, shape_of(array.layout));
    each_piece(array, call, [&](const Strided& piece) {
        writer.add(map_array(piece, Access::read, true, call.location).get(), element_count(piece.layout));
    });
    writer.commit();
} catch (const BadFile& bad) {
    refuse(call, "write", path, bad.cause);
}

Strided load_array(const fs::path& path, StoredType type, int rank, Device device, HostCall call) try {
    require_can_wait(call);
    Reader reader(path, type);
    const std::vector<std::int64_t> shape = shape_to_load(reader.header().shape, type, rank);
    Strided array = allocate_array(device, shape.data(), rank, number_bytes(type) * std::max(type.components, 1), call);
    Layout numbers = row_major(shape, number_bytes(type), call);
    numbers.offset = array.layout.offset;
    if (element_count(numbers) != 0) fill({array.allocation, numbers}, reader, call);
    return array;
} catch (const BadFile& bad) {
    refuse(call, "read", path, bad.cause);
}

} // namespace lambent::detail
