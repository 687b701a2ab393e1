#include "trace.hpp"

#include "trace_derivatives.hpp"

namespace fuzz {
namespace {

using namespace lambent;
using Style = Window::Style;

/// As with_type, where it may also be a record.
auto with_any_type(Type type, const auto& f) {
    return type == Type::record ? f.template operator()<Record>() : with_type(type, f);
}

template <class T, int Rank = 1>
const View<T, Rank>& restore(const AnyView& view) {
    return *static_cast<const View<T, Rank>*>(view.get());
}

/// `whole` is an Array or a View with one axis.
template <class T>
AnyView cut_window(const auto& whole, const Window& window) {
    if (window.rank() == 1) return erase(View<T>(cut_line(whole, window.cuts[0])));
    return erase(View<T, 2>(cut_matrix(whole, window)));
}

/// One `$break` may be traced only once in a loop, so each of the program's has an instance of its own.
template <int Number = 0>
void jump(const Statement& statement) {
    if constexpr (Number + 1 < jump_limit) {
        if (statement.number != Number) return jump<Number + 1>(statement);
    }
    if (statement.kind == Statement::Kind::break_loop) {
        $break;
    } else {
        $continue;
    }
}

class Tracer {
public:
    Tracer(const Program& program, const Arrays& arrays, Parameters parameters)
        : program_(program), items_(std::move(parameters.items)), numbers_(std::move(parameters.numbers)),
          variables_(program.variable_count), views_(std::move(parameters.views)), bytes_(std::move(parameters.bytes)) {
        bytes_.resize(program.storages.size());
        views_.resize(program.windows.size());
        const std::vector<bool> used = used_windows(program);
        for (std::size_t number = 0; number < used.size(); ++number) {
            const Window& window = program.windows[number];
            if (used[number] && !views_[number] && storage_of(window).space != Space::local)
                views_[number] = open(window, arrays[window.storage]);
        }
    }

    void run() {
        const std::span<const Statement> body = program_.body;
        if (program_.derivative == Derivative::jvp) {
            trace_jvp([&](const Traced& argument) {
                argument_ = argument;
                trace(body);
            });
        } else if (program_.derivative == Derivative::gradient) {
            const Traced slope = trace_gradient([&](const Traced& argument) {
                argument_ = argument;
                trace(body.first(body.size() - 1));
                return value(body.back().values[1]);
            });
            value(body.back().values[0]).as<double>() = slope.as<double>();
        } else {
            trace(body);
        }
    }

private:
    void trace(std::span<const Statement> block) {
        for (const Statement& statement : block) trace(statement);
    }

    const Storage& storage_of(const Window& window) const { return program_.storages[window.storage]; }

    AnyView open(const Window& window, const std::optional<Array<std::uint8_t>>& array) const {
        const AnyView& bytes = bytes_[window.storage];
        if (window.style == Style::of_vecs) {
            return with_one_of<float, int16_t>(window.type, [&]<class T>() {
                if (bytes) return erase(cut_line(restore<uint8_t>(bytes).as<Vec<T, 4>>(), window.cuts[0]));
                return erase(View<Vec<T, 4>>(cut_line(array->as<Vec<T, 4>>(), window.cuts[0])));
            });
        }
        const Storage& storage = storage_of(window);
        return with_any_type(window.type, [&]<class T>() {
            const std::size_t count = storage.bytes.size() / sizeof(T);
            switch (storage.space) {
            case Space::shared: return cut_window<T>(shared<T>(count), window);
            case Space::local: return erase(local<T>(count));
            case Space::constant: {
                T table[16];
                std::memcpy(static_cast<void*>(table), storage.bytes.data(), storage.bytes.size());
                return erase(constant(std::span(table, count)));
            }
            default:
                if (bytes) return cut_window<T>(restore<uint8_t>(bytes).as<T>(), window);
                if (window.style != Style::in_kernel) return cut_window<T>(array->as<T>(), window);
                return cut_window<T>(
                    window.type == storage.type ? View<T>(array->as<T>()) : View(*array).template as<T>(), window);
            }
        });
    }

    /// Calls `f` with the View of a window that is not `of_vecs`.
    template <class T>
    Traced with_view(int number, const auto& f) const {
        const Window& window = program_.windows[number];
        if (storage_of(window).space == Space::constant) return f(restore<const T>(views_[number]));
        return window.rank() == 1 ? f(restore<T>(views_[number])) : f(restore<T, 2>(views_[number]));
    }

