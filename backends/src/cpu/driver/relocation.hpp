#pragma once

// What the loader has to know of a processor's instructions.

#include <array>
#include <cstdint>
#include <optional>

namespace lambent::backends::cpu {

/// A function of the host, which may lie further away than an instruction reaches.
struct Slot {
    std::array<std::uint32_t, 2> jump; ///< To the address that follows.
    void* address;
};

/// `machine` is ELF's number for x86-64 or AArch64.
Slot slot_for(int machine, void* address);

/// Sets the bits of `mask`, among the `size` bytes at a place, to those of `bits`.
struct Patch {
    std::uint64_t bits;
    std::uint64_t mask;
    std::size_t size;
};

/// Addresses in the mapping.
struct Reference {
    std::uint64_t place;
    std::uint64_t target;
    bool is_to_slot;
};

/// What a relocation of this ELF type writes. It is empty for one that the compiler's code has no use for.
std::optional<Patch> patch_for(int machine, std::uint32_t type, const Reference& reference);

} // namespace lambent::backends::cpu
