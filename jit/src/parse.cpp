#include "jit/src/evaluate.hpp"
#include "jit/src/source.hpp"
#include "jit/src/text.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <functional>
#include <unordered_map>

namespace lambent::jit {
namespace {

/// What is left of one line, read from the front.
class Line {
public:
    Line(std::string_view text, std::size_t number) : rest_(text), number_(number) { skip_spaces(); }

    bool done() const { return rest_.empty(); }
    bool starts_with(std::string_view prefix) const { return rest_.starts_with(prefix); }

    [[noreturn]] void fail(std::string_view needed, std::string_view got) const {
        throw Error(fmt::format("cannot read line {} of a kernel's text: needed {}, got \"{}\"", number_, needed,
                                support::printable(got.substr(0, 40))));
    }

    void finish() const {
        if (!done()) fail("the end of the line", rest_);
    }

    std::string_view word() { return take(std::min(rest_.find_first_of(" ,"), rest_.size())); }

    bool flag(std::string_view name) {
        if (rest_.substr(0, rest_.find(' ')) != name) return false;
        word();
        return true;
    }

    void expect(std::string_view name) {
        if (!flag(name)) fail(fmt::format("\"{}\"", name), rest_);
    }

    /// Passes `name=`, if that is next.
    bool key(std::string_view name) {
        if (!rest_.starts_with(name) || !rest_.substr(name.size()).starts_with('=')) return false;
        rest_.remove_prefix(name.size() + 1);
        return true;
    }

    template <class Number, class... Base>
    Number convert(std::string_view text, Base... base) const {
        Number number{};
        const char* const end = std::to_address(text.end());
        const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number, base...);
        if (error != std::errc{} || stop != end) fail("a number in range", text);
        return number;
    }

    template <class Number>
    Number number() {
        return convert<Number>(word());
    }

    template <class Number>
    void field(std::string_view name, Number& value) {
        if (key(name)) value = number<Number>();
    }

    template <class Enum, class Table, class Name = std::identity>
    Enum choice(std::string_view what, const Table& table, Name name = {}) {
        const std::string_view text = word();
        const auto found = std::ranges::find(table, text, name);
        if (found == table.end()) fail(what, text);
        return static_cast<Enum>(found - table.begin());
    }

    Type type() { return choice<Type>("a type", type_table, &TypeInfo::name); }

    std::string quoted() {
        const std::size_t close = rest_.find('"', 1);
        if (!starts_with("\"") || close == std::string_view::npos) fail("a quoted text", rest_);
        const std::string_view text = take(close + 1).substr(1, close - 1);
        std::string bytes;
        for (std::size_t at = 0; at < text.size(); ++at) {
            if (text[at] == '\\') {
                bytes += static_cast<char>(convert<std::uint8_t>(text.substr(at + 1, 2), 16));
                at += 2;
            } else {
                bytes += text[at];
            }
        }
        return bytes;
    }

private:
    void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" ,"), rest_.size())); }

    std::string_view take(std::size_t length) {
        const std::string_view taken = rest_.substr(0, length);
        rest_.remove_prefix(length);
        skip_spaces();
        return taken;
    }

    std::string_view rest_;
    std::size_t number_;
};

std::uint64_t read_constant(Line& line, Type type) {
    if (type == Type::boolean) {
        return line.choice<std::uint64_t>("true or false", std::array<std::string_view, 2>{"false", "true"});
    }
    const std::string_view text = line.word();
    if (text.starts_with("0x")) return line.convert<std::uint64_t>(text.substr(2), 16);
    if (type == Type::f32) return std::bit_cast<std::uint32_t>(line.convert<float>(text));
    if (type == Type::f64) return std::bit_cast<std::uint64_t>(line.convert<double>(text));
    if (!is_signed(type)) return line.convert<std::uint64_t>(text);
    const auto number = line.convert<std::int64_t>(text);
    const std::uint64_t bits = truncate(type, static_cast<std::uint64_t>(number));
    if (integer_value(type, bits) != number) line.fail("a number in range", text);
    return bits;
}

void read_position(Line& line, std::size_t position) {
    const std::string_view text = line.word();
    if (line.convert<std::size_t>(text) != position) line.fail(fmt::format("number {}", position), text);
}

