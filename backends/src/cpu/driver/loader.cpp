// Links the compiler's objects: position-independent code and constants, in which nothing is written. So one
// mapping holds all the sections, and after them a slot for each function of the host that the code calls.

#include "backends/src/cpu/driver/program.hpp"

#include "backends/src/cpu/driver/relocation.hpp"
#include "backends/src/cpu/vectors.hpp"
#include "jit/src/evaluate.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>

namespace lambent::backends::cpu {
namespace {

constexpr int machine = is_arm ? EM_AARCH64 : EM_X86_64;

[[noreturn]] void refuse(std::string_view cause) {
    throw DeviceError(fmt::format("cannot load a kernel on cpu: {}", cause));
}

void require(bool holds, std::string_view otherwise) {
    if (!holds) refuse(otherwise);
}

void* find_function(const std::string& name) {
    if (name.starts_with("_ZGV")) return find_vector_function(name);
    for (std::size_t row = 0; row < jit::op_table.size(); ++row) {
        for (const jit::Type type : {jit::Type::f32, jit::Type::f64}) {
            const auto op = static_cast<jit::Op>(row);
            if (name == evaluator_symbol(op, type)) return reinterpret_cast<void*>(jit::evaluator(op, type, type));
        }
    }
    return dlsym(RTLD_DEFAULT, name.c_str()); // what LLVM calls where the processor lacks an instruction, such as fmaf
}

class Linker {
public:
    explicit Linker(std::string_view object) : object_(object) {
        const auto header = read<Elf64_Ehdr>(0);
        require(object.starts_with(ELFMAG) && header.e_type == ET_REL && header.e_machine == machine,
                is_arm ? "it is no object file for AArch64" : "it is no object file for x86-64");
        for (std::size_t index = 0; index < header.e_shnum; ++index) {
            Elf64_Shdr& section = sections_.emplace_back(read<Elf64_Shdr>(header.e_shoff, index));
            if (section.sh_type == SHT_SYMTAB) symbol_table_ = index;
            if (!is_loaded(section)) continue;
            require(section.sh_type == SHT_PROGBITS && section.sh_addralign <= 4096,
                    "it has a section that is not code or constants");
            section.sh_addr = reserve(contents_of(section).size(), section.sh_addralign);
        }
        require(symbol_table_ != 0, "it has no symbols");
        for (std::size_t index = 0; index < count_of<Elf64_Sym>(sections_[symbol_table_]); ++index) {
            Elf64_Sym& symbol = symbols_.emplace_back(read<Elf64_Sym>(sections_[symbol_table_].sh_offset, index));
            if (symbol.st_shndx == SHN_UNDEF)
                symbol.st_value = reserve(sizeof(Slot), alignof(Slot));
            else if (symbol.st_shndx < sections_.size())
                symbol.st_value += sections_[symbol.st_shndx].sh_addr;
        }
    }

    std::size_t size() const { return size_; }

    /// Fills `size()` bytes, and gives the entry.
    std::byte* link(std::byte* memory) const {
        std::byte* entry = nullptr;
        for (const Elf64_Sym& symbol : std::span(symbols_).subspan(symbols_.empty() ? 0 : 1)) {
            const std::string name = name_of(symbol);
            if (name == entry_symbol) entry = memory + symbol.st_value;
            if (symbol.st_shndx != SHN_UNDEF) continue;
            const Slot slot = slot_for(machine, find_function(name));
            require(slot.address != nullptr, "this machine lacks the function " + support::printable(name));
            std::memcpy(memory + symbol.st_value, &slot, sizeof slot);
        }
        for (const Elf64_Shdr& section : sections_) {
            if (is_loaded(section)) std::memcpy(memory + section.sh_addr, contents_of(section).data(), section.sh_size);
        }
        for (const Elf64_Shdr& list : sections_) {
            if (list.sh_type != SHT_RELA || !is_loaded(at(sections_, list.sh_info))) continue;
            for (std::size_t index = 0; index < count_of<Elf64_Rela>(list); ++index) {
                relocate(memory, sections_[list.sh_info], read<Elf64_Rela>(list.sh_offset, index));
            }
        }
        require(entry != nullptr, "it has no entry");
        return entry;
    }

private:
    /// Nothing throws through a kernel, so its tables for unwinding stay behind.
    static bool is_loaded(const Elf64_Shdr& section) {
        return (section.sh_flags & SHF_ALLOC) != 0 && section.sh_type != SHT_X86_64_UNWIND;
    }

