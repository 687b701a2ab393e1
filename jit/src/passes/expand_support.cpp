#include "jit/src/passes/expand_support.hpp"

#include <bit>

namespace lambent::jit {

Value reinterpret(Builder& builder, Type type, Value value) {
    return builder.type_of(value) == type ? value : builder.emit(Op::bit_cast, type, {value});
}

Value mix_bits(Builder& builder, Value value, Value flips) {
    const Type type = builder.type_of(value);
    const Type bits = bits_type(type);
    const Value word = is_real(type) ? reinterpret(builder, bits, value) : builder.cast(bits, value);
    const Value mixed = builder.compute(Op::bit_xor, {word, builder.cast(bits, flips)});
    return is_real(type) ? reinterpret(builder, type, mixed) : builder.cast(type, mixed);
}

Value compute_with(Builder& builder, Op op, Value value, std::int64_t number) {
    return builder.compute(op, {value, builder.integer(builder.type_of(value), number)});
}

Value without_overflow(Builder& out, Op op, Value a, Value b) {
    const Value result = out.compute(op, {a, b});
    out.kernel().code[result].no_overflow = true;
    return result;
}

Value scale(Builder& builder, Value value, double factor) {
    const Type type = builder.type_of(value);
    const std::uint64_t bits = type == Type::f64 ? std::bit_cast<std::uint64_t>(factor)
                                                 : std::bit_cast<std::uint32_t>(static_cast<float>(factor));
    return builder.compute(Op::multiply, {value, builder.constant(type, bits)});
}

Value thread_number(Builder& builder) {
    const auto unwrapped = [&](Value value) {
        builder.kernel().code[value].no_overflow = true;
        return value;
    };
    const std::array<int, 3> block = builder.kernel().block;
    Value number = builder.emit(Op::thread_index, Type::i32, {}, 0);
    int stride = block[0];
    for (unsigned axis = 1; axis < 3; stride *= block[axis++]) {
        if (block[axis] == 1) continue;
        const Value index = builder.emit(Op::thread_index, Type::i32, {}, axis);
        const Value scaled = unwrapped(compute_with(builder, Op::multiply, index, stride));
        number = unwrapped(builder.compute(Op::add, {number, scaled}));
    }
    return number;
}

Value add_parameter(Builder& builder, const Parameter& parameter) {
    std::vector<Parameter>& parameters = builder.kernel().parameters;
    parameters.push_back(parameter);
    return builder.emit(Op::parameter, parameter.type, {}, parameters.size() - 1);
}

Access add_array(Kernel& kernel, Space space, Type type, std::int64_t count) {
    const auto size = static_cast<std::uint32_t>(size_of(type));
    kernel.buffers.push_back(
        {.space = space, .alignment = space == Space::shared ? 16 : size, .bytes = count * size, .small = true});
    return {.buffer = static_cast<std::uint32_t>(kernel.buffers.size() - 1), .alignment = size, .scale = size};
}

Variable::Variable(Builder& builder, Type type)
    : builder_(&builder), type_(type), place_(add_array(builder.kernel(), Space::local, stored_type(), 1)) {
    write(builder.constant(stored_type(), 0));
}

Value Variable::read() const {
    return builder_->cast(type_, builder_->access(Op::load, stored_type(), place_, {builder_->constant(Type::i32, 0)}));
}

void Variable::write(Value value) const {
    const Value stored = builder_->cast(stored_type(), value);
    builder_->access(Op::store, stored_type(), place_, {builder_->constant(Type::i32, 0), stored});
}

} // namespace lambent::jit
