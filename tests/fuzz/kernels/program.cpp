#include "program.hpp"

#include <algorithm>

namespace fuzz {
namespace {

void visit(auto& expression, const auto& f) {
    f(expression);
    for (auto& operand : expression.operands) visit(operand, f);
}

void each_expression(auto& block, const auto& f) {
    for (auto& statement : block) {
        for (auto& value : statement.values) visit(value, f);
        each_expression(statement.body, f);
        each_expression(statement.otherwise, f);
    }
}

} // namespace

Program with_other_constants(Program program) {
    each_expression(program.body, [](Expression& expression) { std::swap(expression.bits, expression.other_bits); });
    for (Storage& storage : program.storages) {
        if (storage.space != Space::constant) continue;
        std::ranges::rotate(storage.bytes, storage.bytes.begin() + size_of(storage.type));
    }
    return program;
}

std::vector<bool> used_windows(const Program& program) {
    std::vector<bool> used(program.windows.size());
    each_expression(program.body, [&](const Expression& expression) {
        if (expression.kind == Expression::Kind::element || expression.kind == Expression::Kind::extent) {
            used[expression.number] = true;
        }
        if (expression.alternative >= 0) used[expression.alternative] = true;
    });
    return used;
}

std::vector<bool> used_arrays(const Program& program) {
    const std::vector<bool> windows = used_windows(program);
    std::vector<bool> used(program.storages.size());
    for (std::size_t window = 0; window < windows.size(); ++window) {
        const int storage = program.windows[window].storage;
        if (windows[window] && program.storages[storage].space == Space::global) used[storage] = true;
    }
    return used;
}

} // namespace fuzz
