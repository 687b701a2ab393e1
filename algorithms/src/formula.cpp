#include "algorithms/src/formula.hpp"

#include "algorithms/src/gradient/following.hpp"
#include "algorithms/src/tree.hpp"
#include "runtime/src/launch/script.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace lambent::algorithms {
namespace {

bool same_start(const Strided& a, const Strided& b) {
    return a.allocation == b.allocation && a.layout.offset == b.layout.offset &&
           a.layout.element_bytes == b.layout.element_bytes;
}

bool same_numbers(const ElementType& a, const ElementType& b) {
    return std::ranges::equal(a.leaves, b.leaves,
                              [](const Leaf& p, const Leaf& q) { return p.offset == q.offset && p.type == q.type; });
}

bool same_elements(const Input& a, const Input& b) {
    if (a.strides != b.strides || a.array.has_value() != b.array.has_value()) return false;
    return !a.array || (same_start(a.array->array, b.array->array) && same_numbers(a.array->type, b.array->type));
}

} // namespace

Input::Input(std::optional<Typed> source, const Extents& shape, std::size_t rank)
    : array(std::move(source)), strides(rank) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) continue;
        strides[rank - shape.size() + axis] = array ? array->array.layout.strides[axis] : product(shape, axis + 1);
    }
}

Formula::Formula(const Tree& tree, HostCall call)
    : shape_(tree_shape(tree, call)), type_(tree->type), device_(tree->device) {
    require_host(call);
    std::unordered_map<const Node*, std::size_t> done;
    std::vector<const Node*> pending{tree.get()};
    while (!pending.empty()) {
        const Node* node = pending.back();
        const auto missing =
            std::ranges::find_if(node->operands, [&](auto& next) { return !done.contains(next.get()); });
        if (missing != node->operands.end()) {
            pending.push_back(missing->get());
            continue;
        }
        pending.pop_back();
        done.emplace(node, steps_.size());
        steps_.push_back(step_of(*node, call));
        for (const Tree& operand : node->operands) steps_.back().operands.push_back(done.at(operand.get()));
    }
}

Formula::Formula(const Typed& array)
    : shape_(shape_of(array.array)), type_(array.type), device_(device_of(array.array)) {
    steps_.push_back(input_step({array, rank()}));
}

Formula Formula::positions(const Extents& shape) {
    Formula formula;
    formula.shape_ = shape;
    formula.type_ = element_type<int64_t>();
    formula.steps_.push_back(formula.input_step({std::nullopt, shape, shape.size()}));
    return formula;
}

Formula::Step Formula::input_step(Input input) {
    const auto known = std::ranges::find_if(inputs_, [&](const Input& other) { return same_elements(input, other); });
    const std::size_t number = known - inputs_.begin();
    if (known == inputs_.end()) inputs_.push_back(std::move(input));
    return {.input = number};
}

Formula::Step Formula::step_of(const Node& node, HostCall call) {
    for (const auto& [array, was_written] : node.arrays) {
        if (!*was_written || is_repeating_graph()) continue;
        fail(call, fmt::format("got an expression whose operand of shape {} was written after the expression was "
                               "made; an expression is lazy, so store it in an Array before the write",
                               describe_shape(shape_of(array))));
    }
    switch (node.kind) {
    case Node::Kind::array: return input_step({Typed{node.arrays[0].array, node.type}, rank()});
    case Node::Kind::position: return input_step({std::nullopt, node.shape, rank()});
    case Node::Kind::constant: return {.constant = &node.constant};
    case Node::Kind::temporary: return {.mapping = temporary};
    case Node::Kind::map: break;
    }
    traced_steps_ += node.traced_steps;
    for (const Dependency& dependency : node.arrays) captured_.push_back(dependency.array);
    return {.mapping = [function = node.function, count = node.type.leaves.size()](const Value& arguments) {
        const UserScope user;
        Value results(count);
        function.trace(function.closure.get(), arguments.data(), results.data());
        return results;
    }};
}

bool Formula::reads_any(const std::function<bool(const Strided&)>& test) const {
    return std::ranges::any_of(captured_, test) ||
           std::ranges::any_of(inputs_, [&](const Input& own) { return own.array && test(own.array->array); });
}

bool Formula::reads(const Strided& array) const {
    return reads_any([&](const Strided& own) { return may_overlap(own, array); });
}