class Parser {
public:
    Kernel run(std::string_view text) {
        bool has_header = false;
        for (std::size_t number = 1; !text.empty(); ++number) {
            const std::size_t length = std::min(text.find('\n'), text.size());
            Line line(text.substr(0, length), number);
            text.remove_prefix(std::min(length + 1, text.size()));
            if (line.done() || line.starts_with("#")) continue;
            if (!has_header) {
                read_header(line);
                has_header = true;
            } else if (line.flag("parameter")) {
                read_parameter(line);
            } else if (line.flag("buffer")) {
                read_buffer(line);
            } else {
                read_instruction(line);
            }
            line.finish();
        }
        if (!has_header) Line("", 1).expect("kernel");
        return std::move(kernel_);
    }

private:
    void read_header(Line& line) {
        line.expect("kernel");
        kernel_.name = line.quoted();
        if (line.key("math")) kernel_.math = line.choice<Math>("standard, strict or fast", math_names);
        line.field("rank", kernel_.rank);
        if (line.key("block")) {
            for (int& threads : kernel_.block) threads = line.number<int>();
        }
        kernel_.small_extent = line.flag("small_extent");
        kernel_.fills_device = line.flag("fills_device");
    }

    void read_parameter(Line& line) {
        read_position(line, kernel_.parameters.size());
        Parameter& parameter = kernel_.parameters.emplace_back();
        parameter.type = line.type();
        line.field("source", parameter.source);
        line.field("lowest", parameter.lowest);
        line.field("highest", parameter.highest);
        line.field("multiple_of", parameter.multiple_of);
    }

    void read_buffer(Line& line) {
        read_position(line, kernel_.buffers.size());
        Buffer& buffer = kernel_.buffers.emplace_back();
        buffer.space = line.choice<Space>("an address space", space_names);
        line.field("source", buffer.source);
        line.field("alignment", buffer.alignment);
        line.field("bytes", buffer.bytes);
        buffer.aliased = line.flag("aliased");
        buffer.small = line.flag("small");
        buffer.internal = line.flag("internal");
        if (line.key("contents")) buffer.contents = line.quoted();
    }

    void read_instruction(Line& line) {
        const std::string_view name = line.starts_with("%") ? line.word() : "";
        if (!name.empty()) line.expect("=");
        Instruction instruction{.op = line.choice<Op>("an operation", op_table, &OpInfo::name)};
        const Op op = instruction.op;
        if (!name.empty() && op != Op::begin_loop && op != Op::begin_block) instruction.type = line.type();
        for (Value& operand : instruction.inputs()) {
            const std::string_view operand_name = line.word();
            const auto found = values_.find(operand_name);
            if (found == values_.end()) line.fail("an earlier value", operand_name);
            operand = found->second;
        }
        if (op == Op::constant) {
            instruction.immediate = read_constant(line, instruction.type);
        } else {
            line.field(immediate_name(op), instruction.immediate);
        }
        line.field("buffer", instruction.access.buffer);
        line.field("scale", instruction.access.scale);
        line.field("offset", instruction.access.offset);
        line.field("alignment", instruction.access.alignment);
        instruction.no_overflow = line.flag("no_overflow");
        line.field("site", instruction.site);

        if (op == Op::feed || op == Op::phi) {
            // The bound keeps a damaged text from asking for gigabytes of tables.
            constexpr std::uint64_t slot_limit = 1 << 24;
            if (instruction.immediate >= slot_limit) line.fail("a smaller slot", std::to_string(instruction.immediate));
            kernel_.slot_count = std::max(kernel_.slot_count, static_cast<std::uint32_t>(instruction.immediate + 1));
        }
        if (!name.empty() && !values_.emplace(name, static_cast<Value>(kernel_.code.size())).second) {
            line.fail("a new name", name);
        }
        kernel_.code.push_back(instruction);
    }

    Kernel kernel_;
    std::unordered_map<std::string_view, Value> values_;
};

} // namespace

Kernel parse(std::string_view text) {
    const StandardFloatMode mode;
    return Parser().run(text);
}

} // namespace lambent::jit
