// The gradient of a product is two more products, and that of a Fourier transform is a transform the other way.

#include "algorithms/src/gradient/accumulate.hpp"
#include "algorithms/src/gradient/follower.hpp"
#include "algorithms/src/gradient/rules.hpp"
#include "algorithms/src/tree.hpp"
#include "runtime/src/memory/layout.hpp"

#include <lambent/matmul.hpp>

#include <algorithm>

namespace lambent::algorithms {
namespace {

using gradients::add_into;
using gradients::Follower;

bool is_same(const ElementType& a, const ElementType& b) {
    return a.size == b.size && std::ranges::equal(a.leaves, b.leaves, {}, &Leaf::type, &Leaf::type);
}

/// An array of this type with the tree's elements.
Typed as_array(const Tree& tree, const ElementType& type, HostCall call) {
    const Formula checked(tree, call);
    if (tree->kind == Node::Kind::array && is_same(tree->type, type)) return {tree->arrays[0].array, type};
    return {assign_tree({type}, tree, call), type};
}

bool is_constant(const Destination& out, std::initializer_list<Tree> operands, HostCall call) {
    return (out.array == nullptr || !varies(*out.array)) &&
           std::ranges::none_of(operands, [&](const Tree& tree) { return varies(Formula(tree, call)); });
}

/// A vector is a row on the left of a product, and a column on the right.
Strided as_matrices(Strided array, bool is_left) {
    Layout& layout = array.layout;
    if (layout.rank > 1) return array;
    layout.rank = 2;
    layout.shape[1] = layout.strides[1] = 1;
    return is_left ? transpose_array(array) : array;
}

/// Transposed, and conjugated.
Tree adjoint_of(Strided matrices, const ElementType& type, HostCall call) {
    Layout& layout = matrices.layout;
    std::swap(layout.shape[layout.rank - 2], layout.shape[layout.rank - 1]);
    std::swap(layout.strides[layout.rank - 2], layout.strides[layout.rank - 1]);
    if (type.leaves.size() == 1) return array_tree({matrices, type});
    Formula conjugates({matrices, type});
    conjugates.map(type, [](const Value& z) { return Value{z[0], apply(Op::subtract, {0, z[1].type}, z[1])}; });
    return array_tree(stored(std::move(conjugates), device_of(matrices), call));
}

/// Some of the positions along an axis.
Strided cropped(Strided array, std::size_t axis, int64_t begin, int64_t end) {
    array.layout.offset += begin * array.layout.strides[axis] * array.layout.element_bytes;
    array.layout.shape[axis] = std::max<int64_t>(end - begin, 0);
    return array;
}

} // namespace

Strided deliver(const Destination& out, const Typed& values, HostCall call) {
    if (out.array == nullptr && is_same(out.type, values.type)) return values.array;
    const Typed result = result_array(out, shape_of(values.array), device_of(values.array), call);
    assign_formula(result, Formula(values), call);
    return result.array;
}

Strided matmul_on_tape(const Destination& out, const Tree& a, const Tree& b, const ElementType& total, HostCall call) {
    if (is_constant(out, {a, b}, call)) {
        const Passively unfollowed;
        return matmul_trees(out, a, b, total, call);
    }
    const Typed left = as_array(a, total, call), right = as_array(b, total, call);
    const Typed result = [&] {
        const Passively unfollowed;
        return Typed{matmul_trees({total}, array_tree(left), array_tree(right), total, call), total};
    }();
    const auto rule = [total, call](std::span<const Strided> values, std::span<const Strided> adjoints, Strided seed) {
        const std::array factors{as_matrices(values[0], true), as_matrices(values[1], false)};
        const Extents first = shape_of(factors[0]), second = shape_of(factors[1]);
        Extents shape = broadcast_shape({first.begin(), first.end() - 2}, {second.begin(), second.end() - 2}).value();
        shape.insert(shape.end(), {first[first.size() - 2], second.back()});
        seed = reshape_array(seed, shape.data(), static_cast<int>(shape.size()), call.location);
        for (const int side : {0, 1}) {
            if (!adjoints[side].allocation) continue;
            const Tree change = array_tree({seed, total}), other = adjoint_of(factors[1 - side], total, call);
            const Strided shares =
                matmul_trees({total}, side == 0 ? change : other, side == 0 ? other : change, total, call);
            add_into({broadcast_array(as_matrices(adjoints[side], side == 0), shares.layout, call), total}, shares, 1,
                     call);
        }
    };
    Follower::current()->add_rule(result, {left.array, right.array}, true, rule);
    return deliver(out, result, call);
}

Strided fourier_on_tape(const Destination& out, const Tree& tree, Scalar part, Fourier kind, Axes axes,
                        const Size* length, HostCall call) {
    if (is_constant(out, {tree}, call)) {
        const Passively unfollowed;
        return fourier_tree(out, tree, part, kind, axes, length, call);
    }
    const ElementType real = struct_of({part}), complex = struct_of({part, part});
    const Typed source = as_array(tree, tree->type.leaves.size() == 1 ? real : complex, call);
    const Typed result = [&] {
        const Passively unfollowed;
        const ElementType& type = kind == Fourier::to_reals ? real : complex;
        return Typed{fourier_tree({type}, array_tree(source), part, kind, axes, length, call), type};
    }();
    const Extents whole = shape_of(kind == Fourier::to_reals ? result.array : source.array);
    const std::vector<std::size_t> along = axes_of(std::span(axes.list).first(axes.count), whole, call);
    double points = 1;
    for (const std::size_t axis : along) points *= static_cast<double>(whole[axis]);
    const auto rule = [=, type = source.type, last = along.back()](auto /*values*/, std::span<const Strided> adjoints,
                                                                   Strided seed) {
        const auto transformed = [&](Fourier way, const ElementType& given) {
            return fourier_tree({complex}, array_tree({seed, given}), part, way, axes, nullptr, call);
        };
        if (kind == Fourier::inverse)
            return add_into({adjoints[0], type}, transformed(Fourier::forward, complex), 1 / points, call);
        if (kind == Fourier::to_reals) {
            // Each frequency but the first and the middle one also stands for its mirror image.
            const Strided spectrum = transformed(Fourier::of_reals, real);
            for (const auto& [begin, most] :
                 {std::pair(0, (whole[last] / 2) + 1), std::pair(1, (whole[last] + 1) / 2)}) {
                const int64_t end = std::min(most, adjoints[0].layout.shape[last]);
                add_into({cropped(adjoints[0], last, begin, end), type}, cropped(spectrum, last, begin, end),
                         1 / points, call);
            }
            return;
        }
        if (kind == Fourier::of_reals) {
            const Strided padded = allocate(device_of(seed), complex, whole, call).array;
            fill_array(padded, nullptr, call);
            copy_array(nullptr, cropped(padded, last, 0, seed.layout.shape[last]), seed, call);
            seed = padded;
        }
        add_into({adjoints[0], type}, transformed(Fourier::inverse, complex), points, call);
    };
    Follower::current()->add_rule(result, {source.array}, false, rule);
    return deliver(out, result, call);
}

} // namespace lambent::algorithms
