#include "derive.hpp"

#include "duals.hpp"
#include "scene.hpp"

#include <algorithm>

namespace fuzz {
namespace {

using Kind = Expression::Kind;

/// The record of a member, and anything else itself.
auto& whole_of(auto& expression) { return expression.kind == Kind::member ? expression.operands[0] : expression; }

/// Whether it is an element of an array, or a member of one, with a `double`.
bool is_carried(const Program& program, const Expression& place) {
    const Expression& element = whole_of(place);
    return element.kind == Kind::element && has_double(place.type) &&
           program.storages[program.windows[element.number].storage].space == Space::global;
}

bool writes(const Statement& statement) {
    return statement.kind == Statement::Kind::assign || statement.kind == Statement::Kind::atomic;
}

bool is_extreme(const Statement& statement) {
    return statement.intrinsic == Intrinsic::atomic_min || statement.intrinsic == Intrinsic::atomic_max;
}

void each_statement(auto& block, const auto& f) {
    for (auto& statement : block) {
        f(statement);
        each_statement(statement.body, f);
        each_statement(statement.otherwise, f);
    }
}

Expression double_in(const Expression& value) {
    if (value.type == Type::f64) return value;
    return {.kind = Kind::member, .type = Type::f64, .operands = {value}, .number = double_member};
}

/// The storages that an element, or a member of one, may be in.
std::array<int, 2> storages_of(const Program& program, const Expression& place) {
    const Expression& element = whole_of(place);
    return {program.windows[element.number].storage,
            program.windows[element.alternative < 0 ? element.number : element.alternative].storage};
}

/// For each storage, whether a statement that passes the test writes its `double`s.
std::vector<bool> targets(const Program& program, bool (*test)(const Statement&)) {
    std::vector<bool> found(program.storages.size());
    each_statement(program.body, [&](const Statement& statement) {
        if (!test(statement) || !is_carried(program, statement.values[0])) return;
        for (const int storage : storages_of(program, statement.values[0])) found[storage] = true;
    });
    return found;
}

/// Gives `edit` each load of a `double` from an array, but for those inside indices.
void edit_loads(Program& program, const std::function<void(Expression&)>& edit) {
    const std::function<void(Expression&)> visit = [&](Expression& expression) {
        if (is_carried(program, expression)) return edit(expression);
        if (whole_of(expression).kind != Kind::element) std::ranges::for_each(expression.operands, visit);
    };
    each_statement(program.body, [&](Statement& statement) {
        std::ranges::for_each(std::span(statement.values).subspan(writes(statement) ? 1 : 0), visit);
    });
}

/// Given a write to an array and the `double` that it writes, this makes the statements that go before it.
using Escort = std::function<Block(const Statement& write, const Expression& written)>;

/// Detaches all that is written to arrays.
void escort_writes(Program& program, Block& block, const Escort& escort) {
    for (Statement& statement : std::exchange(block, {})) {
        escort_writes(program, statement.body, escort);
        escort_writes(program, statement.otherwise, escort);
        if (writes(statement) && is_carried(program, statement.values[0])) {
            Expression& value = statement.values[1];
            const Expression named = variable(program.variable_count++, value.type);
            block.push_back(
                {.kind = Statement::Kind::let, .values = {value}, .number = named.number, .type = named.type});
            std::ranges::move(escort(statement, double_in(named)), std::back_inserter(block));
            value = detached(named);
        }
        block.push_back(std::move(statement));
    }
}

/// Where the slope of an element's `double` is kept. The second half of the windows are those of the slopes.
Expression place_of_slope(const Program& program, Expression place) {
    const int half = static_cast<int>(program.windows.size() / 2);
    Expression& element = whole_of(place);
    element.number += half;
    if (element.alternative >= 0) element.alternative += half;
    return double_in(place);
}

/// Adds the slopes to the arrays, and links each load to its own.
void link_loads(Program& program) {
    for (std::size_t number = 0; number < program.storages.size(); ++number) {
        Storage& storage = program.storages[number];
        if (storage.space != Space::global || !has_double(storage.type)) continue;
        const std::size_t count = storage.count();
        storage.bytes.resize(2 * storage.bytes.size());
        for (std::size_t k = 0; storage.is_input && k < count; ++k) {
            write_number(Number(direction(number, k)),
                         &storage.bytes[((count + k) * size_of(storage.type)) + offset_of_double(storage.type)]);
        }
    }
    const std::size_t count = program.windows.size();
    for (std::size_t number = 0; number < count; ++number) {
        Window slopes = program.windows[number];
        if (program.storages[slopes.storage].space == Space::global && has_double(slopes.type)) {
            slopes.cuts[0].first += slopes.cuts[0].length;
            program.windows[number].cuts[0].length = slopes.cuts[0].length *= 2;
        }
        program.windows.push_back(slopes);
    }
    edit_loads(program,
               [&](Expression& load) { load = {Kind::linked, load.type, {load, place_of_slope(program, load)}}; });
}

/// From the coordinates alone, since the shrinker may drop any variable.
Expression item_number(const Program& program) {
    const bool is_grid = program.rank == 0;
    Expression number = fixed(Type::i64, 0);
    for (int axis = 0; axis < (is_grid ? 3 : program.rank); ++axis) {
        const Expression position{.kind = Kind::coordinate,
                                  .type = Type::i64,
                                  .number = int(is_grid ? Coordinate::global_idx : Coordinate::item),
                                  .axis = axis};
        number = operation(Operation::multiply, number, program.size[axis] * program.threads[axis]);
        number = operation(Operation::add, {number, position});
    }
    return number;
}

} // namespace

Program under_jvp(Program program) {
    program.name += " under jvp";
    program.derivative = Derivative::jvp;
    link_loads(program);
    escort_writes(program, program.body, [&](Statement write, const Expression& written) {
        if (is_extreme(write)) return Block{};
        write.values = {place_of_slope(program, write.values[0]), {Kind::slope, Type::f64, {written}}};
        write.number = program.variable_count++;
        return Block{write};
    });
    return program;
}

std::vector<bool> contested_arrays(const Program& program) { return targets(program, is_extreme); }

std::optional<Program> with_sums(Program program) {
    bool may_exit = false;
    each_statement(program.body,
                   [&](const Statement& statement) { may_exit |= statement.kind == Statement::Kind::exit; });
    if (may_exit) return std::nullopt;
    program.calls = 1;
    program.replays = 0;

    const std::vector<bool> written = targets(program, writes);
    edit_loads(program, [&](Expression& load) {
        if (std::ranges::any_of(storages_of(program, load), [&](int storage) { return written[storage]; }))
            load = detached(load);
    });
    const Expression sum = variable(program.variable_count++, Type::f64);
    escort_writes(program, program.body, [&](const Statement&, const Expression& term) {
        return Block{{.kind = Statement::Kind::assign, .values = {sum, operation(Operation::add, {sum, term})}}};
    });
    program.body.insert(program.body.begin(),
                        {.kind = Statement::Kind::declare, .number = sum.number, .type = sum.type});

    const std::int64_t items = program.items();
    const Expression factor{.kind = Kind::element,
                            .type = Type::f64,
                            .operands = {item_number(program)},
                            .number = static_cast<int>(program.windows.size())};
    program.windows.push_back({static_cast<int>(program.storages.size()), Type::f64, {{items, 0, items, 1}}});
    Bytes ones(items * sizeof(double));
    for (std::size_t byte = 0; byte < ones.size(); byte += sizeof(double)) write_number(Number(1.0), &ones[byte]);
    program.storages.push_back({Space::global, Type::f64, std::move(ones)});
    program.body.push_back(
        {.kind = Statement::Kind::assign, .values = {factor, operation(Operation::multiply, {detached(factor), sum})}});
    return program;
}

Program under_gradient(Program program) {
    program.name += " under gradient";
    program.derivative = Derivative::gradient;
    link_loads(program);
    return program;
}

} // namespace fuzz
