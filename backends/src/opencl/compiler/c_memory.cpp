#include "backends/src/opencl/compiler/c_memory.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace lambent::backends::opencl {
namespace {

using namespace jit;
using Kind = Argument::Kind;

std::string_view qualifier(Space space) {
    constexpr std::array<std::string_view, 4> qualifiers{"__global ", "__local ", "", "__constant "};
    return qualifiers[static_cast<std::size_t>(space)];
}

std::string_view stem(Space space) {
    constexpr std::array<std::string_view, 4> stems{"array", "shared", "own", "table"};
    return stems[static_cast<std::size_t>(space)];
}

std::string name_of(const Argument& number) {
    switch (number.kind) {
    case Kind::zero: return fmt::format("hidden_zero{}", number.place);
    case Kind::packets: return "packets";
    case Kind::run: return "run_length";
    case Kind::extent: return fmt::format("extent{}", number.index);
    case Kind::first: return fmt::format("first{}", number.index);
    default: return fmt::format("number{}", number.index);
    }
}

/// For each buffer, the one type that it is an array of, or none.
std::vector<Type> element_types(const Kernel& kernel) {
    std::vector<Type> types(kernel.buffers.size(), Type::none);
    std::vector<bool> mixed(kernel.buffers.size());
    // Buffers that overlap count as one, because C lets a compiler assume that different types never do.
    Type overlapping = Type::none;
    bool overlapping_mixed = false;
    for (const Instruction& instruction : kernel.code) {
        if (info(instruction.op).typing != Typing::memory) continue;
        const Access& where = instruction.access;
        const Type type = accessed_type(kernel, instruction);
        const bool whole = where.scale % size_of(type) == 0 && where.offset % size_of(type) == 0;
        Type& known = types[where.buffer];
        if (!whole || (known != Type::none && known != type)) mixed[where.buffer] = true;
        known = type;
        if (!kernel.buffers[where.buffer].aliased) continue;
        overlapping_mixed |= overlapping != Type::none && overlapping != type;
        overlapping = type;
    }
    for (std::size_t index = 0; index < types.size(); ++index) {
        const Buffer& buffer = kernel.buffers[index];
        if (mixed[index] || (buffer.aliased && overlapping_mixed) || buffer.space == Space::constant) {
            types[index] = Type::none;
        }
    }
    return types;
}

/// `index * scale + offset`, in 64 bits.
std::string distance(const Expression& index, std::int64_t scale, std::int64_t offset) {
    if (scale == 0 || index.text == "0") return std::to_string(offset);
    if (scale == 1 && offset == 0) return index.text;
    const std::string scaled = scale == 1 ? index.wrapped() : fmt::format("{} * {}L", index.wrapped(), scale);
    return offset == 0 ? scaled : fmt::format("{} {} {}L", scaled, offset < 0 ? '-' : '+', std::abs(offset));
}

} // namespace

std::string atomic_function(Op op, Type type) {
    std::string_view action = info(op).name.substr(std::string_view("atomic_").size());
    if (op == Op::atomic_exchange) action = "xchg";
    if (op == Op::atomic_compare_exchange) action = "cmpxchg";
    return fmt::format("{}_{}", size_of(type) == 8 ? "atom" : "atomic", action);
}

CMemory::CMemory(const Prepared& prepared, const Target& target)
    : prepared_(prepared), kernel_(prepared.kernel), target_(target), parameter_names_(kernel_.parameters.size()) {
    const std::vector<Type> types = element_types(kernel_);
    const std::vector<bool> written = written_buffers(kernel_);
    const std::vector<bool> restricted = restricted_buffers(kernel_);
    for (std::size_t index = 0; index < kernel_.buffers.size(); ++index) {
        const Buffer& buffer = kernel_.buffers[index];
        const bool is_const = buffer.space == Space::global && !written[index];
        storage_.push_back({.name = fmt::format("{}{}", stem(buffer.space), index),
                            .element = types[index],
                            .pointee = fmt::format("{}{}", qualifier(buffer.space), is_const ? "const " : ""),
                            .is_restricted = restricted[index]});
    }
    for (const Instruction& instruction : kernel_.code) {
        if (info(instruction.op).typing != Typing::memory) continue;
        std::vector<std::string> attributes;
        if (types[instruction.access.buffer] == Type::none) attributes.emplace_back("may_alias");
        if (const std::uint32_t bytes = stated_alignment(instruction))
            attributes.push_back(fmt::format("aligned({})", bytes));
        if (attributes.empty()) continue;
        type_definitions_.insert(fmt::format("typedef {} __attribute__(({})) {};",
                                             c_type(accessed_type(kernel_, instruction)), fmt::join(attributes, ", "),
                                             type_name(instruction)));
    }
    for (const Argument& argument : prepared.arguments) {
        if (argument.is_pointer() || argument.kind == Kind::offset) continue;
        parameter_names_[argument.place] = name_of(argument);
    }
}

std::string CMemory::array(std::uint32_t buffer) const {
    const Storage& storage = storage_[buffer];
    const Type type = storage.element == Type::none ? Type::u8 : storage.element;
    const std::int64_t count =
        std::max<std::int64_t>(1, (kernel_.buffers[buffer].bytes + size_of(type) - 1) / size_of(type));
    const std::uint32_t alignment =
        std::max(kernel_.buffers[buffer].alignment, storage.element == Type::none ? 16U : 1U);
    const std::string attribute =
        std::cmp_greater(alignment, size_of(type)) ? fmt::format(" __attribute__((aligned({})))", alignment) : "";
    return fmt::format("{}{} {}[{}]{}", storage.pointee, c_type(type), storage.name, count, attribute);
}