    Traced extent(const Expression& expression) const {
        const Window& window = program_.windows[expression.number];
        const auto shape = [&](const auto& view) { return hold(view.shape(expression.axis)); };
        if (window.style != Style::of_vecs) {
            return with_any_type(window.type, [&]<class T>() { return with_view<T>(expression.number, shape); });
        }
        return with_one_of<float, int16_t>(
            window.type, [&]<class T>() { return shape(restore<Vec<T, 4>>(views_[expression.number])); });
    }

    template <class T, int Rank>
    static Traced subscript(const View<T, Rank>& view, std::span<const Traced> index, Style style) {
        return with_one_of<int32_t, uint32_t, int64_t>(index[0].type, [&]<class I>() {
            if constexpr (Rank == 1) {
                if (style == Style::by_rows) return refer_to(view.from(index[0].as<I>())[0]);
                return refer_to(view[index[0].as<I>()]);
            } else {
                if (style == Style::by_rows) return refer_to(view.row(index[0].as<I>())[index[1].as<I>()]);
                return refer_to(view(index[0].as<I>(), index[1].as<I>()));
            }
        });
    }

    Traced component(const Expression& expression, std::span<const Traced> index) const {
        return with_one_of<float, int16_t>(expression.type, [&]<class T>() {
            auto& vec = restore<Vec<T, 4>>(views_[expression.number])[trace_cast(Type::i64, index[0]).as<int64_t>()];
            const Expression& axis = expression.operands[1];
            if (axis.kind == Expression::Kind::constant) return refer_to(vec[axis.bits]);
            return refer_to(vec[trace_cast(Type::i32, index[1]).as<int>()]);
        });
    }

    Traced element(const Expression& expression, std::span<const Traced> operands) const {
        const Style style = program_.windows[expression.number].style;
        if (style == Style::of_vecs) return component(expression, operands);
        return with_any_type(expression.type, [&]<class T>() {
            return with_view<T>(expression.number, [&]<class U, int Rank>(const View<U, Rank>& view) {
                if constexpr (!std::is_const_v<U>) {
                    if (expression.alternative >= 0) {
                        const auto& other = restore<U, Rank>(views_[expression.alternative]);
                        return subscript(select(operands.back().as<bool>(), view, other), operands, style);
                    }
                }
                return subscript(view, operands, style);
            });
        });
    }

    static Traced member(int number, std::span<const Traced> operands) {
        Var<Record>& record = operands[0].as<Record>();
#define FUZZ_MEMBER(path, name) refer_to(record.path),
        Traced part = std::array{FUZZ_MEMBERS(FUZZ_MEMBER)}[number];
#undef FUZZ_MEMBER
        if (operands.size() > 1) {
            const Var<int>& index = operands[1].as<int>();
            part = number == first_count ? refer_to(record.counts[index]) : refer_to(record.at[index]);
        }
        return {part.type, {operands[0].variable, part.variable.get()}};
    }

    static Traced braces(std::span<const Traced> parts) {
        if (parts.size() == 2) return hold(Var<Record>{parts[0].as<bool>(), parts[1].as<Half>()});
        return hold(Var<Record>{parts[0].as<bool>(), parts[1].as<Half>(),
                                Var<std::array<int, 2>>{parts[2].as<int>(), parts[3].as<int>()},
                                Var<Part>{parts[4].as<int8_t>(), parts[5].as<double>()},
                                Var<Vec<float, 2>>{parts[6].as<float>(), parts[7].as<float>()}});
    }

    Traced coordinate(Coordinate which, int axis) const {
        switch (which) {
        case Coordinate::item: return items_[axis];
        case Coordinate::thread_idx: return hold(thread_idx()[axis]);
        case Coordinate::block_idx: return hold(block_idx()[axis]);
        case Coordinate::block_dim: return hold(block_dim()[axis]);
        case Coordinate::grid_dim: return hold(grid_dim()[axis]);
        case Coordinate::global_idx: return hold(global_idx()[axis]);
        default: return hold(lane_id());
        }
    }

    /// A temporary, as a user's expression is.
    template <class T>
    Var<T> typed(const Expression& expression) {
        return value(expression).as<T>();
    }

    std::vector<Traced> values(const std::vector<Expression>& expressions) {
        std::vector<Traced> result;
        result.reserve(expressions.size());
        for (const Expression& expression : expressions) result.push_back(value(expression));
        return result;
    }

