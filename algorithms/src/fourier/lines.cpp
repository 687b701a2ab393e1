// A line too long for one pass is a matrix: its columns are transformed, then twiddled, and then its rows. A length
// with a large prime is a convolution with a chirp, as Bluestein showed, and so two transforms of a smooth length.

#include "algorithms/src/fourier/lines.hpp"

#include "algorithms/src/formula.hpp"

namespace lambent::algorithms::fourier {
namespace {

template <class List>
List with(List list, std::size_t place, typename List::value_type item) {
    list.insert(list.begin() + static_cast<std::ptrdiff_t>(place), item);
    return list;
}

Indices without(Indices indices, std::size_t place) {
    indices.erase(indices.begin() + static_cast<std::ptrdiff_t>(place));
    return indices;
}

/// In a kernel: the function from a line and a position to its element.
auto bind_elements(const Typed& array, const Lines& lines, int64_t length) {
    const Extents shape = with(lines.shape, lines.outer, length);
    return [elements = BoundInput(Input(array, 1), {product(shape)}),
            places = BoundInput(Input(std::nullopt, shape, shape.size()), shape),
            outer = lines.outer](const Indices& line, const Index& position) {
        return elements.at(places.at(with(line, outer, operand(position))));
    };
}

Typed scratch(const Plan& plan, int64_t points, HostCall call) {
    return allocate(device_of(plan.table.array), plan.table.type, {points}, call);
}

void run_passes(const Plan& plan, std::span<const Pass> passes, const Lines& lines, const Source& source,
                const Target& target, HostCall call) {
    if (passes.empty()) return run_stages(plan, lines.shape, source, target, call);
    const Pass& pass = passes.front();
    if (passes.size() == 1) return run_pass(plan, pass, lines.shape, source, target, call);
    int64_t rest = 1;
    for (const Pass& later : passes.subspan(1)) rest *= later.length;
    const std::size_t outer = lines.outer;
    const Typed between = scratch(plan, product(lines.shape) * pass.length * rest, call);

    const Lines columns{with(lines.shape, outer, rest), outer + 1};
    const Source column_source{[&]() -> Load {
        return [outer, load = source.bind(), step = parameter(rest)](const Indices& line, const Index& position) {
            return load(without(line, outer), (position * step) + as<int64_t>(line[outer]));
        };
    }};
    const Target plain = target_in(between, columns, pass.length);
    const auto twiddling = [&]() -> Store {
        return [outer, store = plain.bind(),
                root = pass.between.bind(plan.table)](const Indices& line, const Index& position, const Point& point) {
            store(line, position, point * root(position * as<int64_t>(line[outer])));
        };
    };
    run_pass(plan, pass, columns.shape, column_source, {twiddling, plain.is_contiguous}, call);

    const Lines rows{with(lines.shape, outer, pass.length), outer};
    const Target row_target{[&]() -> Store {
        return [outer, store = target.bind(), step = parameter<int64_t>(pass.length)](
                   const Indices& line, const Index& position, const Point& point) {
            store(without(line, outer), (position * step) + as<int64_t>(line[outer]), point);
        };
    }};
    run_passes(plan, passes.subspan(1), rows, source_in(between, rows, rest), row_target, call);
}

/// In a kernel: the function from a position j below the length n to exp(-pi i j^2 / n).
auto bind_chirp(const Plan& plan) {
    return
        [root = plan.chirp.bind(plan.table), order = parameter<std::uint64_t>(2 * plan.length)](const Index& position) {
            const Var<std::uint64_t> j = position;
            return root(j * j % order);
        };
}

/// `make()` where the condition holds, and elsewhere zero.
Point or_zero(const Var<bool>& condition, Scalar part, const std::function<Point()>& make) {
    const Value point = zero_variables(part, 2);
    LAMBENT_IF (condition) {
        set(point, make().parts());
    }
    return Point(point);
}

void convolve(const Plan& plan, const Lines& lines, const Source& source, const Target& target, HostCall call) {
    const Typed product_of_spectra = scratch(plan, product(lines.shape) * plan.padded, call);
    const auto chirped = [&]() -> Load {
        return [&, load = source.bind(), chirp = bind_chirp(plan),
                length = parameter(plan.length)](const Indices& line, const Index& position) {
            return or_zero(position < length, plan.part(), [&] { return load(line, position) * chirp(position); });
        };
    };
    // The transform of a conjugate is the conjugate of the inverse.
    const Target plain = target_in(product_of_spectra, lines, plan.padded);
    const auto multiplied = [&]() -> Store {
        return [store = plain.bind(), spectrum = Memory(plan.spectrum)](const Indices& line, const Index& position,
                                                                        const Point& point) {
            store(line, position, conjugate(point * Point(copied(spectrum(position)))));
        };
    };
    run_passes(plan, plan.passes, lines, {chirped, source.is_contiguous}, {multiplied, plain.is_contiguous}, call);
    const auto finished = [&]() -> Store {
        return [store = target.bind(), chirp = bind_chirp(plan),
                length = parameter(plan.length)](const Indices& line, const Index& position, const Point& point) {
            LAMBENT_IF (position < length) {
                store(line, position, conjugate(point) * chirp(position));
            }
        };
    };
    run_passes(plan, plan.passes, lines, source_in(product_of_spectra, lines, plan.padded),
               {finished, target.is_contiguous}, call);
}

} // namespace

Source source_in(const Typed& array, const Lines& lines, int64_t length) {
    const auto bind = [=, flat = *flattened(array)]() -> Load {
        return [element = bind_elements(flat, lines, length)](const Indices& line, const Index& position) {
            return Point(copied(element(line, position)));
        };
    };
    return {bind, lines.are_contiguous()};
}

Target target_in(const Typed& array, const Lines& lines, int64_t length) {
    const auto bind = [=, flat = *flattened(array)]() -> Store {
        return [element = bind_elements(flat, lines, length)](const Indices& line, const Index& position,
                                                              const Point& point) {
            set(element(line, position), point.parts());
        };
    };
    return {bind, lines.are_contiguous()};
}

void transform(const Plan& plan, const Lines& lines, const Source& source, const Target& target, HostCall call) {
    if (plan.padded != plan.length) convolve(plan, lines, source, target, call);
    if (plan.padded == plan.length || rehearses_any_size()) run_passes(plan, plan.passes, lines, source, target, call);
}

Typed chirp_spectrum(const Plan& plan, HostCall call) {
    const Typed spectrum = scratch(plan, plan.padded, call);
    launch_items({plan.padded}, call, [&](const Indices& item) {
        const Index position = as<int64_t>(item[0]), distance = min(position, parameter(plan.padded) - position);
        Operand share = real_constant(plan.part(), 1.0L / static_cast<long double>(plan.padded));
        share.origin = Origin::varying;
        const Point point = or_zero(distance < parameter(plan.length), plan.part(),
                                    [&] { return conjugate(bind_chirp(plan)(distance)) * copied({share})[0]; });
        set(Memory(spectrum)(position), point.parts());
    });
    const Lines one{{1}, 1};
    run_passes(plan, plan.passes, one, source_in(spectrum, one, plan.padded), target_in(spectrum, one, plan.padded),
               call);
    return spectrum;
}

} // namespace lambent::algorithms::fourier
