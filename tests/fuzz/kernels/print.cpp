#include "program.hpp"

#include <fmt/format.h>

#include <cmath>

namespace fuzz {
namespace {

using Style = Window::Style;

std::string_view name_of(Intrinsic intrinsic) {
#define FUZZ_ATOMIC_NAME(name) "atomic_" #name,
#define FUZZ_NAME(name) #name,
    constexpr std::array names{FUZZ_ATOMIC_UPDATES(FUZZ_ATOMIC_NAME) "atomic_compare_exchange", "atomic_load",
                               "atomic_store",
                               FUZZ_SHUFFLES(FUZZ_NAME) FUZZ_VOTES(FUZZ_NAME) FUZZ_SUMS(FUZZ_NAME) "block_first"};
#undef FUZZ_NAME
#undef FUZZ_ATOMIC_NAME
    return names[std::size_t(intrinsic)];
}

std::string slice(const Cut& cut) {
    return cut.is_whole() ? "{}" : fmt::format("{{{}, {}, {}}}", cut.first, cut.end(), cut.step);
}

class Printer {
public:
    explicit Printer(const Program& program) : program_(program) {}

    std::string run() {
        const std::vector<bool> arrays = used_arrays(program_);
        for (std::size_t number = 0; number < arrays.size(); ++number) {
            if (!arrays[number]) continue;
            const Storage& storage = program_.storages[number];
            line(fmt::format("Array<{}> a{}({}); // {}", name_of(storage.type), number, count_of(storage),
                             sample(storage)));
        }
        declare_windows(false);
        if (program_.rank == 0) {
            open(fmt::format("launch(Grid{{.blocks = {{{}}}, .threads = {{{}}}}}, [&]", fmt::join(program_.size, ", "),
                             fmt::join(program_.threads, ", ")));
        } else {
            constexpr std::array<std::string_view, 3> items{"Index i0", "Index i1", "Index i2"};
            open(fmt::format("launch({{{}}}, [&]({})", fmt::join(std::span(program_.size).first(program_.rank), ", "),
                             fmt::join(std::span(items).first(program_.rank), ", ")));
        }
        declare_windows(true);
        write(program_.body);
        close(fmt::format(", {{.math = Math::{}{}}});", program_.fuses ? "standard" : "strict",
                          program_.bounds_check ? ", .bounds_check = true" : ""));
        return text_;
    }

private:
    static std::size_t count_of(const Storage& storage) { return storage.bytes.size() / size_of(storage.type); }

    static std::string sample(const Storage& storage) {
        std::vector<std::string> numbers;
        for (std::size_t k = 0; k < std::min<std::size_t>(count_of(storage), 4); ++k) {
            numbers.push_back(print(read_number(storage.type, &storage.bytes[k * size_of(storage.type)])));
        }
        return fmt::format("{}{}", fmt::join(numbers, ", "), count_of(storage) > numbers.size() ? ", ..." : "");
    }

    void line(const std::string& text) { text_ += std::string(4 * depth_, ' ') + text + '\n'; }

    void open(const std::string& head) {
        line(head + " {");
        ++depth_;
    }

    void close(const std::string& tail = {}) {
        --depth_;
        line('}' + tail);
    }

    void declare_windows(bool in_kernel) {
        const std::vector<bool> used = used_windows(program_);
        for (std::size_t number = 0; number < used.size(); ++number) {
            const Window& window = program_.windows[number];
            if (used[number] && (window.style == Style::in_kernel) == in_kernel &&
                program_.storages[window.storage].space != Space::local) {
                declare_window(static_cast<int>(number));
            }
        }
    }

    void declare_window(int number) {
        const Window& window = program_.windows[number];
        const Storage& storage = program_.storages[window.storage];
        std::string view =
            fmt::format(fmt::runtime(window.style == Style::in_kernel ? "View(a{})" : "a{}"), window.storage);
        if (storage.space == Space::constant) view = fmt::format("constant(std::array{{{}}})", sample(storage));
        if (storage.space == Space::shared || storage.space == Space::local) {
            view = fmt::format("{}<{}>({})", storage.space == Space::shared ? "shared" : "local", name_of(storage.type),
                               count_of(storage));
        }
        if (window.type != storage.type) view += fmt::format(".as<{}>()", name_of(window.type));
        if (window.style == Style::of_vecs) view += fmt::format(".as<Vec<{}, 4>>()", name_of(window.type));
        const Cut& first = window.cuts.front();
        const Cut& last = window.cuts.back();
        if (window.rank() == 2 && window.style != Style::of_vecs) {
            view += fmt::format(".reshape({}, {})", first.length, last.length);
            if (!first.is_whole() || !last.is_whole()) view += fmt::format(".slice({}, {})", slice(first), slice(last));
        } else if (!first.is_whole()) {
            view += fmt::format(".slice({})", slice(first));
        }
        line(fmt::format("auto w{} = {}{};", number, view, window.transposed ? ".transposed()" : ""));
    }

    static std::string coordinate(const Expression& expression) {
        constexpr std::array names{"i", "thread_idx", "block_idx", "block_dim", "grid_dim", "global_idx"};
        if (Coordinate(expression.number) == Coordinate::item) return fmt::format("i{}", expression.axis);
        if (Coordinate(expression.number) == Coordinate::lane_id) return "lane_id()";
        return fmt::format("{}().{}", names[expression.number], "xyz"[expression.axis]);
    }

