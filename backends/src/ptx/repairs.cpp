#include "backends/src/ptx/repairs.hpp"

#include <fmt/format.h>

#include <algorithm>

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

/// When it unrolls a loop that counts down to `-x`, the assembler drops the sign, and the loop runs on to the wrong
/// end.
std::string as_complement_and_increment(const Line& negation) {
    const std::string_view width = negation.word.substr(negation.word.size() - 2);
    const std::string_view target = split(negation.rest.substr(0, negation.rest.find(','))).word;
    const std::size_t end = negation.rest.find(';');
    return fmt::format("{0}not.b{1}{2};\n{0}add.s{1} \t{3}, {3}, 1{4}", negation.indent, width,
                       negation.rest.substr(0, end), target, negation.rest.substr(end));
}

/// The assembler turns a choice between the floats 1 or -1 and -0 into a conversion of the condition, which gives +0.
std::string as_choice_of_bits(const Line& choice) { return fmt::format("{}selp.b32{}", choice.indent, choice.rest); }

bool is_retried_atomic(std::string_view word) {
    return (word.starts_with("atom.") || word.starts_with("red.")) && word.find(".shared.") != std::string_view::npos &&
           (word.ends_with("64") || word.ends_with(".f32"));
}

/// In shared memory, the assembler makes a loop of an atomic operation on a float or on 64 bits. If that is the first
/// thing in another loop, the two become one, and the threads that retry still share the outer counter with those that
/// went on. So something has to come first: this signals no event to the profiler, and is never moved or dropped.
std::string after_idle_instruction(const Line& atomic) {
    return fmt::format("{0}pmevent.mask \t0;\n{0}{1}{2}", atomic.indent, atomic.word, atomic.rest);
}

} // namespace

std::string repair(std::string_view code) {
    const bool has_negative_zero = code.find("0f80000000") != std::string_view::npos;
    std::string result;
    while (!code.empty()) {
        const std::string_view text = code.substr(0, std::min(code.find('\n'), code.size() - 1) + 1);
        code.remove_prefix(text.size());
        const Line line = split(text);
        if (line.word == "neg.s16" || line.word == "neg.s32" || line.word == "neg.s64") {
            result += as_complement_and_increment(line);
        } else if (line.word == "selp.f32" && has_negative_zero) {
            result += as_choice_of_bits(line);
        } else if (is_retried_atomic(line.word)) {
            result += after_idle_instruction(line);
        } else {
            result += text;
        }
    }
    return result;
}

} // namespace lambent::backends::ptx
