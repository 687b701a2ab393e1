// The last step in making a program that is to be differentiated.

#include "scene.hpp"

namespace fuzz {
namespace {

void smoothen(Bytes& bytes, Type type, Dice& dice) {
    if (!has_double(type)) return;
    for (std::size_t byte = offset_of_double(type); byte < bytes.size(); byte += size_of(type))
        write_number(dice.mild_double(), &bytes[byte]);
}

void detach_if_narrowed(Expression& expression) {
    if (expression.kind == Expression::Kind::cast && is_real(expression.type) &&
        expression.operands[0].type == Type::f64) {
        expression.operands[0] = detached(expression.operands[0]);
    }
}

} // namespace

void smoothen(Program& program, Dice& dice) {
    for (Storage& storage : program.storages) {
        smoothen(storage.bytes, storage.type, dice);
        storage.is_input = storage.space == Space::global && has_double(storage.type) && dice.chance(80);
    }
    program.storages.front().is_input = true;
    for (std::vector<Bytes>& arguments : program.arguments) {
        for (std::size_t type = 0; type < arguments.size(); ++type) smoothen(arguments[type], Type(type), dice);
    }
    each_expression(program, detach_if_narrowed);
}

} // namespace fuzz