bool Formula::reads_elsewhere(const Input& target) const {
    const Strided& array = target.array->array;
    const auto conflicts = [&](const Input& own) {
        if (!own.array || !may_overlap(own.array->array, array)) return false;
        return !same_start(own.array->array, array) || own.strides != target.strides;
    };
    return std::ranges::any_of(captured_, [&](const Strided& own) { return may_overlap(own, array); }) ||
           std::ranges::any_of(inputs_, conflicts);
}

bool Formula::is_fastest(std::size_t axis) const {
    const auto elements = [&](const Input& input) {
        return input.array && input.strides[axis] != 0 ? element_count(input.array->array.layout) : 0;
    };
    const auto largest = std::ranges::max_element(inputs_, {}, elements);
    return largest == inputs_.end() || elements(*largest) == 0 ||
           std::ranges::none_of(largest->strides, [&](int64_t stride) {
               return stride != 0 && std::abs(stride) < std::abs(largest->strides[axis]);
           });
}

bool Formula::is_faster(std::size_t axis, std::size_t other) const {
    return std::ranges::all_of(inputs_, [&](const Input& input) {
        return !input.array || input.strides[other] == 0 ||
               std::abs(input.strides[axis]) < std::abs(input.strides[other]);
    });
}

void Formula::arrange(const Extents& shape, const std::vector<int>& axes) {
    for (Input& input : inputs_) {
        Extents strides(shape.size());
        for (std::size_t k = 0; k < axes.size(); ++k) strides[k] = axes[k] < 0 ? 0 : input.strides[axes[k]];
        input.strides = std::move(strides);
    }
    shape_ = shape;
}

std::optional<Typed> Formula::as_array() const {
    if (!is_plain() || inputs_.empty() || !inputs_.front().array || rank() > max_rank) return std::nullopt;
    Typed array = *inputs_.front().array;
    Layout& layout = array.array.layout;
    layout = {layout.offset, static_cast<int>(rank()), layout.element_bytes};
    std::ranges::copy(shape_, layout.shape.begin());
    std::ranges::copy(inputs_.front().strides, layout.strides.begin());
    return array;
}

void Formula::broadcast_to(const Extents& shape) {
    std::vector<int> axes(shape.size());
    std::iota(axes.begin(), axes.end(), static_cast<int>(rank()) - static_cast<int>(shape.size()));
    arrange(shape, axes);
}

void Formula::move_last(std::size_t axis) {
    const auto rotate = [axis](Extents& numbers) {
        std::rotate(numbers.data() + axis, numbers.data() + axis + 1, numbers.data() + numbers.size());
    };
    for (Input& input : inputs_) rotate(input.strides);
    rotate(shape_);
}

std::size_t Formula::merge_axes(std::size_t first, std::size_t last, Input* also) {
    std::vector<Extents*> all_strides;
    all_strides.reserve(inputs_.size() + 1);
    for (Input& input : inputs_) all_strides.push_back(&input.strides);
    if (also) all_strides.push_back(&also->strides);

    for (std::size_t inner = last - 1; last > first && inner > first; --inner) {
        const std::size_t outer = inner - 1;
        const auto continues = [&](const Extents* strides) {
            return (*strides)[outer] == (*strides)[inner] * shape_[inner];
        };
        if (shape_[outer] != 1 && shape_[inner] != 1 && !std::ranges::all_of(all_strides, continues)) continue;
        for (Extents* strides : all_strides) strides->erase(strides->begin() + (shape_[inner] == 1 ? inner : outer));
        shape_[outer] *= shape_[inner];
        shape_.erase(shape_.begin() + inner);
        --last;
    }
    // Any stride will do for one element, and 1 shares its kernel with longer arrays.
    if (shape_ == Extents{1}) {
        for (Extents* strides : all_strides) strides->front() = 1;
    }
    return last;
}

void Formula::map(ElementType type, Mapping mapping) {
    steps_.push_back({.mapping = std::move(mapping), .operands = {steps_.size() - 1}});
    type_ = std::move(type);
}

void Formula::convert(const ElementType& type) {
    if (same_numbers(type, type_)) return;
    map(type, [type](const Value& value) { return converted_to(type, value); });
}

