#include "cache/src/entry.hpp"

#include "support/src/codec.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lambent::cache {
namespace {

constexpr std::string_view magic = "LAMBENT\n";
constexpr std::size_t header_size = magic.size() + (2 * sizeof(std::int64_t)) + (2 * sizeof(Key));

struct Format {
    [[noreturn]] static void refuse(const std::string& problem) { throw Damaged(problem); }

    /// In the order in which a file has them.
    template <class Record>
    static auto members(Record& r) {
        using Plain = std::remove_const_t<Record>;
        if constexpr (std::is_same_v<Plain, jit::Site>) {
            return std::tie(r.file, r.line);
        } else if constexpr (std::is_same_v<Plain, Summary>) {
            return std::tie(r.name, r.site, r.device, r.signature, r.compile_microseconds, r.created);
        } else if constexpr (std::is_same_v<Plain, Circumstance>) {
            return std::tie(r.subject, r.value);
        } else if constexpr (std::is_same_v<Plain, Fact>) {
            return std::tie(r.subject, r.property, r.holds, r.line);
        } else if constexpr (std::is_same_v<Plain, Passage>) {
            return std::tie(r.line, r.shape);
        } else if constexpr (std::is_same_v<Plain, Number>) {
            return std::tie(r.position, r.line, r.value, r.is_parameter);
        } else if constexpr (std::is_same_v<Plain, Recipe>) {
            return std::tie(r.circumstances, r.shape, r.steps, r.passages, r.facts, r.numbers);
        } else if constexpr (std::is_same_v<Plain, Reason>) {
            return std::tie(r.earlier, r.differences);
        } else if constexpr (std::is_same_v<Plain, Entry>) {
            return std::tie(r.summary, r.recipe, r.reason, r.backend, r.target, r.ir, r.sites, r.figures, r.code);
        } else if constexpr (std::is_same_v<Plain, Captures>) {
            return std::tie(r.values, r.changed);
        } else if constexpr (std::is_same_v<Plain, History>) {
            return std::tie(r.keys);
        } else if constexpr (std::is_same_v<Plain, Traces>) {
            return std::tie(r.build, r.notes);
        } else {
            return std::tie(r.bytes);
        }
    }
};

using Writer = support::Writer<Format>;
using Reader = support::Reader<Format>;

/// Returns the checksum.
Key read_header(Reader& file, const Key& key, std::int64_t file_size) {
    if (file.take(magic.size()) != magic) throw Damaged("it does not begin as an entry does");
    if (const auto version = file.get<std::int64_t>(); version != format_version) throw UnknownVersion(version);
    if (const auto size = file.get<std::int64_t>(); size != file_size) {
        throw Damaged(fmt::format("it has {} bytes, and should have {}", file_size, size));
    }
    if (file.get<Key>() != key) throw Damaged("it belongs under another name");
    return file.get<Key>();
}

} // namespace

std::string seal(const Key& key, std::string_view contents) {
    Writer file{std::string(magic)};
    file.put(format_version);
    file.put(header_size + contents.size());
    file.put(key);
    file.put(hash({contents}));
    return std::move(file.bytes.append(contents));
}

std::string build_of(const Recipe& recipe) {
    const auto found = std::ranges::find(recipe.circumstances, build_subject, &Circumstance::subject);
    return found != recipe.circumstances.end() ? found->value : "";
}

template <class Record>
std::string encode(const Key& key, const Record& record) {
    Writer contents;
    contents.put(record);
    return seal(key, contents.bytes);
}

template <class Record>
Record decode(const Key& key, std::string_view bytes) {
    Reader file(bytes);
    const Key checksum = read_header(file, key, std::ssize(bytes));
    if (checksum != hash({bytes.substr(header_size)})) throw Damaged("its checksum is wrong");
    auto record = file.get<Record>();
    file.require_end();
    return record;
}

template std::string encode(const Key&, const Entry&);
template std::string encode(const Key&, const Captures&);
template std::string encode(const Key&, const History&);
template std::string encode(const Key&, const Traces&);
template Entry decode(const Key&, std::string_view);
template Captures decode(const Key&, std::string_view);
template History decode(const Key&, std::string_view);
template Traces decode(const Key&, std::string_view);

Summary decode_summary(const Key& key, std::string_view first_bytes, std::int64_t file_size) {
    Reader file(first_bytes);
    read_header(file, key, file_size);
    return file.get<Summary>();
}

} // namespace lambent::cache
