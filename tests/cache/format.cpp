#include "cache/src/entry.hpp"
#include "cache/src/folder.hpp"

#include <doctest/doctest.h>

using namespace lambent::cache;

namespace {

const Folder stored(LAMBENT_CACHE_FIXTURE, Folder::Trust::any_files);

/// A file as docs/cache.md lays it out.
std::string lay_out(const Key& key, const std::string& contents) {
    const auto number = [](std::uint64_t value) { return std::string(reinterpret_cast<const char*>(&value), 8); };
    const auto bytes = [](const Key& hash) { return std::string(hash.bytes.begin(), hash.bytes.end()); };
    return "LAMBENT\n" + number(1) + number(56 + contents.size()) + bytes(key) + bytes(hash({contents})) + contents;
}

template <class Record>
void check_file(const Key& key, const std::string& file) {
    CHECK(encode(key, decode<Record>(key, file)) == file);
    CHECK(lay_out(key, file.substr(56)) == file);
    CHECK_THROWS_AS(decode<Record>(Key{}, file), Damaged);
    for (std::size_t at = 0; at < file.size(); ++at) {
        CHECK_THROWS_AS(decode<Record>(key, file.substr(0, at)), Damaged);
        std::string flipped = file;
        flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
        CHECK_THROWS_AS(decode<Record>(key, flipped), Unreadable);
        // With a checksum that is right, a wrong length or count must still be caught, or else lose nothing.
        if (at < 56) continue;
        try {
            const std::string forged = lay_out(key, flipped.substr(56));
            CHECK(encode(key, decode<Record>(key, forged)).size() == forged.size());
        } catch (const Damaged& error) {
            CHECK(error.problem.find("checksum") == std::string::npos);
        }
    }
}

} // namespace

TEST_CASE("files of format 1 are read and written as they always were, and any damage is found") {
    std::map<Kind, int> counts;
    for (const File& file : stored.list()) {
        const std::string bytes = *stored.read(file.name);
        ++counts[file.name.kind];
        if (file.name.kind == Kind::kernel) check_file<Entry>(file.name.key, bytes);
        if (file.name.kind == Kind::captures) check_file<Captures>(file.name.key, bytes);
        if (file.name.kind == Kind::history) check_file<History>(file.name.key, bytes);
    }
    CHECK((counts == std::map<Kind, int>{{Kind::kernel, 2}, {Kind::captures, 1}, {Kind::history, 1}}));
}

TEST_CASE("a hash is BLAKE3 of each part's length and bytes") {
    CHECK(hash({}).hex() == "af1349b9f5f9a1a6a0404dea36dcc949");
    CHECK(hash({"ab", "c"}) != hash({"a", "bc"}));
}
