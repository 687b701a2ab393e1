// Under Math::fast a program has one right result only while its reals are small whole numbers. This makes most so.

#include "scene.hpp"

namespace fuzz {
namespace {

Number small_whole(Number number) {
    return is_real(number.type) ? convert(Number(static_cast<int>(number.bits % 13) - 4), number.type) : number;
}

void tame(Bytes& bytes, Type type) {
    for (std::size_t start = 0; start < bytes.size(); start += size_of(type)) {
        for (const Member& member : members_of(type)) {
            std::uint8_t* place = &bytes[start + member.offset];
            if (is_real(member.type)) write_number(small_whole(read_number(member.type, place)), place);
        }
    }
}

/// A conversion that keeps integers small on their way to a real.
Expression gently(Type type, Expression value) {
    if (!is_real(type) || is_real(value.type)) return cast(type, std::move(value));
    return cast(type, operation(Operation::modulo, std::move(value), 7));
}

void tame(Expression& expression) {
    using Kind = Expression::Kind;
    const Type type = expression.type;
    std::vector<Expression>& operands = expression.operands;
    if (expression.kind == Kind::constant && is_real(type)) {
        expression.bits = small_whole({type, expression.bits}).bits;
        expression.other_bits = small_whole({type, expression.other_bits}).bits;
    }
    if (operands.empty()) return;
    const bool has_reals = is_real(type) || is_real(operands.front().type) || is_real(operands.back().type);
    if (has_reals && expression.kind == Kind::operation) {
        if (!is_exact_on_whole_numbers(expression.operation) && !is_inexact(info(expression.operation).family)) {
            expression = gently(type, operands.front());
        } else {
            const Type real = is_real(operands.front().type) ? operands.front().type : operands.back().type;
            for (Expression& operand : operands) {
                if (!is_real(operand.type)) operand = gently(real, operand);
            }
        }
    } else if (has_reals && (expression.kind == Kind::cast || expression.kind == Kind::bit_cast)) {
        expression = gently(type, operands.front());
    }
}

} // namespace

void tame(Program& program) {
    for (Storage& storage : program.storages) tame(storage.bytes, storage.type);
    for (std::vector<Bytes>& arguments : program.arguments) {
        for (std::size_t type = 0; type < arguments.size(); ++type) tame(arguments[type], Type(type));
    }
    each_expression(program, [](Expression& expression) { tame(expression); });
}

} // namespace fuzz
