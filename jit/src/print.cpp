#include "jit/src/regions.hpp"
#include "jit/src/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <iterator>

namespace lambent::jit {
namespace {

/// Deeper regions are indented no further, which keeps the text linear in the size of the kernel.
constexpr std::size_t deepest_indent = 24;

template <class Number>
void add_field(std::string& text, std::string_view name, Number value, std::type_identity_t<Number> usual = 0) {
    if (value != usual) fmt::format_to(std::back_inserter(text), " {}={}", name, value);
}

void add_flag(std::string& text, std::string_view name, bool set) {
    if (set) text.append(" ").append(name);
}

/// Every byte outside printable ASCII is escaped, so the text is safe on a terminal and comes back exactly.
void add_quoted(std::string& text, std::string_view bytes) {
    text += '"';
    for (const char c : bytes) {
        if (c >= ' ' && c <= '~' && c != '"' && c != '\\') {
            text += c;
        } else {
            fmt::format_to(std::back_inserter(text), "\\{:02x}", static_cast<unsigned char>(c));
        }
    }
    text += '"';
}

/// A NaN or a denormal is shown as its bits: decimal would lose the payload, or depend on the floating-point mode.
template <class Real, class Bits>
std::string print_real(Bits bits) {
    const Bits magnitude = bits & (std::numeric_limits<Bits>::max() >> 1);
    const bool is_nan = magnitude > std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
    const bool is_denormal = magnitude != 0 && magnitude < std::bit_cast<Bits>(std::numeric_limits<Real>::min());
    return is_nan || is_denormal ? fmt::format("{:#x}", bits) : fmt::format("{}", std::bit_cast<Real>(bits));
}

void add_header(std::string& text, const Kernel& kernel) {
    const auto out = std::back_inserter(text);
    text += "kernel ";
    add_quoted(text, kernel.name);
    fmt::format_to(out, " math={}", math_names[static_cast<std::size_t>(kernel.math)]);
    add_field(text, "rank", kernel.rank);
    if (kernel.is_grid() || kernel.block != Kernel{}.block) {
        fmt::format_to(out, " block={}", fmt::join(kernel.block, ","));
    }
    add_flag(text, "small_extent", kernel.small_extent);
    add_flag(text, "fills_device", kernel.fills_device);
    text += '\n';

    for (std::size_t index = 0; const Parameter& parameter : kernel.parameters) {
        fmt::format_to(out, "parameter {} {} source={}", index++, name_of(parameter.type), parameter.source);
        add_field(text, "lowest", parameter.lowest, Parameter{}.lowest);
        add_field(text, "highest", parameter.highest, Parameter{}.highest);
        add_field(text, "multiple_of", parameter.multiple_of, 1);
        text += '\n';
    }
    for (std::size_t index = 0; const Buffer& buffer : kernel.buffers) {
        fmt::format_to(out, "buffer {} {}", index++, space_names[static_cast<std::size_t>(buffer.space)]);
        if (buffer.space == Space::global || buffer.source != 0) fmt::format_to(out, " source={}", buffer.source);
        add_field(text, "alignment", buffer.alignment, 1);
        add_field(text, "bytes", buffer.bytes);
        add_flag(text, "aliased", buffer.aliased);
        add_flag(text, "small", buffer.small);
        add_flag(text, "internal", buffer.internal);
        if (!buffer.contents.empty()) add_quoted(text += " contents=", buffer.contents);
        text += '\n';
    }
}

void add_instruction(std::string& text, const Instruction& instruction, Value value) {
    const auto out = std::back_inserter(text);
    const Op op = instruction.op;
    if (instruction.type != Type::none || op == Op::begin_loop || op == Op::begin_block) {
        fmt::format_to(out, "%{} = ", value);
    }
    text += info(op).name;
    add_flag(text, name_of(instruction.type), instruction.type != Type::none);
    for (const Value operand : instruction.inputs()) fmt::format_to(out, " %{}", operand);

    if (op == Op::constant) {
        text.append(" ").append(print(instruction.type, instruction.immediate));
    } else if (immediate_name(op) != "immediate" || instruction.immediate != 0) {
        fmt::format_to(out, " {}={}", immediate_name(op), instruction.immediate);
    }
    if (is_access(op) || op == Op::forget) {
        fmt::format_to(out, " buffer={}", instruction.access.buffer);
        add_field(text, "scale", instruction.access.scale);
        add_field(text, "offset", instruction.access.offset);
        add_field(text, "alignment", instruction.access.alignment, 1);
    }
    add_flag(text, "no_overflow", instruction.no_overflow);
}

} // namespace

std::string print(Type type, std::uint64_t bits) {
    if (type == Type::f32) return print_real<float>(static_cast<std::uint32_t>(bits));
    if (type == Type::f64) return print_real<double>(bits);
    if (type == Type::boolean) return bits != 0 ? "true" : "false";
    return is_signed(type) ? std::to_string(integer_value(type, bits)) : std::to_string(bits);
}

std::string print(const Kernel& kernel, Value value) {
    std::string text;
    add_instruction(text, kernel[value], value);
    return text;
}

std::string print(const Kernel& kernel) {
    std::string text;
    add_header(text, kernel);
    std::size_t depth = 0;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        if (depth > 0 && (instruction.op == Op::begin_else || instruction.op == Op::end)) --depth;
        text.append(2 * std::min(depth, deepest_indent), ' ');
        add_instruction(text, instruction, value);
        add_field(text, "site", instruction.site);
        text += '\n';
        if (begins_region(instruction.op) || instruction.op == Op::begin_else) ++depth;
    }
    return text;
}

} // namespace lambent::jit