    Traced value(const Expression& expression) {
        using Kind = Expression::Kind;
        const auto& operands = expression.operands;
        switch (expression.kind) {
        case Kind::constant:
            if (expression.type == Type::record) return hold(Var<Record>(Record{}));
            return with_type(expression.type, [&]<class T>() {
                const T number = Number(expression.type, expression.bits).as<T>();
                return hold(Var<T>(number));
            });
        case Kind::variable: return variables_[expression.number];
        case Kind::coordinate: return coordinate(Coordinate(expression.number), expression.axis);
        case Kind::extent: return extent(expression);
        case Kind::element: return element(expression, values(operands));
        case Kind::argument: return numbers_[std::size_t(expression.type)];
        case Kind::member: return member(expression.number, values(operands));
        case Kind::braces: return braces(values(operands));
        case Kind::operation: return trace_operation(expression.operation, values(operands));
        case Kind::cast: return trace_cast(expression.type, value(operands[0]));
        case Kind::bit_cast: return trace_bit_cast(expression.type, value(operands[0]));
        case Kind::select:
            return with_any_type(expression.type, [parts = values(operands)]<class T>() {
                return hold(select(parts[0].as<bool>(), parts[1].as<T>(), parts[2].as<T>()));
            });
        case Kind::lazy_select:
            return with_any_type(expression.type, [&]<class T>() {
                const auto arm = [&](int k) { return [&, k] { return typed<T>(operands[k]); }; };
                return hold(select(typed<bool>(operands[0]), arm(1), arm(2)));
            });
        case Kind::both: return hold(typed<bool>(operands[0]) && typed<bool>(operands[1]));
        case Kind::either: return hold(typed<bool>(operands[0]) || typed<bool>(operands[1]));
        case Kind::logical_not: return hold(!typed<bool>(operands[0]));
        case Kind::detach: return trace_detach(value(operands[0]));
        case Kind::linked: return trace_link(values(operands), argument_);
        case Kind::slope: return trace_slope(value(operands[0]));
        }
        throw std::logic_error("no such expression");
    }

    static void add_under_lock(Var<int>& total, const Var<int>& term, Var<int>& lock) {
        $while (atomic_compare_exchange(lock, 0, 1) != 0) {
        }
        fence();
        total += term;
        fence();
        atomic_store(lock, 0);
    }

    static Traced atomic(Intrinsic intrinsic, std::span<const Traced> operands) {
        if (intrinsic == Intrinsic::locked_add) {
            add_under_lock(operands[0].as<int>(), operands[1].as<int>(), operands[2].as<int>());
            return {};
        }
        if (is_real(operands[0].type)) {
            return with_one_of<float, double>(operands[0].type, [&]<class T>() {
                Var<T>& target = operands[0].as<T>();
                const Var<T>& value = operands[1].as<T>();
                switch (intrinsic) {
                case Intrinsic::atomic_add: return hold(atomic_add(target, value));
                case Intrinsic::atomic_min: return hold(atomic_min(target, value));
                case Intrinsic::atomic_max: return hold(atomic_max(target, value));
                default: return hold(atomic_exchange(target, value));
                }
            });
        }
        return with_one_of<int32_t, uint32_t, int64_t, uint64_t>(operands[0].type, [&]<class T>() {
            Var<T>& target = operands[0].as<T>();
            switch (intrinsic) {
#define FUZZ_CASE(name)                                                                                                \
    case Intrinsic::atomic_##name: return hold(atomic_##name(target, operands[1].as<T>()));
                FUZZ_ATOMIC_UPDATES(FUZZ_CASE)
#undef FUZZ_CASE
            case Intrinsic::atomic_compare_exchange:
                return hold(atomic_compare_exchange(target, operands[1].as<T>(), operands[2].as<T>()));
            case Intrinsic::atomic_load: return hold(atomic_load(target));
            default: atomic_store(target, operands[1].as<T>()); return Traced{};
            }
        });
    }

