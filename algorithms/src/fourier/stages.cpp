// Stockham's transform of a power of two, with a launch for each bit of the length. It goes through memory many more
// times than a pass does, but the length is only a parameter, so an export can serve lengths that it never met.

#include "algorithms/src/formula.hpp"
#include "algorithms/src/fourier/lines.hpp"

namespace lambent::algorithms::fourier {
namespace {

/// From transforms of `span` points to those of twice as many.
void run_stage(const Plan& plan, int64_t span, const Typed& from, const Typed& to, HostCall call) {
    const int64_t half = plan.padded / 2;
    launch_items({from.array.layout.shape[0] / 2}, call, [&](const Indices& item) {
        const auto root = plan.stages.bind(plan.table);
        const Memory in(from), out(to);
        const Index number = as<int64_t>(item[0]), apart = parameter(half), width = parameter(span);
        const Index first = (2 * number) - (number & (apart - 1)), offset = number & (width - 1);
        const std::vector<Point> results = butterfly(
            {Point(copied(in(first))), Point(copied(in(first + apart))) * root(offset * parameter(half / span))});
        set(out((2 * number) - offset), results[0].parts());
        set(out((2 * number) - offset + width), results[1].parts());
    });
}

} // namespace

void run_stages(const Plan& plan, const Extents& lines, const Source& source, const Target& target, HostCall call) {
    const Device device = device_of(plan.table.array);
    const Extents extent{product(lines), plan.padded};
    Typed points = allocate(device, plan.table.type, {product(extent)}, call);
    Typed spare = allocate(device, plan.table.type, {product(extent)}, call);
    const auto line_of = [&](const Indices& item) { return unflatten(as<int64_t>(item[0]), lines, 0, lines.size()); };
    const auto point_of = [&](const Indices& item) {
        return Memory(points)((as<int64_t>(item[0]) * parameter(plan.padded)) + as<int64_t>(item[1]));
    };
    launch_items(extent, call, [&](const Indices& item) {
        const Point point = source.bind()(line_of(item), as<int64_t>(item[1]));
        set(point_of(item), point.parts());
    });
    for (int64_t span = 1; span < plan.padded; span *= 2) {
        run_stage(plan, span, points, spare, call);
        std::swap(points, spare);
    }
    launch_items(extent, call, [&](const Indices& item) {
        const Point point(copied(point_of(item)));
        target.bind()(line_of(item), as<int64_t>(item[1]), point);
    });
}

} // namespace lambent::algorithms::fourier
