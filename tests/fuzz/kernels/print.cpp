#include "program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace fuzz {
namespace {

using Style = Window::Style;

std::string_view name_of(Intrinsic intrinsic) {
#define FUZZ_ATOMIC_NAME(name) "atomic_" #name,
#define FUZZ_NAME(name) #name,
    constexpr std::array names{FUZZ_ATOMIC_UPDATES(FUZZ_ATOMIC_NAME) "atomic_compare_exchange", "atomic_load",
                               "atomic_store", "locked_add",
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
    explicit Printer(const Program& program) : program_(program), passed_(passed_arrays(program)) {}

    std::string run() {
        const std::vector<bool> arrays = used_arrays(program_);
        for (std::size_t number = 0; number < arrays.size(); ++number) {
            if (!arrays[number]) continue;
            const Storage& storage = program_.storages[number];
            line(fmt::format("Array<{}> a{}({}); // {}{}", name_of(storage.type), number, storage.count(),
                             storage.is_input ? "an input: " : "", sample(storage)));
        }
        declare_windows(false);
        const std::string call = program_.is_kernel ? write_kernel() : "";
        if (program_.replays > 0) open("const Graph graph([&]");
        if (program_.calls > 1 || program_.is_kernel) {
            open(fmt::format("for (int call_number = 0; call_number < {}; ++call_number)", program_.calls));
        }
        if (program_.is_kernel) {
            line(call);
        } else {
            write_lambda(fmt::format("launch({}, ", domain()), {});
        }
        if (program_.calls > 1 || program_.is_kernel) close();
        if (program_.replays > 0) {
            close(");");
            line(fmt::format("for (int replay = 0; replay < {}; ++replay) graph.replay();", program_.replays));
        }
        return text_.find("Record") == std::string::npos ? text_ : std::string(record_source) + text_;
    }

private:
    std::string domain() const {
        if (program_.rank > 0)
            return fmt::format("{{{}}}", fmt::join(std::span(program_.size).first(program_.rank), ", "));
        return fmt::format("Grid{{.blocks = {{{}}}, .threads = {{{}}}}}", fmt::join(program_.size, ", "),
                           fmt::join(program_.threads, ", "));
    }

    /// The lambda and the options, after `head`.
    void write_lambda(const std::string& head, std::vector<std::string> parameters) {
        for (int axis = program_.rank; axis-- > 0;)
            parameters.insert(parameters.begin(), fmt::format("Index i{}", axis));
        open(fmt::format("{}[&]({})", head, fmt::join(parameters, ", ")));
        declare_windows(true);
        write(program_.body);
        const char* math = program_.math == Math::fast ? "fast" : program_.math == Math::strict ? "strict" : "standard";
        close(fmt::format(", {{.math = Math::{}{}}});", math, program_.bounds_check ? "" : ", .bounds_check = false"));
    }

    /// Declares the Kernel with the parameters that it uses, and gives a call of it.
    std::string write_kernel() {
        std::set<Type> types;
        Program copy = program_;
        each_expression(copy, [&](const Expression& expression) {
            if (expression.kind == Expression::Kind::argument) types.insert(expression.type);
        });
        std::vector<std::string> parameters;
        std::vector<std::string> arguments{domain()};
        for (const Type type : types) {
            parameters.push_back(fmt::format("Var<{}> p{}", name_of(type), int(type)));
            arguments.push_back(fmt::format("call_number % 2 == 0 ? {} : {}",
                                            literal(type, program_.argument(0, type).data()),
                                            literal(type, program_.argument(1, type).data())));
        }
        for (const int number : passed_.windows) {
            if (number < 0) continue;
            const Window& window = program_.windows[number];
            parameters.push_back(fmt::format("View<{}, {}> w{}", name_of(window.type), window.rank(), number));
            arguments.push_back(fmt::format("w{}", number));
        }
        for (const int number : passed_.storages) {
            parameters.push_back(fmt::format("View<uint8_t> b{}", number));
            arguments.push_back(fmt::format("a{}.as<uint8_t>()", number));
        }
        write_lambda("const Kernel kernel(frozen, ", parameters);
        const bool moves = program_.calls > 1 && program_.replays == 0;
        return fmt::format("kernel({});{}", fmt::join(arguments, ", "),
                           moves ? " // with a new copy of each array" : "");
    }

    bool is_cut_in_kernel(int window) const {
        if (program_.is_kernel) return std::ranges::count(passed_.windows, window) == 0;
        return program_.windows[window].style == Style::in_kernel;
    }

    static std::string nested(std::string_view form, const std::vector<std::string>& parts) {
        return fmt::format(fmt::runtime(form), parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6],
                           parts[7]);
    }

    static std::string literal(Type type, const std::uint8_t* bytes) {
        std::vector<std::string> parts;
        for (const Member& member : members_of(type))
            parts.push_back(print(read_number(member.type, bytes + member.offset)));
        return type == Type::record ? nested("Record{{{}, {}, {{{}, {}}}, {{{}, {}}}, {{{}, {}}}}}", parts) : parts[0];
    }

    static std::string sample(const Storage& storage) {
        std::vector<std::string> numbers;
        const std::size_t most = storage.space == Space::constant ? storage.count() : 4;
        for (std::size_t k = 0; k < std::min(storage.count(), most); ++k) {
            numbers.push_back(literal(storage.type, &storage.bytes[k * size_of(storage.type)]));
        }
        return fmt::format("{}{}", fmt::join(numbers, ", "), storage.count() > numbers.size() ? ", ..." : "");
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
            if (used[number] && is_cut_in_kernel(static_cast<int>(number)) == in_kernel &&
                program_.storages[window.storage].space != Space::local) {
                declare_window(static_cast<int>(number));
            }
        }
    }

