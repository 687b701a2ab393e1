#include "algorithms/src/gradient/accumulate.hpp"

#include "algorithms/src/formula.hpp"
#include "runtime/src/memory/layout.hpp"

#include <lambent/atomic.hpp>
#include <lambent/reduce.hpp>

namespace lambent::algorithms::gradients {

void add_into(const Typed& target, Strided addend, double scale, HostCall call) {
    if (element_count(addend.layout) == 0 || target.type.leaves.empty()) return;
    const Device device = device_of(target.array);
    if (device_of(addend) != device) addend = clone_array(device, addend, call);
    Typed shares{addend, target.type}, sums = target;
    shares.type.size = addend.layout.element_bytes;

    Axes repeated = Axes().kept();
    for (int axis = 0; axis < addend.layout.rank; ++axis) {
        if (addend.layout.shape[axis] == 1 || target.array.layout.strides[axis] != 0) continue;
        repeated.list[repeated.count++] = axis;
        sums.array.layout.shape[axis] = 1;
    }
    if (repeated.count > 0) shares.array = sum_tree({shares.type}, array_tree(shares), shares.type, repeated, call);

    Formula formula(shares);
    Input totals(sums, formula.rank());
    formula.merge_axes(0, formula.rank(), &totals);
    launch_items(formula.shape(), call, [&](const Indices& indices) {
        const Reader reader(formula);
        const Value share = reader.compute(reader.load(indices)),
                    total = BoundInput(totals, formula.shape()).at(indices);
        for (std::size_t k = 0; k < total.size(); ++k) {
            const Operand term = scale == 1 ? share[k] : apply(Op::multiply, share[k], operand(parameter(scale)));
            if (overlaps_itself(sums.array.layout))
                atomic(Op::atomic_add, std::bit_cast<Place>(total[k].bits), &term, 1, call.location);
            else
                set({total[k]}, {apply(Op::add, total[k], term)});
        }
    });
}

Columns::Columns(const Strided& target, jit::Type real, int64_t count, HostCall call)
    : target_{target, struct_of({{real}})}, call_(call) {
    const int size = jit::size_of(real);
    const int64_t rows = byte_count(target.layout) / size, cells = rows * count;
    target_.array.layout = {target.layout.offset, 2, size, {rows, count}, {1, 0}};
    cells_ = allocate_array(device_of(target), &cells, 1, size, call);
    fill_array(cells_, nullptr, call);
}

void Columns::add_up() const {
    Strided rows{cells_.allocation, target_.array.layout};
    rows.layout.offset = cells_.layout.offset;
    rows.layout.strides = {rows.layout.shape[1], 1};
    add_into(target_, rows, 1, call_);
}

} // namespace lambent::algorithms::gradients