    template <class T>
    static std::size_t count_of(const Elf64_Shdr& table) {
        return table.sh_size / sizeof(T);
    }

    template <class T>
    static const T& at(const std::vector<T>& list, std::size_t index) {
        require(index < list.size(), "it names a section or symbol that it lacks");
        return list[index];
    }

    std::string_view bytes_at(std::uint64_t offset, std::uint64_t size) const {
        require(offset <= object_.size() && size <= object_.size() - offset, "it is cut short");
        return object_.substr(offset, size);
    }

    template <class T>
    T read(std::uint64_t offset, std::size_t index = 0) const {
        T item{};
        bytes_at(offset + (index * sizeof(T)), sizeof(T)).copy(reinterpret_cast<char*>(&item), sizeof(T));
        return item;
    }

    std::string_view contents_of(const Elf64_Shdr& section) const {
        return bytes_at(section.sh_offset, section.sh_size);
    }

    std::string name_of(const Elf64_Sym& symbol) const {
        std::string_view names = contents_of(at(sections_, sections_[symbol_table_].sh_link));
        names.remove_prefix(std::min<std::size_t>(symbol.st_name, names.size()));
        return std::string(names.substr(0, names.find('\0')));
    }

    std::size_t reserve(std::size_t bytes, std::size_t alignment) {
        alignment = std::max<std::size_t>(alignment, 1);
        const std::size_t offset = (size_ + alignment - 1) / alignment * alignment;
        size_ = offset + bytes;
        return offset;
    }

    void relocate(std::byte* memory, const Elf64_Shdr& section, const Elf64_Rela& relocation) const {
        const Elf64_Sym& symbol = at(symbols_, ELF64_R_SYM(relocation.r_info));
        const auto base = reinterpret_cast<std::uintptr_t>(memory);
        const std::uint64_t place = section.sh_addr + relocation.r_offset;
        const std::uint32_t type = ELF64_R_TYPE(relocation.r_info);
        const std::optional<Patch> patch = patch_for(
            machine, type, {base + place, base + symbol.st_value + relocation.r_addend, symbol.st_shndx == SHN_UNDEF});
        if (!patch) refuse(fmt::format("it has a relocation of type {}", type));
        require(relocation.r_offset < section.sh_size && patch->size <= section.sh_size - relocation.r_offset,
                "it has a relocation outside its section");
        std::uint64_t bits = 0;
        std::memcpy(&bits, memory + place, patch->size);
        bits = (bits & ~patch->mask) | (patch->bits & patch->mask);
        std::memcpy(memory + place, &bits, patch->size);
    }

    std::string_view object_;
    std::vector<Elf64_Shdr> sections_; ///< Each address is an offset in the mapping, and so is each symbol's value.
    std::vector<Elf64_Sym> symbols_;
    std::size_t symbol_table_ = 0;
    std::size_t size_ = 0;
};

} // namespace

LoadedCode::LoadedCode(std::string_view object) {
    const Linker linker(object);
    const std::size_t size = linker.size();
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "the system has no memory for its code");
    memory_ = {static_cast<std::byte*>(memory), [size](std::byte* first) { munmap(first, size); }};
    entry_ = reinterpret_cast<Entry>(linker.link(memory_.get()));
    __builtin___clear_cache(static_cast<char*>(memory), static_cast<char*>(memory) + size);
    require(mprotect(memory, size, PROT_READ | PROT_EXEC) == 0, "the system does not let this process run new code");
}

} // namespace lambent::backends::cpu