    static Traced collective(Intrinsic intrinsic, std::span<const Traced> operands) {
        const Traced& own = operands[0];
        switch (intrinsic) {
#define FUZZ_SHUFFLE(name)                                                                                             \
    case Intrinsic::name:                                                                                              \
        return with_any_type(own.type, [&]<class T>() { return hold(name(own.as<T>(), operands[1].as<int>())); });
#define FUZZ_VOTE(name)                                                                                                \
    case Intrinsic::name: return hold(name(own.as<bool>()));
            FUZZ_SHUFFLES(FUZZ_SHUFFLE)
            FUZZ_VOTES(FUZZ_VOTE)
#undef FUZZ_VOTE
#undef FUZZ_SHUFFLE
        case Intrinsic::block_inclusive_scan:
        case Intrinsic::block_exclusive_scan:
            return with_one_of<int32_t, double>(own.type, [&]<class T>() {
                const bool is_inclusive = intrinsic == Intrinsic::block_inclusive_scan;
                return hold(is_inclusive ? block_inclusive_scan(own.as<T>()) : block_exclusive_scan(own.as<T>()));
            });
        case Intrinsic::block_first:
            return with_one_of<int32_t, double>(own.type, [&]<class T>() {
                return hold(block_reduce(own.as<T>(), [](Var<T> a, Var<T>) { return a; }));
            });
        default:
            return with_one_of<int32_t, float, double, uint64_t>(own.type, [&]<class T>() {
                return hold(intrinsic == Intrinsic::warp_sum ? warp_sum(own.as<T>()) : block_sum(own.as<T>()));
            });
        }
    }

    /// The statements that declare a variable for those that follow.
    Traced declare(const Statement& statement) {
        using Kind = Statement::Kind;
        if (statement.kind == Kind::atomic) return atomic(statement.intrinsic, values(statement.values));
        if (statement.kind == Kind::collective) return collective(statement.intrinsic, values(statement.values));
        if (statement.kind == Kind::let && statement.values[0].kind == Expression::Kind::operation) {
            // As in `auto v = a * b`, the result itself gets the name.
            Traced named = value(statement.values[0]);
            named.is_temporary = false;
            return named;
        }
        return with_any_type(statement.type, [&]<class T>() {
            if (statement.kind != Kind::call)
                return hold(statement.values.empty() ? Var<T>() : typed<T>(statement.values[0]));
            return hold(call([&] {
                trace(statement.body);
                return typed<T>(statement.values[0]);
            }));
        });
    }

    void trace_range(const Statement& loop) {
        const std::vector<Traced> bounds = values(loop.values);
        const auto trace_turns = [&](const auto& turns) {
            for (auto counter : turns) {
                variables_[loop.number] = refer_to(counter);
                trace(loop.body);
            }
        };
        if (bounds[0].type != bounds[1].type) {
            return trace_turns(range(bounds[0].as<int32_t>(), bounds[1].as<uint32_t>(), bounds[2].as<int32_t>()));
        }
        with_one_of<int32_t, uint32_t, int64_t, uint64_t, int8_t>(loop.type, [&]<class T>() {
            const Expression& step = loop.values[2];
            const bool by_one = step.kind == Expression::Kind::constant && step.bits == 1 && step.other_bits == 1;
            trace_turns(by_one ? range(bounds[0].as<T>(), bounds[1].as<T>())
                               : range(bounds[0].as<T>(), bounds[1].as<T>(), bounds[2].as<T>()));
        });
    }

    void trace(const Statement& statement) {
        using Kind = Statement::Kind;
        switch (statement.kind) {
        case Kind::range: trace_range(statement); break;
        case Kind::repeat: {
            const Traced counter = variables_[statement.number] = hold(Var<int>());
            $for (, typed<bool>(statement.values[0]), ++counter.as<int>()) {
                trace(statement.body);
            }
            break;
        }
        case Kind::local: views_[statement.number] = open(program_.windows[statement.number], {}); break;
        case Kind::assign:
            with_any_type(statement.values[0].type,
                          [&]<class T>() { value(statement.values[0]).as<T>() = typed<T>(statement.values[1]); });
            break;
        case Kind::branch:
            $if (typed<bool>(statement.values[0])) {
                trace(statement.body);
            } else {
                trace(statement.otherwise);
            }
            break;
        case Kind::break_loop:
        case Kind::continue_loop: jump(statement); break;
        case Kind::return_early:
            with_any_type(statement.values[0].type, [&]<class T>() { $return(typed<T>(statement.values[0])); });
            break;
        case Kind::exit: $exit; break;
        case Kind::sync_threads: sync_threads(); break;
        case Kind::sync_warp: sync_warp(); break;
        case Kind::fence: fence(); break;
        default: variables_[statement.number] = declare(statement);
        }
    }

    const Program& program_;
    std::vector<Traced> items_, numbers_;
    std::vector<Traced> variables_;
    Traced argument_; ///< Of `jvp` or `gradient`.
    std::vector<AnyView> views_, bytes_;
};

} // namespace

void trace(const Program& program, const Arrays& arrays, Parameters parameters) {
    Tracer(program, arrays, std::move(parameters)).run();
}

} // namespace fuzz
