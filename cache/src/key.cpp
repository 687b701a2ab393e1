#include "cache/src/key.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>
#include <llvm-c/blake3.h>
#include <llvm/Config/llvm-config.h>

#include <algorithm>
#include <cstring>
#include <link.h>
#include <span>

namespace lambent::cache {
namespace {

std::string to_hex(std::span<const std::uint8_t> bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

std::string find_build_id(const std::uint8_t* notes, std::size_t size) {
    const auto padded = [](std::size_t bytes) { return (bytes + 3) / 4 * 4; };
    for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        ElfW(Nhdr) note{};
        std::memcpy(&note, notes + at, sizeof note);
        at += sizeof note + padded(note.n_namesz);
        if (note.n_type == NT_GNU_BUILD_ID) return to_hex({notes + at, note.n_descsz});
        at += padded(note.n_descsz);
    }
    return {};
}

struct Search {
    std::uintptr_t address;
    std::string build_id;
};

/// A callback for dl_iterate_phdr, which stops at the object that holds the address.
int search_object(dl_phdr_info* object, std::size_t /*size*/, void* data) {
    auto& [address, id] = *static_cast<Search*>(data);
    const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    const auto holds_it = [offset = address - object->dlpi_addr](const auto& segment) {
        return segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::none_of(segments, holds_it)) return 0;
    for (const auto& segment : segments) {
        if (segment.p_type != PT_NOTE || !id.empty()) continue;
        id = find_build_id(reinterpret_cast<const std::uint8_t*>(object->dlpi_addr + segment.p_vaddr), segment.p_memsz);
    }
    return 1;
}

} // namespace

std::string Key::hex() const { return to_hex(bytes); }

std::optional<Key> Key::from_hex(std::string_view digits) {
    Key key;
    if (digits.size() != 2 * key.bytes.size()) return std::nullopt;
    for (std::size_t index = 0; index < digits.size(); ++index) {
        const std::size_t digit = std::string_view("0123456789abcdef").find(digits[index]);
        if (digit == std::string_view::npos) return std::nullopt;
        key.bytes[index / 2] = static_cast<std::uint8_t>((key.bytes[index / 2] * 16) + digit);
    }
    return key;
}

Key hash(std::initializer_list<std::string_view> parts) {
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    for (const std::string_view part : parts) {
        const std::uint64_t size = part.size();
        llvm_blake3_hasher_update(&hasher, &size, sizeof size);
        llvm_blake3_hasher_update(&hasher, part.data(), part.size());
    }
    Key key;
    llvm_blake3_hasher_finalize(&hasher, key.bytes.data(), key.bytes.size());
    return key;
}

std::string build_id_at(const void* address) {
    Search search{reinterpret_cast<std::uintptr_t>(address), {}};
    dl_iterate_phdr(search_object, &search);
    return search.build_id;
}

const std::string& lambent_build() {
    static const std::string build = [] {
        const std::string id = build_id_at(reinterpret_cast<const void*>(&search_object));
        if (id.empty()) throw InternalError("the library was linked without --build-id, which the cache's keys need");
        return LAMBENT_VERSION_TEXT "+" + id.substr(0, 16);
    }();
    return build;
}

std::string_view llvm_version() { return LLVM_VERSION_STRING; }

} // namespace lambent::cache
