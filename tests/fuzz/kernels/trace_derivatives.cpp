#include "trace_derivatives.hpp"

#include "dsl/src/recorder.hpp"
#include "trace.hpp"

#include <lambent/derivative.hpp>

namespace fuzz {

using namespace lambent;

void trace_jvp(const std::function<void(const Traced& argument)>& f) {
    const auto body = [&](const Var<double>& argument) {
        // If every path exited, the `jvp` would have no end and so no slopes.
        $if (argument == 0) {
            f(hold(argument));
        }
        return argument;
    };
    jvp(body, Var<double>(0), 1.0);
}

Traced trace_gradient(const std::function<Traced(const Traced& argument)>& f) {
    const auto body = [&](const Var<double>& argument) -> Var<double> { return f(hold(argument)).as<double>(); };
    return hold(gradient(body)(Var<double>(0)));
}

Traced trace_detach(const Traced& value) {
    return with_one_of<double, Record>(value.type, [&]<class T>() { return hold(detach(value.as<T>())); });
}

Traced trace_link(std::span<const Traced> operands, const Traced& argument) {
    using Real = const Var<double>&;
    const auto linked = with_gradient([](Real, Real value, Real) { return value; },
                                      [](Real, Real, Real slope, Real seed) -> Var<double> { return slope * seed; });
    const Var<double> slope = operands[1].as<double>();
    // The gradient by a constant may be a NaN, which a factor of zero would pass on.
    const auto link = [&](Real value) {
        return select(slope == 0, value, linked(argument.as<double>(), value, slope));
    };
    if (operands[0].type == Type::f64) return hold(link(operands[0].as<double>()));
    Var<Record> record = operands[0].as<Record>();
    record.part.weight = link(record.part.weight);
    return hold(record);
}

Traced trace_slope(const Traced& value) {
    Var<double> slope = value.as<double>();
    detail::Place& place = detail::Inside::of(slope);
    dsl::Recorder& recorder = dsl::Recorder::current();
    place = recorder.place(recorder.add({.kind = dsl::Kind::intrinsic,
                                         .op = detail::Op::slope,
                                         .type = detail::scalar_of<double>(),
                                         .operands = {recorder.resolve(place)}}));
    return hold(slope);
}

} // namespace fuzz
