#include "algorithms/src/value.hpp"

#include "jit/src/ir.hpp"

#include <lambent/warp.hpp>

namespace lambent::algorithms {
namespace {

template <class F>
Value each_number(std::size_t count, F make) {
    Value value(count);
    for (std::size_t k = 0; k < count; ++k) value[k] = make(k);
    return value;
}

Operand number_or_zero(const Value& value, std::size_t k) {
    return k < value.size() ? value[k] : Operand{0, value[0].type};
}

ViewData shared_view(const ElementType& type, Size count) {
    return view_of_scratch(Scratch::shared, &count, 1, type.size, type.alignment, here());
}

} // namespace

int bytes_of(Scalar type) { return jit::size_of(type.type); }

bool is_real(Scalar type) { return jit::is_real(type.type) || type.format != Format::plain; }

Scalar bits_type(int bytes) {
    return {bytes == 1 ? Type::u8 : bytes == 2 ? Type::u16 : bytes == 4 ? Type::u32 : Type::u64};
}

ElementType struct_of(const std::vector<Scalar>& members) {
    ElementType type;
    for (const Scalar member : members) {
        const std::size_t bytes = bytes_of(member);
        type.leaves.push_back({divide_up(type.size, bytes) * bytes, member});
        type.size = type.leaves.back().offset + bytes;
        type.alignment = std::max(type.alignment, bytes);
    }
    type.size = divide_up(type.size, type.alignment) * type.alignment;
    return type;
}

ElementType joined(const ElementType& a, const ElementType& b) {
    std::vector<Scalar> members;
    for (const ElementType* part : {&a, &b}) {
        for (const Leaf& leaf : part->leaves) members.push_back(leaf.type);
    }
    return struct_of(members);
}

Value joined(Value a, const Value& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

Operand held(Place place, Scalar type) { return {std::bit_cast<std::uint64_t>(place), type, Origin::place}; }

Operand apply(Op op, Operand a, Operand b) {
    const bool compares = jit::info(op).typing == jit::Typing::compare;
    // As in C++, narrow integers are computed as `int`.
    const bool promotes = bytes_of(a.type) < 4 && !is_real(a.type);
    const Scalar type = promotes ? scalar_of<int>() : a.type;
    const Operand result = held(compute(op, type, a, b), compares ? scalar_of<bool>() : type);
    return promotes && !compares ? held(declare(a.type, result), a.type) : result;
}

Value temporary(Value value) {
    for (Operand& number : value) number.expires = true;
    return value;
}

Value copied(const Value& value) {
    return each_number(value.size(), [&](auto k) { return held(declare(value[k].type, value[k]), value[k].type); });
}

Value converted_to(const ElementType& type, const Value& value) {
    return each_number(type.leaves.size(), [&](auto k) {
        return held(declare(type.leaves[k].type, number_or_zero(value, k)), type.leaves[k].type);
    });
}

Value zeros(const ElementType& type) {
    return each_number(type.leaves.size(), [&](auto k) { return Operand{0, type.leaves[k].type}; });
}

void set(const Value& targets, const Value& value) {
    for (std::size_t k = 0; k < targets.size(); ++k)
        assign(std::bit_cast<Place>(targets[k].bits), number_or_zero(value, k));
}

Value chosen(const Var<bool>& condition, const Value& a, const Value& b) {
    return each_number(a.size(), [&](auto k) {
        return held(compute(Op::select, a[k].type, operand(condition), a[k], b[k]), a[k].type);
    });
}

Var<bool> comes_before(Operand a, Operand b) {
    const Var<bool> is_less = as<bool>(apply(Op::less, a, b));
    if (!is_real(a.type)) return is_less;
    return is_less | (as<bool>(apply(Op::equal, a, a)) & as<bool>(apply(Op::not_equal, b, b)));
}

Value shuffled(Op op, const Value& value, int amount) {
    return each_number(value.size(),
                       [&](auto k) { return held(shuffle_number(op, value[k], operand(amount)), value[k].type); });
}

Operator numberwise(Op op) {
    return [op](const Value& a, const Value& b) {
        return each_number(a.size(), [&](auto k) { return apply(op, a[k], b[k]); });
    };
}

Operator user_operator(const Function& function, const ElementType& type) {
    return [function, count = type.leaves.size()](const Value& a, const Value& b) {
        const UserScope user;
        Value result(count);
        function.trace(function.closure.get(), joined(a, b).data(), result.data());
        return result;
    };
}

void accumulate(const Value& sums, const Value& left, const Value& right) {
    for (std::size_t row = 0; row < left.size(); ++row) {
        for (std::size_t column = 0; column < right.size(); ++column) {
            // For reals this is recorded as one fused operation.
            const Operand sum = sums[(row * right.size()) + column];
            Operand product = apply(Op::multiply, left[row], right[column]);
            product.expires = true;
            assign(std::bit_cast<Place>(sum.bits), apply(Op::add, sum, product));
        }
    }
}

Value zero_variables(Scalar type, int count) { return copied(Value(count, Operand{0, type})); }

Value fold_tree(std::vector<Value> values, const Operator& op) {
    for (std::size_t gap = 1; gap < values.size(); gap *= 2) {
        for (std::size_t k = 0; k + gap < values.size(); k += 2 * gap) values[k] = op(values[k], values[k + gap]);
    }
    return values[0];
}

Value fold_lanes(const Value& value, const Operator& op, int lanes, const Var<int>& lane, const Var<int>& count) {
    Value total = copied(value);
    for (int gap = 1; gap < lanes; gap *= 2) {
        const Value later = shuffled(Op::shuffle_down, total, gap);
        total = chosen(lane + gap < count, op(total, later), total);
    }
    return total;
}

Var<int> thread_number(int threads) { return threads == 1 ? Var<int>() : Var<int>(thread_idx().x); }

void meet(int threads) {
    if (threads > 1) sync_threads();
}

void split_edge(const Var<bool>& whole, const std::function<void(bool)>& body) {
    LAMBENT_IF (whole) {
        body(true);
    } else {
        body(false);
    }
}

void guard(bool always, const std::function<Var<bool>()>& condition, const std::function<void()>& body) {
    if (always) return body();
    LAMBENT_IF (condition()) {
        body();
    }
}

Memory::Memory(const Typed& array, Location location)
    : view_(view_of_array(array.array, location)), type_(array.type), location_(location) {}

Memory::Memory(const ElementType& type, int64_t count) : view_(shared_view(type, count)), type_(type) {}

Value Memory::at(const Indices& indices) const {
    const ViewData element = index_view(view_, indices.data(), static_cast<int>(indices.size()), location_);
    return each_number(type_.leaves.size(), [&](auto k) {
        const auto [offset, type] = type_.leaves[k];
        return held(address(element, type, offset, type_.alignment), type);
    });
}

SharedColumns::SharedColumns(const ElementType& type, int64_t count) {
    for (const Leaf& leaf : type.leaves) columns_.emplace_back(struct_of({leaf.type}), count);
}

Value SharedColumns::operator[](const Var<int>& index) const {
    return each_number(columns_.size(), [&](auto k) { return columns_[k](index)[0]; });
}

} // namespace lambent::algorithms