    std::string element(const Expression& expression, const std::vector<std::string>& parts) const {
        const Window& window = program_.windows[expression.number];
        std::string view = fmt::format("w{}", expression.number);
        if (expression.alternative >= 0)
            view = fmt::format("select({}, {}, w{})", parts.back(), view, expression.alternative);
        if (window.rank() == 1 && window.style == Style::by_rows) return fmt::format("{}.from({})[0]", view, parts[0]);
        if (window.rank() == 1) return fmt::format("{}[{}]", view, parts[0]);
        const auto* form = window.style == Style::by_rows   ? "{}.row({})[{}]"
                           : window.style == Style::of_vecs ? "{}[{}][{}]"
                                                            : "{}({}, {})";
        return fmt::format(fmt::runtime(form), view, parts[0], parts[1]);
    }

    static std::string operation(const Expression& expression, const std::vector<std::string>& parts) {
        const auto [spelling, family] = info(expression.operation);
        if (is_operator(expression.operation)) return fmt::format("({} {} {})", parts[0], spelling, parts[1]);
        if (expression.operation == Operation::negate) return fmt::format("-({})", parts[0]);
        if (expression.operation == Operation::bit_not) return '~' + parts[0];
        std::string call = fmt::format("{}({})", spelling, fmt::join(parts, ", "));
        if (family != Family::extremum || !is_real(expression.type)) return call;
        return fmt::format("({} + {})", call, print(Number(expression.type, 0)));
    }

    std::vector<std::string> texts(const std::vector<Expression>& expressions) const {
        std::vector<std::string> result;
        result.reserve(expressions.size());
        for (const Expression& expression : expressions) result.push_back(text(expression));
        return result;
    }

    std::string text(const Expression& expression) const {
        using Kind = Expression::Kind;
        const std::vector<std::string> parts = texts(expression.operands);
        switch (expression.kind) {
        case Kind::constant: {
            std::string number = print(Number(expression.type, expression.bits));
            if (expression.bits == expression.other_bits) return number;
            return fmt::format("changing({}, {})", number, print(Number(expression.type, expression.other_bits)));
        }
        case Kind::variable: return fmt::format("v{}", expression.number);
        case Kind::coordinate: return coordinate(expression);
        case Kind::extent: return fmt::format("w{}.shape({})", expression.number, expression.axis);
        case Kind::element: return element(expression, parts);
        case Kind::operation: return operation(expression, parts);
        case Kind::cast: return fmt::format("cast<{}>({})", name_of(expression.type), parts[0]);
        case Kind::bit_cast: return fmt::format("bit_cast<{}>({})", name_of(expression.type), parts[0]);
        case Kind::select: return fmt::format("select({})", fmt::join(parts, ", "));
        case Kind::lazy_select:
            return fmt::format("select({}, [&] {{ return {}; }}, [&] {{ return {}; }})", parts[0], parts[1], parts[2]);
        case Kind::both: return fmt::format("({} && {})", parts[0], parts[1]);
        case Kind::either: return fmt::format("({} || {})", parts[0], parts[1]);
        case Kind::logical_not: return '!' + parts[0];
        }
        throw std::logic_error("no such expression");
    }

    void write(const Block& block) {
        for (const Statement& statement : block) write(statement);
    }

    void write(const Statement& statement) {
        using Kind = Statement::Kind;
        const std::vector<std::string> parts = texts(statement.values);
        const std::string list = fmt::format("{}", fmt::join(parts, ", "));
        const std::string declaration = fmt::format("Var<{}> v{}", name_of(statement.type), statement.number);
        switch (statement.kind) {
        case Kind::let: return line(fmt::format("const {} = {};", declaration, list));
        case Kind::declare: return line(fmt::format("{}{}{};", declaration, parts.empty() ? "" : " = ", list));
        case Kind::atomic:
        case Kind::collective:
            return line(fmt::format("{}{}({});",
                                    statement.intrinsic == Intrinsic::atomic_store ? "" : declaration + " = ",
                                    name_of(statement.intrinsic), list));
        case Kind::call:
            open(declaration + " = call([&]");
            write(statement.body);
            line(fmt::format("return {};", list));
            return close(");");
        case Kind::range: open(fmt::format("for (auto v{} : range({}))", statement.number, list)); break;
        case Kind::repeat: open(fmt::format("$for ({} = 0, {}, ++v{})", declaration, list, statement.number)); break;
        case Kind::branch: open(fmt::format("$if ({})", list)); break;
        case Kind::local: return declare_window(statement.number);
        case Kind::assign: return line(fmt::format("{} = {};", parts[0], parts[1]));
        case Kind::break_loop: return line("$break;");
        case Kind::continue_loop: return line("$continue;");
        case Kind::return_early: return line(fmt::format("$return({});", list));
        case Kind::exit: return line("$exit;");
        case Kind::sync_threads: return line("sync_threads();");
        case Kind::sync_warp: return line("sync_warp();");
        case Kind::fence: return line("fence();");
        }
        write(statement.body);
        if (!statement.otherwise.empty()) {
            --depth_;
            open("} else");
            write(statement.otherwise);
        }
        close();
    }

    const Program& program_;
    std::string text_;
    std::size_t depth_ = 0;
};

} // namespace

std::string print(Number value) {
    switch (value.type) {
    case Type::boolean: return value.bits != 0 ? "true" : "false";
    case Type::i32: return fmt::format("{}", value.as<int>());
    case Type::u32: return fmt::format("{}U", value.bits);
    case Type::i64: return fmt::format("{}L", value.as<std::int64_t>());
    case Type::u64: return fmt::format("{}UL", value.bits);
    case Type::f32:
        if (std::isfinite(value.as<float>())) return fmt::format("{:#}f", value.as<float>());
        break;
    case Type::f64:
        if (std::isfinite(value.as<double>())) return fmt::format("{:#}", value.as<double>());
        break;
    default: break;
    }
    return fmt::format("{}({})", name_of(value.type), value_of<double>(value));
}

std::string print(const Program& program) { return Printer(program).run(); }

} // namespace fuzz
