#pragma once

// An expression made ready for a kernel: a list of steps, over inputs that are all laid over one shape by strides.

#include "algorithms/src/host.hpp"

namespace lambent::algorithms {

/// An array, or without one the row-major position, with a stride for each axis of a formula. Zero repeats it.
struct Input {
    /// With its own axes as the last of `rank`.
    Input(std::optional<Typed> source, const Extents& shape, std::size_t rank);
    Input(const Typed& source, std::size_t rank) : Input(source, shape_of(source.array), rank) {}

    std::optional<Typed> array;
    Extents strides;
};

class Formula {
public:
    /// Fails if the shapes do not fit, or if an array has been written since the tree was made.
    Formula(const Tree& tree, HostCall call);
    explicit Formula(const Typed& array);
    static Formula positions(const Extents& shape);

    const Extents& shape() const { return shape_; }
    std::size_t rank() const { return shape_.size(); }
    int64_t size() const { return product(shape_); }
    const ElementType& type() const { return type_; }
    const std::optional<Device>& device() const { return device_; }

    /// Whether it only reads one input, and computes nothing.
    bool is_plain() const { return steps_.size() == 1; }
    /// That input, laid over the formula's shape, if it is an array.
    std::optional<Typed> as_array() const;
    /// Whether it has many more steps than inputs, so that computing it takes longer than reading them.
    bool is_long() const { return steps_.size() > inputs_.size() + 4; }
    /// Whether a kernel should hold only one copy of its code, since several would take seconds to compile.
    bool is_bulky() const { return steps_.size() + traced_steps_ > 250; }
    /// Whether one of the arrays that it reads passes a test.
    bool reads_any(const std::function<bool(const Strided&)>& test) const;
    /// Whether it may read any of that memory.
    bool reads(const Strided& array) const;
    /// Whether it may do so anywhere but at the position being computed. `target` is laid over the same shape.
    bool reads_elsewhere(const Input& target) const;
    /// Whether every array that varies along both axes does so by a smaller stride along the first.
    bool is_faster(std::size_t axis, std::size_t other) const;
    /// Whether its largest array that varies along this axis varies along no other by a smaller stride.
    bool is_fastest(std::size_t axis) const;

    /// Its axis `axes[k]` becomes axis k of `shape`. A new axis, which is -1, or one of extent 1 is repeated.
    void arrange(const Extents& shape, const std::vector<int>& axes);
    void broadcast_to(const Extents& shape);
    void move_last(std::size_t axis);
    /// Makes the axes from `first` up to `last` as few as every input, and `also`, allows. Gives their new end.
    std::size_t merge_axes(std::size_t first, std::size_t last, Input* also = nullptr);

    void map(ElementType type, Mapping mapping);
    void convert(const ElementType& type);
    /// Puts the numbers of `other`, which has the same shape, after those of each element.
    void append(const Formula& other);

private:
    friend class Reader;

    /// An input, a constant, or a mapping of earlier steps.
    struct Step {
        std::optional<std::size_t> input{};
        const Value* constant = nullptr; ///< In the tree, which outlives the formula.
        Mapping mapping{};
        std::vector<std::size_t> operands{};
    };

    Formula() = default;
    Step input_step(Input input);
    Step step_of(const Node& node, HostCall call);

    Extents shape_;
    ElementType type_;
    std::optional<Device> device_;
    std::vector<Input> inputs_;
    std::vector<Strided> captured_; ///< What the user's functions read on their own.
    std::vector<Step> steps_;       ///< The last is the result.
    std::size_t traced_steps_ = 0;  ///< In the user's functions.
};

/// An Input in a kernel.
class BoundInput {
public:
    BoundInput(const Input& input, const Extents& shape);

    /// The element itself, or the position.
    Value at(const Indices& indices) const;

private:
    std::vector<std::size_t> axes_; ///< Those along which it varies.
    std::optional<Memory> memory_;
    std::vector<Index> strides_;
};

/// The indices, on the axes of `shape` from `first` up to `last`, of a row-major position among them.
Indices unflatten(const Index& position, const Extents& shape, std::size_t first, std::size_t last);

/// A Formula in a kernel. Loading is apart from computing, so that the loads of many elements can stand together,
/// where the compiler can widen them and the hardware overlap them.
class Reader {
public:
    explicit Reader(const Formula& formula);

    /// What each input holds there.
    std::vector<Value> load(const Indices& indices) const;
    /// The same, by the indices of the first axes and a row-major position among the rest.
    std::vector<Value> load(const Indices& leading, const Index& position) const;
    /// Variables that can hold what `load` gives.
    std::vector<Value> room() const;
    Value compute(const std::vector<Value>& loaded) const;

private:
    const Formula* formula_;
    std::vector<BoundInput> inputs_;
    std::vector<Value> constants_; ///< For each step.
};

/// The user's host value, in a kernel: compiled in until it is seen to change.
Value user_constant(const Value& constant);

/// Writes a formula to an array of its shape, as if through a temporary.
void assign_formula(const Typed& out, Formula formula, HostCall call);

/// Its elements, in a new row-major array.
Typed stored(Formula formula, Device device, HostCall call);

/// Evaluates a bulky formula into a new array, and leaves one that reads that.
void store_if_bulky(Formula& formula, Device device, HostCall call);

} // namespace lambent::algorithms
