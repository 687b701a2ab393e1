#include "algorithms/src/formula.hpp"
#include "algorithms/src/routine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace lambent::algorithms {
namespace {

/// Puts the axes in the order in which the target lies in memory, so that neighbouring items write neighbours.
void follow_target(Formula& formula, Input& target) {
    std::vector<int> axes(formula.rank());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::sort(axes, std::greater(), [&](int axis) { return std::abs(target.strides[axis]); });
    Extents shape;
    Extents strides;
    for (const int axis : axes) {
        shape.push_back(formula.shape()[axis]);
        strides.push_back(target.strides[axis]);
    }
    formula.arrange(shape, axes);
    target.strides = strides;
}

void store(const Typed& out, Formula& formula, HostCall call) {
    Input target(out, formula.rank());
    follow_target(formula, target);
    formula.merge_axes(0, formula.rank(), &target);
    launch_items(formula.shape(), call, [&](const Indices& indices) {
        const Reader reader(formula);
        const Value value = reader.compute(reader.load(indices));
        set(BoundInput(target, formula.shape()).at(indices), value);
    });
}

} // namespace

void assign_formula(const Typed& out, Formula formula, HostCall call) {
    if (formula.size() == 0) return;
    const bool safe = !formula.reads_elsewhere(Input(out, formula.rank()));
    write_result(out, safe, call, [&](const Typed& target) { store(target, formula, call); });
}

Typed stored(Formula formula, Device device, HostCall call) {
    const Typed array = allocate(device, formula.type(), formula.shape(), call);
    assign_formula(array, std::move(formula), call);
    return array;
}

void store_if_bulky(Formula& formula, Device device, HostCall call) {
    if (formula.is_bulky()) formula = Formula(stored(formula, device, call));
}

} // namespace lambent::algorithms

namespace lambent::detail {

Strided assign_tree(const Destination& out, const Tree& tree, HostCall call) {
    using namespace algorithms;
    return Routine(call, out, tree).run([&] {
        Formula formula(tree, call);
        const Extents shape = out.array ? shape_of(*out.array) : formula.shape();
        if (broadcast_shape(shape, formula.shape()) != shape) {
            fail(call, fmt::format("needs a source that broadcasts to the shape {}, but got {}", describe_shape(shape),
                                   describe_shape(formula.shape())));
        }
        const Typed result = result_array(out, shape, formula.device(), call);
        formula.broadcast_to(shape);
        assign_formula(result, std::move(formula), call);
        return result.array;
    });
}

} // namespace lambent::detail