std::vector<std::string> CMemory::globals() const {
    std::vector<std::string> lines(type_definitions_.begin(), type_definitions_.end());
    for (std::uint32_t index = 0; index < kernel_.buffers.size(); ++index) {
        if (kernel_.buffers[index].space != Space::constant) continue;
        lines.push_back(array(index) + " = {");
        const std::string& contents = kernel_.buffers[index].contents;
        for (std::size_t byte = 0; byte < std::max<std::size_t>(contents.size(), 1); ++byte) {
            if (byte % 16 == 0) lines.emplace_back("   ");
            lines.back() += fmt::format(" {:#04x},", static_cast<unsigned char>(contents[byte]));
        }
        lines.emplace_back("};");
    }
    return lines;
}

std::vector<std::string> CMemory::arguments() const {
    std::vector<std::string> declarations;
    for (const Argument& argument : prepared_.arguments) {
        if (argument.is_pointer()) {
            const Storage& storage = storage_[argument.place];
            declarations.push_back(fmt::format("{}uchar* {}memory{}", storage.pointee,
                                               storage.is_restricted ? "restrict " : "", argument.place));
        } else if (argument.kind == Kind::offset) {
            declarations.push_back(fmt::format("const long offset{}", argument.place));
        } else {
            declarations.push_back(fmt::format("const {} {}", c_type(argument.type), parameter(argument.place)));
        }
    }
    return declarations;
}

std::vector<std::string> CMemory::locals() const {
    std::vector<std::string> lines;
    for (std::size_t word = 0; word < prepared_.words.size(); ++word) {
        if (prepared_.words[word].kind != Kind::offset) continue;
        lines.push_back(fmt::format("const long offset{} = ((__global const long*)memory{})[{}];",
                                    prepared_.words[word].place, kernel_.buffers.size() - 1, word));
    }
    for (const Argument& argument : prepared_.arguments) {
        if (!argument.is_pointer()) continue;
        const Storage& storage = storage_[argument.place];
        const std::string offset = argument.kind == Kind::memory ? fmt::format(" + offset{}", argument.place) : "";
        const std::string start = fmt::format("memory{}{}", argument.place, offset);
        lines.push_back(storage.element == Type::none
                            ? fmt::format("{}uchar* {} = {};", storage.pointee, storage.name, start)
                            : fmt::format("{0}{1}* {2} = ({0}{1}*)({3});", storage.pointee, c_type(storage.element),
                                          storage.name, start));
    }
    for (std::uint32_t index = 0; index < kernel_.buffers.size(); ++index) {
        const Space space = kernel_.buffers[index].space;
        if (space == Space::shared || space == Space::local) lines.push_back(array(index) + ";");
    }
    return lines;
}

// A GPU's compiler joins neighbouring accesses, such as those of a Vec, only if it knows that the first is aligned.
std::uint32_t CMemory::stated_alignment(const Instruction& instruction) const {
    const std::uint32_t alignment = std::min(instruction.access.alignment, 16U);
    const bool is_global = kernel_.buffers[instruction.access.buffer].space == Space::global;
    const bool is_more = std::cmp_greater(alignment, size_of(accessed_type(kernel_, instruction)));
    return !target_.cpu && !is_atomic(instruction.op) && is_global && is_more ? alignment : 0;
}

/// Such as `float`, `any_float` in an array of bytes, or `float_at16` at a multiple of 16 bytes.
std::string CMemory::type_name(const Instruction& instruction) const {
    const std::uint32_t alignment = stated_alignment(instruction);
    return fmt::format("{}{}{}", storage_[instruction.access.buffer].element == Type::none ? "any_" : "",
                       c_type(accessed_type(kernel_, instruction)),
                       alignment == 0 ? "" : fmt::format("_at{}", alignment));
}

std::string CMemory::element(const Instruction& instruction, const Expression& index) const {
    const Access& where = instruction.access;
    const Storage& storage = storage_[where.buffer];
    const int size = storage.element == Type::none ? 1 : size_of(storage.element);
    return fmt::format("{}[{}]", storage.name, distance(index, where.scale / size, where.offset / size));
}

/// A pointer to the type accessed. It is volatile for an atomic operation.
std::string CMemory::address(const Instruction& instruction, const Expression& index) const {
    const Storage& storage = storage_[instruction.access.buffer];
    return fmt::format("({}{}{}*)&{}", is_atomic(instruction.op) ? "volatile " : "", storage.pointee,
                       type_name(instruction), element(instruction, index));
}

std::string CMemory::access(const Instruction& instruction, std::span<const Expression> operands) const {
    const Op op = instruction.op;
    const bool is_typed = storage_[instruction.access.buffer].element != Type::none;
    const auto place = [&] {
        const bool is_direct = is_typed && !is_atomic(op) && stated_alignment(instruction) == 0;
        return is_direct ? element(instruction, operands[0]) : "*" + address(instruction, operands[0]);
    };
    if (op == Op::load || op == Op::atomic_load) return place();
    if (op == Op::store || op == Op::atomic_store) return fmt::format("{} = {}", place(), operands[1].text);

    std::string arguments = is_typed ? "&" + element(instruction, operands[0]) : address(instruction, operands[0]);
    for (const Expression& operand : operands.subspan(1)) arguments += ", " + operand.text;
    return fmt::format("{}({})", atomic_function(op, instruction.type), arguments);
}

} // namespace lambent::backends::opencl
