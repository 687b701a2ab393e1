#include "backends/src/gpu/ptx_repairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <unordered_map>

namespace lambent::backends::ptx {
namespace {

constexpr std::string_view blanks = " \t";

/// Such as "\tneg.s32 \t%r2, %r1;\n", in which the word is "neg.s32".
struct Line {
    std::string_view indent, word, rest;
};

Line split(std::string_view text) {
    const std::size_t begin = std::min(text.find_first_not_of(blanks), text.size());
    const std::size_t end = std::min(text.find_first_of(blanks, begin), text.size());
    return {text.substr(0, begin), text.substr(begin, end - begin), text.substr(end)};
}

/// What replaces an operation on integers, or nothing. `{d}` is its result, and `{a}` and `{b}` are its operands.
std::string_view integer_replacement(std::string_view word) {
    // When it unrolls a loop that counts down to `-x`, the assembler drops the sign, and the loop runs on to the wrong
    // end.
    if (word == "neg.s16" || word == "neg.s32" || word == "neg.s64") {
        return "not.b{bits} {d}, {a}; add.s{bits} {d}, {d}, 1;";
    }
    // It takes a magnitude never to be negative, but that of the lowest number is.
    if (word == "abs.s16") return "{{ .reg .b32 x; cvt.s32.s16 x, {a}; abs.s32 x, x; cvt.u16.u32 {d}, x; }}";
    if (word == "abs.s32" || word == "abs.s64") {
        return "{{ .reg .b{bits} x; not.b{bits} x, {a}; add.s{bits} x, x, 1; max.s{bits} {d}, {a}, x; }}";
    }
    // It works on both halves of a register at once, and can then answer a comparison from the unused half.
    if (word == "min.s16" || word == "max.s16" || word == "min.u16" || word == "max.u16") {
        return "{{ .reg .b32 x, y; cvt.{sign}32.{sign}16 x, {a}; cvt.{sign}32.{sign}16 y, {b}; "
               "{name}.{sign}32 x, x, y; cvt.u16.u32 {d}, x; }}";
    }
    return {};
}

std::string replaced(const Line& line, std::string_view replacement) {
    const std::size_t end = line.rest.find(';');
    std::string_view list = line.rest.substr(0, end);
    std::array<std::string_view, 3> operands;
    for (std::string_view& operand : operands) {
        operand = split(list.substr(0, list.find(','))).word;
        list.remove_prefix(std::min(list.find(','), list.size() - 1) + 1);
    }
    const std::string code =
        fmt::format(fmt::runtime(replacement), fmt::arg("name", line.word.substr(0, 3)), fmt::arg("sign", line.word[4]),
                    fmt::arg("bits", line.word.substr(5)), fmt::arg("d", operands[0]), fmt::arg("a", operands[1]),
                    fmt::arg("b", operands[2]));
    return fmt::format("{}{}{}", line.indent, code, line.rest.substr(end + 1));
}

/// The assembler turns a choice between the floats 1 or -1 and -0 into a conversion of the condition, which gives +0.
std::string as_choice_of_bits(const Line& choice) { return fmt::format("{}selp.b32{}", choice.indent, choice.rest); }

bool is_retried_atomic(std::string_view word) {
    return (word.starts_with("atom.") || word.starts_with("red.")) && word.find(".shared.") != std::string_view::npos &&
           (word.ends_with("64") || word.ends_with(".f32"));
}

/// In shared memory, the assembler makes a loop of an atomic operation on a float or on 64 bits. If that is the first
/// thing in another loop, the two become one, and the threads that retry still share the outer counter with those that
/// went on. So something has to come first.
std::string after_idle_instruction(const Line& atomic) {
    return fmt::format("{0}{1}\n{0}{2}{3}", atomic.indent, idle_instruction, atomic.word, atomic.rest);
}

/// How often each register is named.
std::unordered_map<std::string_view, int> count_registers(std::string_view code) {
    std::unordered_map<std::string_view, int> counts;
    for (std::size_t at = code.find('%'); at != std::string_view::npos; at = code.find('%', at + 1)) {
        ++counts[code.substr(at, code.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789", at + 1) - at)];
    }
    return counts;
}

/// In code that is to be linked, the assembler waits for an atomic operation's result even if nothing uses it.
std::optional<std::string> as_reduction(const Line& atomic, const std::unordered_map<std::string_view, int>& counts) {
    const auto has = [&](std::string_view part) { return atomic.word.find(part) != std::string_view::npos; };
    if (!atomic.word.starts_with("atom.") || !has(".global.") || has(".cas.") || has(".exch.") || has(".acq"))
        return std::nullopt;
    const std::size_t comma = atomic.rest.find(',');
    const auto result = counts.find(split(atomic.rest.substr(0, comma)).word);
    if (result == counts.end() || result->second != 1) return std::nullopt;
    return fmt::format("{}red{}{}", atomic.indent, atomic.word.substr(atomic.word.find('.')),
                       atomic.rest.substr(comma + 1));
}

} // namespace

std::string repair(std::string_view code) {
    const bool has_negative_zero = code.find("0f80000000") != std::string_view::npos;
    const auto counts = count_registers(code.find("atom.") != std::string_view::npos ? code : "");
    std::string result;
    while (!code.empty()) {
        const std::string_view text = code.substr(0, std::min(code.find('\n'), code.size() - 1) + 1);
        code.remove_prefix(text.size());
        const Line line = split(text);
        if (const std::string_view replacement = integer_replacement(line.word); !replacement.empty()) {
            result += replaced(line, replacement);
        } else if (line.word == "selp.f32" && has_negative_zero) {
            result += as_choice_of_bits(line);
        } else if (line.word.starts_with("setp.") && line.word.find(".ftz.bf16") != std::string_view::npos) {
            // LLVM asks these to flush denormals as floats do, which PTX cannot.
            result += std::string(text).erase(text.find(".ftz"), std::size(".ftz") - 1);
        } else if (is_retried_atomic(line.word)) {
            result += after_idle_instruction(line);
        } else {
            result += as_reduction(line, counts).value_or(std::string(text));
        }
    }
    return result;
}

} // namespace lambent::backends::ptx
