#pragma once

// The kernel language for elements whose type is known only at run time. It lets one compiled copy of each algorithm
// serve every number, Vec and struct.

#include <lambent/detail/tree.hpp>
#include <lambent/math.hpp>
#include <lambent/thread.hpp>

#include <functional>

namespace lambent::algorithms {

using namespace detail;
using std::int64_t;

/// An element in a kernel: an operand for each of its numbers.
using Value = std::vector<Operand>;
using Indices = std::vector<Operand>;
using Mapping = std::function<Value(const Value&)>;
using Operator = std::function<Value(const Value&, const Value&)>;

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a / b) + int64_t{a % b != 0}; }

int bytes_of(Scalar type);
bool is_real(Scalar type);
/// The unsigned integer of that many bytes.
Scalar bits_type(int bytes);
/// Numbers of these types, laid out as in a struct.
ElementType struct_of(const std::vector<Scalar>& members);
/// The numbers of `a`, and then those of `b`.
ElementType joined(const ElementType& a, const ElementType& b);
Value joined(Value a, const Value& b);

Operand held(Place place, Scalar type);

/// `op` in the type of `a`.
Operand apply(Op op, Operand a, Operand b);

template <class T>
Var<T> as(Operand number) {
    return Var<T>(declare(scalar_of<T>(), number));
}

/// The same variables, for their one and last use. A sum fuses only with such a product.
Value temporary(Value value);
/// New variables. Of an element of memory, this is the load.
Value copied(const Value& value);
/// New variables, for as many of the first numbers of `value` as `type` has. Any that it lacks are zero.
Value converted_to(const ElementType& type, const Value& value);
/// Zeros, as constants.
Value zeros(const ElementType& type);
/// Assigns to each variable, or stores to each number in memory. A real value leaves an imaginary part of zero.
void set(const Value& targets, const Value& value);
Value chosen(const Var<bool>& condition, const Value& a, const Value& b);
/// In the order of a sort, which has NaNs last.
Var<bool> comes_before(Operand a, Operand b);
/// One of the IR's shuffles, by a constant.
Value shuffled(Op op, const Value& value, int amount);
/// `op` on each pair of numbers.
Operator numberwise(Op op);
/// The user's operator on elements of `type`.
Operator user_operator(const Function& function, const ElementType& type);

/// Adds the outer product of `left` and `right` to the variables of `sums`, which is row-major.
void accumulate(const Value& sums, const Value& left, const Value& right);
Value zero_variables(Scalar type, int count);

/// Combines values in order, along a balanced tree.
Value fold_tree(std::vector<Value> values, const Operator& op);
/// Combines in order the values of the first `count` of `lanes` lanes. Only the first lane gets the result.
Value fold_lanes(const Value& value, const Operator& op, int lanes, const Var<int>& lane, const Var<int>& count);

/// This thread's number in a block of `threads`.
Var<int> thread_number(int threads);
/// A barrier, unless the block has only one thread.
void meet(int threads);

/// Traces `body(true)` for where `whole` holds and `body(false)` for elsewhere, so that only edges pay for guards.
void split_edge(const Var<bool>& whole, const std::function<void(bool)>& body);
/// Traces `body` under `condition`, or with `always` under none.
void guard(bool always, const std::function<Var<bool>()>& condition, const std::function<void()>& body);

/// An array in a kernel.
class Memory {
public:
    /// Outside a LibraryScope, its accesses belong to `location`.
    explicit Memory(const Typed& array, Location location = here());
    /// Shared memory of one axis.
    Memory(const ElementType& type, int64_t count);

    /// The element itself, to `set` or to be `copied`.
    Value at(const Indices& indices) const;

    template <IntegerOperand... I>
    Value operator()(I&&... indices) const {
        return at({operand(std::forward<I>(indices))...});
    }

private:
    ViewData view_;
    ElementType type_;
    Location location_ = here();
};

/// Shared memory with an array for each number of the element, so that neighbouring lanes touch neighbouring bytes.
class SharedColumns {
public:
    SharedColumns(const ElementType& type, int64_t count);

    Value operator[](const Var<int>& index) const;

private:
    std::vector<Memory> columns_;
};

} // namespace lambent::algorithms
