// The transforms that users call, one axis after another. All are forward transforms of complex lines, which conjugate,
// mirror, scale or drop points as they load and store them.

#include "algorithms/src/formula.hpp"
#include "algorithms/src/fourier/lines.hpp"
#include "algorithms/src/gradient/rules.hpp"
#include "algorithms/src/routine.hpp"
#include "algorithms/src/tree.hpp"
#include "runtime/src/launch/programs.hpp"

#include <lambent/fft.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace lambent::algorithms::fourier {
namespace {

/// So that the square of a position fits in 64 bits.
constexpr int64_t longest = int64_t{1} << 32;

/// The transform along one axis.
struct Step {
    std::size_t axis;
    Fourier kind;
    Extents shape; ///< Of its result.
    std::shared_ptr<const Plan> plan;

    bool is_inverse() const { return kind == Fourier::inverse || kind == Fourier::to_reals; }
};

/// A line of a formula in a kernel, as the points that the forward transform takes.
Load bind_source(const Formula& source, const Step& step, std::size_t outer) {
    Load plain = [outer, reader = Reader(source)](Indices line, const Index& position) {
        line.insert(line.begin() + static_cast<std::ptrdiff_t>(outer), operand(position));
        return Point(reader.compute(reader.load(line)));
    };
    if (!step.is_inverse()) return plain;
    if (step.kind == Fourier::inverse)
        return [plain](const Indices& line, const Index& position) { return conjugate(plain(line, position)); };
    const bool is_padded = source.shape()[outer] <= step.plan->length / 2;
    return [plain, is_padded, length = parameter(step.plan->length),
            given = parameter(source.shape()[outer])](const Indices& line, const Index& position) {
        const Index mirrored = length - position, own = min(position, mirrored);
        const Point point = plain(line, is_padded ? min(own, given - 1) : own);
        const Value zero(2, {0, point.re.type});
        // The first frequency, and the middle one, are real whatever was given.
        const Value signed_point = chosen(position < mirrored, conjugate(point).parts(), point.parts());
        const Value whole = chosen(position == 0 || position == mirrored, {point.re, zero[1]}, signed_point);
        return Point(is_padded ? chosen(own < given, whole, zero) : whole);
    };
}

Store bind_target(const Target& target, const Step& step) {
    Store plain = target.bind();
    if (step.kind == Fourier::forward) return plain;
    if (step.kind == Fourier::of_reals) {
        return [plain, kept = parameter(step.shape[step.axis])](const Indices& line, const Index& position,
                                                                const Point& point) {
            LAMBENT_IF (position < kept) {
                plain(line, position, point);
            }
        };
    }
    Operand share = real_constant(step.plan->part(), 1.0L / static_cast<long double>(step.plan->length));
    share.origin = Origin::varying;
    return [plain, factor = copied({share})[0]](const Indices& line, const Index& position, const Point& point) {
        plain(line, position, conjugate(point) * factor);
    };
}

/// `out` is row-major, and is either apart from what the source reads or the very same elements.
void run_step(const Typed& out, Formula source, const Step& step, HostCall call) {
    source.convert(step.plan->table.type);
    // With an axis more in front, there is a line even if there was no other axis.
    Extents shape = source.shape();
    shape.insert(shape.begin(), 1);
    source.broadcast_to(shape);
    source.merge_axes(step.axis + 2, source.rank());
    const std::size_t outer = source.merge_axes(0, step.axis + 1);
    Lines lines{source.shape(), outer};
    lines.shape.erase(lines.shape.begin() + static_cast<std::ptrdiff_t>(outer));
    const Target target = target_in(out, lines, step.shape[step.axis]);
    const bool is_contiguous = product(lines.shape) == 1 || (lines.are_contiguous() && source.is_fastest(outer));
    transform(*step.plan, lines, {[&] { return bind_source(source, step, outer); }, is_contiguous},
              {[&] { return bind_target(target, step); }, target.is_contiguous}, call);
}

void run_steps(const Typed& out, Formula source, std::span<const Step> steps, HostCall call) {
    const Step& step = steps.front();
    // A result that is complex and of the right shape serves for the steps on the way to it.
    const bool fits =
        steps.size() == 1 || (steps.back().kind != Fourier::to_reals && out.type.size == step.plan->table.type.size);
    const Typed next = fits ? out : allocate(device_of(out.array), step.plan->table.type, step.shape, call);
    run_step(next, std::move(source), step, call);
    if (steps.size() > 1) run_steps(out, Formula(next), steps.subspan(1), call);
}

/// The real axis is the last that the user gave. The others go from the fastest to the slowest.
std::vector<Step> steps_for(Extents shape, Fourier kind, const Axes& given, const Size* length, HostCall call) {
    std::vector<std::size_t> axes = axes_of(std::span(given.list).first(given.count), shape, call);
    if (axes.empty()) fail(call, "needs at least one axis, but got none");
    const std::size_t real_axis = axes.back();
    const bool is_real = kind == Fourier::of_reals || kind == Fourier::to_reals;
    std::ranges::sort(axes, std::greater(), [&](std::size_t axis) {
        return std::pair(is_real && (axis == real_axis) == (kind == Fourier::of_reals), axis);
    });
    std::vector<Step> steps;
    for (const std::size_t axis : axes) {
        const Fourier own = !is_real || axis == real_axis ? kind
                            : kind == Fourier::of_reals   ? Fourier::forward
                                                          : Fourier::inverse;
        const int64_t points = own != Fourier::to_reals ? shape[axis]
                               : length != nullptr      ? length->value
                                                        : 2 * (shape[axis] - 1);
        if (std::min(points, shape[axis]) < 1 || points > longest) {
            fail(call, fmt::format("needs from 1 to 2^32 points along axis {}, but got {}", axis,
                                   shape[axis] == 0 ? 0 : points));
        }
        shape[axis] = own == Fourier::of_reals ? (points / 2) + 1 : points;
        steps.push_back({axis, own, shape, nullptr});
    }
    require_countable(shape, call);
    return steps;
}

} // namespace
} // namespace lambent::algorithms::fourier