void Formula::append(const Formula& other) {
    const std::size_t offset = steps_.size();
    for (Step step : other.steps_) {
        if (step.input) step = input_step(other.inputs_[*step.input]);
        for (std::size_t& operand : step.operands) operand += offset;
        steps_.push_back(std::move(step));
    }
    steps_.push_back({.mapping = std::identity(), .operands = {offset - 1, steps_.size() - 1}});
    captured_.insert(captured_.end(), other.captured_.begin(), other.captured_.end());
    traced_steps_ += other.traced_steps_;
    type_ = joined(type_, other.type_);
    if (!device_) device_ = other.device_;
}

BoundInput::BoundInput(const Input& input, const Extents& shape) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (input.strides[axis] != 0) axes_.push_back(axis);
    }
    if (!input.array) {
        for (const std::size_t axis : axes_) {
            strides_.push_back(input.strides[axis] == 1 ? fixed<int64_t>(1) : parameter(input.strides[axis]));
        }
        return;
    }
    // A kernel knows only of an array's last axis that its elements are neighbours.
    const auto unit = std::ranges::find(axes_, 1, [&](std::size_t axis) { return input.strides[axis]; });
    if (unit != axes_.end()) std::ranges::rotate(unit, unit + 1, axes_.end());
    Typed view = *input.array;
    Layout& layout = view.array.layout;
    layout = {layout.offset, std::max(1, static_cast<int>(axes_.size())), layout.element_bytes, {1}, {1}};
    for (std::size_t k = 0; k < axes_.size(); ++k) {
        layout.shape[k] = shape[axes_[k]];
        layout.strides[k] = input.strides[axes_[k]];
    }
    memory_.emplace(view);
}

Value BoundInput::at(const Indices& indices) const {
    if (!memory_) {
        Index position;
        for (std::size_t k = 0; k < axes_.size(); ++k) position += as<int64_t>(indices[axes_[k]]) * strides_[k];
        return {operand(position)};
    }
    Indices own;
    for (const std::size_t axis : axes_) own.push_back(indices[axis]);
    return own.empty() ? (*memory_)(0) : memory_->at(own);
}

Indices unflatten(const Index& position, const Extents& shape, std::size_t first, std::size_t last) {
    Indices indices(last - first);
    if (first == last) return indices;
    Index rest = position;
    for (std::size_t axis = last - 1; axis > first; --axis) {
        const Index extent = parameter(shape[axis]);
        const Index outer = rest / extent;
        indices[axis - first] = operand(rest - (outer * extent));
        rest = outer;
    }
    indices[0] = operand(rest);
    return indices;
}

Value user_constant(const Value& constant) {
    const UserScope user;
    Value numbers;
    for (const Operand& number : constant) {
        if (Script* script = Script::current(); script != nullptr && number.origin == Origin::named)
            script->expect(number);
        numbers.push_back(copied({number})[0]);
    }
    return numbers;
}

Reader::Reader(const Formula& formula) : formula_(&formula) {
    inputs_.reserve(formula.inputs_.size());
    for (const Input& input : formula.inputs_) inputs_.emplace_back(input, formula.shape_);
    for (const Formula::Step& step : formula.steps_)
        constants_.push_back(step.constant != nullptr ? user_constant(*step.constant) : Value{});
}

std::vector<Value> Reader::load(const Indices& indices) const {
    std::vector<Value> loaded;
    loaded.reserve(inputs_.size());
    for (const BoundInput& input : inputs_) loaded.push_back(copied(input.at(indices)));
    return loaded;
}

std::vector<Value> Reader::load(const Indices& leading, const Index& position) const {
    return load(joined(leading, unflatten(position, formula_->shape_, leading.size(), formula_->rank())));
}

std::vector<Value> Reader::room() const {
    std::vector<Value> variables;
    variables.reserve(inputs_.size());
    for (const Input& input : formula_->inputs_) {
        variables.push_back(copied(zeros(input.array ? input.array->type : element_type<int64_t>())));
    }
    return variables;
}

Value Reader::compute(const std::vector<Value>& loaded) const {
    std::vector<Value> values = constants_;
    Value arguments;
    for (std::size_t k = 0; k < values.size(); ++k) {
        const Formula::Step& step = formula_->steps_[k];
        if (step.input) values[k] = loaded[*step.input];
        if (!step.mapping) continue;
        arguments.clear();
        for (const std::size_t operand : step.operands) arguments = joined(std::move(arguments), values[operand]);
        values[k] = step.mapping(arguments);
    }
    return std::move(values.back());
}

} // namespace lambent::algorithms
