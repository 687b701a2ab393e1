// A capture as bytes.

#include "runtime/src/capture/capture.hpp"

#include "dsl/src/tape.hpp"
#include "jit/src/text.hpp"
#include "support/src/codec.hpp"

#include <fmt/format.h>

#include <istream>
#include <ostream>

namespace lambent::capture {
namespace {

constexpr std::string_view magic = "LAMBENT CAPTURE\n";
constexpr std::int64_t header_bytes = magic.size() + (3 * sizeof(std::int64_t)) + sizeof(dsl::Hash);

/// Several times what the longest kernel takes.
constexpr std::int64_t most_record_bytes = std::int64_t{1} << 30;

// Files hold these by their numbers.
static_assert(static_cast<int>(jit::Type::f64) == 11 && static_cast<int>(detail::Format::bfloat16) == 2 &&
              static_cast<int>(jit::Message::Kind::assertion) == 1 &&
              static_cast<int>(jit::Binding::From::misalignment) == 5 && jit::max_rank == 6);

/// All but the memories' bytes, which follow it.
struct Record {
    Capture capture;
    std::string ir;
    std::vector<std::pair<std::int64_t, dsl::Hash>> memories; ///< The size and the checksum of each.
};

struct Format {
    [[noreturn]] static void refuse(const std::string& problem) { throw Unreadable(problem); }

    /// In the order in which a file has them.
    template <class Part>
    static auto members(Part& p) {
        using Plain = std::remove_const_t<Part>;
        if constexpr (std::is_same_v<Plain, jit::Site>) {
            return std::tie(p.file, p.line);
        } else if constexpr (std::is_same_v<Plain, jit::Message>) {
            return std::tie(p.kind, p.site, p.text, p.types, p.groups);
        } else if constexpr (std::is_same_v<Plain, jit::Source>) {
            return std::tie(p.name, p.sites, p.messages, p.copies_bytes);
        } else if constexpr (std::is_same_v<Plain, jit::Binding>) {
            return std::tie(p.from, p.axis, p.index);
        } else if constexpr (std::is_same_v<Plain, Field>) {
            return std::tie(p.offset, p.type.type, p.type.format);
        } else if constexpr (std::is_same_v<Plain, View>) {
            return std::tie(p.memory, p.layout.offset, p.layout.rank, p.layout.element_bytes, p.layout.shape,
                            p.layout.strides, p.fields);
        } else if constexpr (std::is_same_v<Plain, Capture>) {
            return std::tie(p.build, p.device, p.source, p.bindings, p.size, p.numbers, p.arrays);
        } else {
            return std::tie(p.capture, p.ir, p.memories);
        }
    }
};

using Writer = support::Writer<Format>;
using Reader = support::Reader<Format>;

std::string take(std::istream& file, std::int64_t count) {
    std::string bytes(count, '\0');
    if (!file.read(bytes.data(), count)) throw Unreadable("reading it failed part of the way through");
    return bytes;
}

Record read_record(std::istream& file, std::int64_t& bytes_left) {
    const std::string first = take(file, std::min(bytes_left, header_bytes));
    if (first.empty()) throw Unreadable("it is empty");
    if (!magic.starts_with(first.substr(0, magic.size()))) throw Unreadable("it does not begin as a capture does");
    Reader header(first);
    header.take(magic.size());
    if (const auto version = header.get<std::int64_t>(); version != format_version) {
        throw Unreadable(fmt::format("it has format {}, and this release reads format {}", version, format_version));
    }
    if (const auto size = header.get<std::int64_t>(); size != bytes_left) {
        throw Unreadable(fmt::format("it has {} bytes, and should have {}", bytes_left, size));
    }
    const auto length = header.get<std::int64_t>();
    const auto checksum = header.get<dsl::Hash>();
    bytes_left -= header_bytes;
    if (length < 0 || length > std::min(bytes_left, most_record_bytes))
        throw Unreadable(fmt::format("its header claims a record of {} bytes", length));
    bytes_left -= length;

    const std::string bytes = take(file, length);
    if (dsl::wide_hash(bytes) != checksum) throw Unreadable("the checksum of its kernel is wrong");
    Reader reader(bytes);
    auto record = reader.get<Record>();
    reader.require_end();
    return record;
}

} // namespace

void write(std::ostream& file, const Capture& capture) {
    Writer record;
    record.put(capture);
    record.put(jit::print(capture.kernel));
    record.put(capture.memories.size());
    std::int64_t memory_bytes = 0;
    for (const std::string& memory : capture.memories) {
        record.put(std::pair(memory.size(), dsl::wide_hash(memory)));
        memory_bytes += std::ssize(memory);
    }
    Writer header{std::string(magic)};
    header.put(format_version);
    header.put(header_bytes + std::ssize(record.bytes) + memory_bytes);
    header.put(record.bytes.size());
    header.put(dsl::wide_hash(record.bytes));
    file << header.bytes << record.bytes;
    for (const std::string& memory : capture.memories) file << memory;
}

Capture read(std::istream& file, std::int64_t bytes) {
    Record record = read_record(file, bytes);
    Capture& capture = record.capture;
    std::vector<std::int64_t> sizes;
    for (const auto& [size, checksum] : record.memories) {
        if (size < 0 || size > bytes) throw Unreadable("its arrays take more bytes than it has");
        bytes -= sizes.emplace_back(size);
    }
    if (bytes != 0) throw Unreadable("it goes on past its end");
    try {
        capture.kernel = jit::parse(record.ir);
    } catch (const Error& error) {
        throw Unreadable(problem_of(error));
    }
    verify(capture, sizes);
    for (const auto& [size, checksum] : record.memories) {
        if (dsl::wide_hash(capture.memories.emplace_back(take(file, size))) != checksum)
            throw Unreadable("the checksum of its arrays is wrong");
    }
    return std::move(capture);
}

} // namespace lambent::capture
