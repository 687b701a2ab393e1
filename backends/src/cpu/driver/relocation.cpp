#include "backends/src/cpu/driver/relocation.hpp"

#include <cstddef>
#include <elf.h>

namespace lambent::backends::cpu {
namespace {

constexpr std::uint64_t to_address = offsetof(Slot, address);

Patch whole(std::uint64_t bits, std::size_t size) { return {bits, ~std::uint64_t{0}, size}; }

/// Of an instruction of AArch64.
Patch field(std::uint64_t value, int first, int count) {
    return {value << first, ((std::uint64_t{1} << count) - 1) << first, 4};
}

std::optional<Patch> patch_for_x86(std::uint32_t type, const Reference& reference) {
    const auto [place, target, is_to_slot] = reference;
    switch (type) {
    case R_X86_64_64: return whole(target, 8);
    case R_X86_64_PC32:
    case R_X86_64_PLT32: return whole(target - place, 4);
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
        return is_to_slot ? std::optional(whole(target + to_address - place, 4)) : std::nullopt;
    default: return std::nullopt;
    }
}

// An address is made in two steps: its page of 4 KiB, whatever size the system's pages have, and then the rest.
std::optional<Patch> patch_for_arm(std::uint32_t type, const Reference& reference) {
    const auto [place, target, is_to_slot] = reference;
    const auto page_of = [&reference](std::uint64_t address) {
        const std::uint64_t pages = (address >> 12) - (reference.place >> 12);
        const Patch low = field(pages, 29, 2), high = field(pages >> 2, 5, 19);
        return Patch{(low.bits & low.mask) | (high.bits & high.mask), low.mask | high.mask, 4};
    };
    const auto rest_of = [](std::uint64_t address, unsigned unit) { return field(address % 4096 / unit, 10, 12); };
    switch (type) {
    case R_AARCH64_ABS64: return whole(target, 8);
    case R_AARCH64_PREL64: return whole(target - place, 8);
    case R_AARCH64_PREL32: return whole(target - place, 4);
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: return field((target - place) >> 2, 0, 26);
    case R_AARCH64_ADR_PREL_PG_HI21: return page_of(target);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return rest_of(target, 1);
    case R_AARCH64_LDST16_ABS_LO12_NC: return rest_of(target, 2);
    case R_AARCH64_LDST32_ABS_LO12_NC: return rest_of(target, 4);
    case R_AARCH64_LDST64_ABS_LO12_NC: return rest_of(target, 8);
    case R_AARCH64_LDST128_ABS_LO12_NC: return rest_of(target, 16);
    case R_AARCH64_ADR_GOT_PAGE: return is_to_slot ? std::optional(page_of(target + to_address)) : std::nullopt;
    case R_AARCH64_LD64_GOT_LO12_NC: return is_to_slot ? std::optional(rest_of(target + to_address, 8)) : std::nullopt;
    default: return std::nullopt;
    }
}

} // namespace

Slot slot_for(int machine, void* address) {
    if (machine == EM_AARCH64) return {{0x5800'0050, 0xd61f'0200}, address}; // ldr x16, .+8; br x16
    return {{0x0002'25ff, 0}, address};                                      // jmp *2(%rip)
}

std::optional<Patch> patch_for(int machine, std::uint32_t type, const Reference& reference) {
    return machine == EM_AARCH64 ? patch_for_arm(type, reference) : patch_for_x86(type, reference);
}

} // namespace lambent::backends::cpu