namespace lambent::detail {

Strided fourier_tree(const Destination& out, const Tree& tree, Scalar part, Fourier kind, Axes axes, const Size* length,
                     HostCall call) {
    using namespace algorithms;
    using namespace fourier;
    require_host(call);
    if (is_in_graph()) {
        const std::optional<Size> given = length != nullptr ? std::optional(*length) : std::nullopt;
        return as_one_call(
            out, [=](auto to) { return fourier_tree(to, tree, part, kind, axes, given ? &*given : nullptr, call); });
    }
    if (is_followed()) return fourier_on_tape(out, tree, part, kind, axes, length, call);
    std::vector<Step> steps = steps_for(tree_shape(tree, call), kind, axes, length, call);
    // It comes before the plans, so that a length that no memory could hold is refused at once.
    const Typed result = result_array(out, steps.back().shape, tree->device, call);
    if (product(steps.back().shape) == 0) return result.array;
    const Device device = device_of(result.array);
    const auto plan_of = [&](const Step& step) {
        const int64_t points = step.kind == Fourier::of_reals ? tree->shape[step.axis] : step.shape[step.axis];
        const Usage usage{product(step.shape, step.axis + 1) == 1, product(step.shape) / step.shape[step.axis]};
        return plan_for(points, part, usage, device, call);
    };
    std::vector<Strided> tables;
    for (Step& step : steps) {
        try {
            step.plan = plan_of(step);
        } catch (const AbsentKernel&) {
            continue; // Its chirp needs kernels that were not exported, and another tuning may not.
        }
        tables.push_back(step.plan->table.array);
        if (step.plan->spectrum.array.allocation) tables.push_back(step.plan->spectrum.array);
    }
    const Destination target{result.type, &result.array};
    return Routine(call, target, tree, static_cast<int>(kind), axes, std::span<const Strided>(tables)).run([&] {
        Formula source(tree, call);
        const std::optional<Typed> flat = flattened(result);
        const bool is_dense = flat && flat->array.layout.strides[0] == 1;
        const bool is_apart = source.shape() == steps.back().shape
                                  ? !source.reads_elsewhere(Input(result, source.rank()))
                                  : !source.reads(result.array);
        store_if_bulky(source, device, call);
        write_result(result, is_dense && is_apart, call, [&](const Typed& dense) {
            run_planned(device, [&] {
                std::vector<Step> own = steps;
                for (Step& step : own) {
                    if (!step.plan || is_tuning_forced()) step.plan = plan_of(step);
                }
                run_steps(dense, source, own, call);
            });
        });
        return result.array;
    });
}

} // namespace lambent::detail
