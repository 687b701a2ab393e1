#include "program.hpp"

#include <algorithm>

namespace fuzz {
namespace {

void visit(auto& expression, const auto& f) {
    for (auto& operand : expression.operands) visit(operand, f);
    f(expression);
}

void visit_all(auto& block, const auto& f) {
    for (auto& statement : block) {
        for (auto& value : statement.values) visit(value, f);
        visit_all(statement.body, f);
        visit_all(statement.otherwise, f);
    }
}

} // namespace

void each_expression(Program& program, const std::function<void(Expression&)>& f) { visit_all(program.body, f); }

Program with_other_constants(Program program) {
    ++program.schedule;
    visit_all(program.body, [](Expression& expression) { std::swap(expression.bits, expression.other_bits); });
    for (Storage& storage : program.storages) {
        if (storage.space != Space::constant) continue;
        std::ranges::rotate(storage.bytes, storage.bytes.begin() + size_of(storage.type));
    }
    for (Window& window : program.windows) {
        for (Cut& cut : window.cuts) {
            if (cut.other_count >= 0) std::swap(cut.count, cut.other_count);
        }
    }
    return program;
}

std::vector<bool> used_windows(const Program& program) {
    std::vector<bool> used(program.windows.size());
    visit_all(program.body, [&](const Expression& expression) {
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

Passed passed_arrays(const Program& program) {
    Passed passed;
    const std::vector<bool> used = used_windows(program);
    for (int number = 0; program.is_kernel && number < std::ssize(used); ++number) {
        const Window& window = program.windows[number];
        if (!used[number] || program.storages[window.storage].space != Space::global) continue;
        int& slot = passed.windows[(2 * (window.rank() - 1)) + (window.type == Type::f32 ? 1 : 0)];
        if (slot < 0 && (window.type == Type::i32 || window.type == Type::f32) &&
            window.style != Window::Style::of_vecs) {
            slot = number;
        } else if (std::ranges::count(passed.storages, window.storage) == 0) {
            passed.storages.push_back(window.storage);
        }
    }
    return passed;
}

} // namespace fuzz
