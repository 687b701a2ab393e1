// Each step edits the program in place, and is undone unless the program still fails. A step need not keep the program
// valid: the caller's test rejects one that has a race, say. Only names out of scope are ruled out here.

#include "program.hpp"

#include <algorithm>

namespace fuzz {
namespace {

using Kind = Statement::Kind;

/// What a statement may name or leave.
struct Scope {
    std::vector<bool> variables, windows;
    bool has_arguments = false;
    bool in_loop = false;
    bool in_call = false;
};

bool is_visible(const Expression& expression, const Scope& scope) {
    using enum Expression::Kind;
    if (expression.kind == variable && !scope.variables[expression.number]) return false;
    if (expression.kind == argument && !scope.has_arguments) return false;
    if ((expression.kind == element || expression.kind == extent) && !scope.windows[expression.number]) return false;
    return std::ranges::all_of(expression.operands,
                               [&](const Expression& operand) { return is_visible(operand, scope); });
}

/// Adds the block's declarations to `scope`.
bool is_well_scoped(const Block& block, Scope& scope) {
    for (const Statement& statement : block) {
        const Kind kind = statement.kind;
        if ((kind == Kind::break_loop || kind == Kind::continue_loop) && !scope.in_loop) return false;
        if (kind == Kind::return_early && !scope.in_call) return false;
        Scope inner = scope;
        if (kind == Kind::range || kind == Kind::repeat) inner.variables[statement.number] = inner.in_loop = true;
        if (kind == Kind::call) inner.in_call = true;
        Scope other = inner;
        if (!is_well_scoped(statement.body, inner) || !is_well_scoped(statement.otherwise, other)) return false;
        for (const Expression& value : statement.values) {
            if (!is_visible(value, kind == Kind::call ? inner : other)) return false;
        }
        if (kind <= Kind::call) scope.variables[statement.number] = true;
        if (kind == Kind::local) scope.windows[statement.number] = true;
    }
    return true;
}

class Shrinker {
public:
    Shrinker(Program program, const std::function<bool(const Program&)>& fails)
        : program_(std::move(program)), fails_(fails) {}

    Program run() {
        do {
            progress_ = false;
            drop_statements(program_.body);
            if (progress_) continue;
            simplify(program_.body);
            simplify_launch();
        } while (progress_);
        return std::move(program_);
    }

private:
    /// `place` is a part of the program.
    template <class T>
    bool attempt(T& place, T replacement) {
        std::swap(place, replacement);
        Scope scope{std::vector<bool>(program_.variable_count), {}, program_.is_kernel};
        for (const Window& window : program_.windows) {
            scope.windows.push_back(program_.storages[window.storage].space != Space::local);
        }
        if (is_well_scoped(program_.body, scope) && fails_(program_)) return progress_ = true;
        std::swap(place, replacement);
        return false;
    }

    bool splice(Block& block, std::ptrdiff_t first, std::ptrdiff_t count, const Block& replacement) {
        Block edited = block;
        edited.insert(edited.erase(edited.begin() + first, edited.begin() + first + count), replacement.begin(),
                      replacement.end());
        return attempt(block, std::move(edited));
    }

    void drop_statements(Block& block) {
        for (std::ptrdiff_t count = (std::ssize(block) + 1) / 2; count > 0; count /= 2) {
            for (std::ptrdiff_t first = std::ssize(block) - count; first >= 0; first -= count)
                splice(block, first, count, {});
        }
        for (std::ptrdiff_t k = std::ssize(block); k-- > 0;) {
            const Statement statement = block[k];
            if (statement.kind > Kind::declare && statement.kind <= Kind::call &&
                attempt(block[k], {.kind = Kind::declare, .number = statement.number, .type = statement.type})) {
                continue;
            }
            if (!statement.body.empty() && splice(block, k, 1, statement.body)) continue;
            if (!statement.otherwise.empty() && splice(block, k, 1, statement.otherwise)) continue;
            drop_statements(block[k].body);
            drop_statements(block[k].otherwise);
        }
    }

    void simplify(Block& block) {
        for (Statement& statement : block) {
            for (Expression& value : statement.values) {
                const bool is_first = &value == statement.values.data();
                const bool is_target =
                    (is_first && (statement.kind == Kind::assign || statement.kind == Kind::atomic)) ||
                    (statement.intrinsic == Intrinsic::locked_add && &value == &statement.values.back());
                if (is_target) {
                    simplify_target(value);
                } else {
                    simplify(value);
                }
            }
            simplify(statement.body);
            simplify(statement.otherwise);
        }
    }

    /// It stays something that can be assigned to.
    void simplify_target(Expression& target) {
        if (target.kind != Expression::Kind::member) return simplify_parts(target);
        simplify_target(target.operands.front());
        if (target.operands.size() > 1) simplify(target.operands.back());
    }

    /// The outermost parts of an expression that have a type.
    static void find_parts(const Expression& expression, Type type, std::vector<Expression>& found) {
        for (const Expression& operand : expression.operands) {
            if (operand.type == type) {
                found.push_back(operand);
            } else {
                find_parts(operand, type, found);
            }
        }
    }

    void simplify(Expression& expression) {
        if (expression.kind == Expression::Kind::constant) {
            if (expression.bits != expression.other_bits) attempt(expression.other_bits, expression.bits);
            return;
        }
        if (expression.kind == Expression::Kind::coordinate) return;
        const std::uint64_t one = expression.type == Type::record ? 0 : convert(Number(1), expression.type).bits;
        std::vector<Expression> candidates{{.type = expression.type, .bits = one, .other_bits = one},
                                           {.type = expression.type}};
        find_parts(expression, expression.type, candidates);
        for (Expression& candidate : candidates) {
            if (attempt(expression, std::move(candidate))) return simplify(expression);
        }
        simplify_parts(expression);
    }

    void simplify_parts(Expression& expression) {
        if (expression.alternative >= 0) {
            Expression plain = expression;
            plain.alternative = -1;
            plain.operands.pop_back();
            attempt(expression, std::move(plain));
        }
        for (Expression& operand : expression.operands) simplify(operand);
    }

    void simplify_launch() {
        if (program_.math == Math::fast) attempt(program_.math, Math::standard);
        if (program_.math == Math::standard) attempt(program_.math, Math::strict);
        while (program_.replays > 0 && attempt(program_.replays, program_.replays - 1)) {
        }
        while (program_.calls > 1 && attempt(program_.calls, program_.calls - 1)) {
        }
        if (program_.is_kernel) attempt(program_.is_kernel, false);
        if (program_.bounds_check && !program_.strays) attempt(program_.bounds_check, false);
        for (std::int64_t& size : program_.size) {
            while (size > 1 && attempt(size, size / 2)) {
            }
        }
    }

    Program program_;
    const std::function<bool(const Program&)>& fails_;
    bool progress_ = false;
};

} // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
    return Shrinker(std::move(program), fails).run();
}

} // namespace fuzz