    void declare_window(int number) {
        const Window& window = program_.windows[number];
        const Storage& storage = program_.storages[window.storage];
        std::string view = fmt::format(fmt::runtime(is_cut_in_kernel(number) ? "View(a{})" : "a{}"), window.storage);
        const bool from_bytes = program_.is_kernel && storage.space == Space::global && is_cut_in_kernel(number);
        if (from_bytes) view = fmt::format("b{}", window.storage);
        if (storage.space == Space::constant) view = fmt::format("constant(std::array{{{}}})", sample(storage));
        if (storage.space == Space::shared || storage.space == Space::local) {
            view = fmt::format("{}<{}>({})", storage.space == Space::shared ? "shared" : "local", name_of(storage.type),
                               storage.count());
        }
        if (window.type != storage.type || from_bytes) view += fmt::format(".as<{}>()", name_of(window.type));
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
        if (!chooses(family) || !is_real(expression.type)) return call;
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
            if (expression.type == Type::record) return "Var<Record>(Record{})";
            std::string number = print(Number(expression.type, expression.bits));
            if (expression.bits == expression.other_bits) return number;
            return fmt::format("changing({}, {})", number, print(Number(expression.type, expression.other_bits)));
        }
        case Kind::variable: return fmt::format("v{}", expression.number);
        case Kind::coordinate: return coordinate(expression);
        case Kind::extent: return fmt::format("w{}.shape({})", expression.number, expression.axis);
        case Kind::element: return element(expression, parts);
        case Kind::argument: return fmt::format("p{}", int(expression.type));
        case Kind::member:
            if (parts.size() == 1)
                return fmt::format("{}.{}", parts[0], members_of(Type::record)[expression.number].path);
            return fmt::format("{}.{}[{}]", parts[0], expression.number == first_count ? "counts" : "at", parts[1]);
        case Kind::braces:
            if (parts.size() == 2) return fmt::format("Var<Record>{{{}}}", fmt::join(parts, ", "));
            return nested("Var<Record>{{{}, {}, Var<std::array<int, 2>>{{{}, {}}}, Var<Part>{{{}, {}}}, "
                          "Var<Vec<float, 2>>{{{}, {}}}}}",
                          parts);
        case Kind::operation: return operation(expression, parts);
        case Kind::cast: return fmt::format("cast<{}>({})", name_of(expression.type), parts[0]);
        case Kind::bit_cast: return fmt::format("bit_cast<{}>({})", name_of(expression.type), parts[0]);
        case Kind::select: return fmt::format("select({})", fmt::join(parts, ", "));
        case Kind::lazy_select:
            return fmt::format("select({}, [&] {{ return {}; }}, [&] {{ return {}; }})", parts[0], parts[1], parts[2]);
        case Kind::both: return fmt::format("({} && {})", parts[0], parts[1]);
        case Kind::either: return fmt::format("({} || {})", parts[0], parts[1]);
        case Kind::logical_not: return '!' + parts[0];
        case Kind::detach: return fmt::format("detach({})", parts[0]);
        case Kind::linked:
        case Kind::slope: break;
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
            if (statement.intrinsic == Intrinsic::locked_add) {
                line(fmt::format("const {} = {};", declaration, parts[1]));
                line(fmt::format("$while (atomic_compare_exchange({}, 0, 1) != 0) {{}}", parts[2]));
                line(fmt::format("fence(); {} += v{}; fence();", parts[0], statement.number));
                return line(fmt::format("atomic_store({}, 0);", parts[2]));
            }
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
    Passed passed_;
    std::string text_;
    std::size_t depth_ = 0;
};

} // namespace

std::string print(Number value) {
    switch (value.type) {
    case Type::boolean: return value.bits != 0 ? "true" : "false";
    case Type::i32: return value.as<int>() == INT32_MIN ? "INT32_MIN" : fmt::format("{}", value.as<int>());
    case Type::u32: return fmt::format("{}U", value.bits);
    case Type::i64:
        return value.as<std::int64_t>() == INT64_MIN ? "INT64_MIN" : fmt::format("{}L", value.as<std::int64_t>());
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

std::string print(const Program& program) {
    const std::string crowd =
        program.is_crowded()
            ? fmt::format("detail::forced_crowd = {{3, {}, 4, 1 << 20, true, true}};\n", program.has_warps())
            : "";
    return fmt::format("detail::schedule_number = {};\n{}{}", program.schedule, crowd, Printer(program).run());
}

} // namespace fuzz
