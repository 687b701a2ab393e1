#include "dsl/src/recorder.hpp"

#include <lambent/derivative.hpp>

#include <algorithm>
#include <utility>

namespace lambent::detail {
namespace {

using dsl::Kind;
using dsl::Recorder;
using dsl::StepId;

Recorder& recorder_at(Location location, const Reals& reals, std::string_view what) {
    Recorder& recorder = Recorder::current();
    recorder.locate(location);
    if (reals.leaves.empty()) recorder.fail("a derivative needs a float or a double in " + std::string(what));
    ++recorder.effects;
    return recorder;
}

void mark(Recorder& recorder, Op op, Reals::Leaf result, bool is_bound, StepId a, StepId b = 0) {
    *result.place = recorder.place(recorder.add({.kind = Kind::intrinsic,
                                                 .op = op,
                                                 .type = result.type,
                                                 .operands = {a, b},
                                                 .immediate = is_bound ? jit::bounds_derivative : 0}));
}

bool is_linear(const dsl::Step& step, const std::array<bool, 3>& depends) {
    if (!jit::is_real(dsl::result_of(step).type)) return false;
    if (step.kind == Kind::copy || jit::info(step.op).typing == jit::Typing::shuffle) return true;
    switch (step.op) {
    case Op::add:
    case Op::subtract:
    case Op::negate:
    case Op::select:
    case Op::stand_in: return true;
    case Op::multiply:
    case Op::fma: return !depends[0] || !depends[1];
    case Op::divide: return !depends[1];
    default: return false;
    }
}

} // namespace

void vary(const Reals& inputs, const Reals& directions, Location location) {
    Recorder& recorder = recorder_at(location, inputs, "the argument");
    for (std::size_t k = 0; k < inputs.leaves.size(); ++k) {
        mark(recorder, Op::vary, inputs.leaves[k], k == 0, recorder.resolve(*inputs.leaves[k].place),
             recorder.resolve(*directions.leaves[k].place));
    }
}

void take_slopes(const Reals& slopes, const Reals& results, Location location) {
    Recorder& recorder = recorder_at(location, results, "the function's result");
    for (std::size_t k = 0; k < slopes.leaves.size(); ++k)
        mark(recorder, Op::slope, slopes.leaves[k], k + 1 == slopes.leaves.size(),
             recorder.resolve(*results.leaves[k].place));
}

void take_gradient(const Reals& slopes, const Reals& result, const Reals& inputs, Location location) {
    Recorder& recorder = recorder_at(location, result, "the function's result");
    for (std::size_t k = 0; k < slopes.leaves.size(); ++k) {
        mark(recorder, Op::slope_by, slopes.leaves[k], k + 1 == slopes.leaves.size(),
             recorder.resolve(*result.leaves[0].place), recorder.resolve(*inputs.leaves[k].place));
    }
}

void seed_one(const Reals& seeds, std::size_t chosen) {
    for (std::size_t k = 0; k < seeds.leaves.size(); ++k)
        *seeds.leaves[k].place = declare(seeds.leaves[k].type, {k == chosen ? 1U : 0U, dsl::int_scalar});
}

void require_linear(const Reals& seeds, Location location) {
    Recorder& recorder = Recorder::current();
    std::vector<bool> depends(recorder.next());
    for (const Reals::Leaf& seed : seeds.leaves) depends[seed.place->step] = true;
    // Memory depends on them as a whole.
    const auto holder = [&](StepId id) { return recorder[id].kind == Kind::address ? recorder[id].operands[0] : id; };
    for (bool is_growing = true; std::exchange(is_growing, false);) {
        for (StepId id = seeds.leaves.front().place->step; id < recorder.next(); ++id) {
            const dsl::Step& step = recorder[id];
            const auto takes = [&](int k) -> bool { return depends[holder(step.operands[k])]; };
            StepId target = id;
            if (step.kind == Kind::assign && takes(1)) {
                target = holder(step.operands[0]);
            } else if ((step.kind != Kind::copy && step.kind != Kind::compute && step.kind != Kind::intrinsic) ||
                       !(takes(0) || takes(1) || takes(2))) {
                continue;
            } else if (!is_linear(step, {takes(0), takes(1), takes(2)})) {
                recorder.locate(location);
                recorder.fail("the rule of with_gradient() must be linear in its seed, so it may only add, scale and "
                              "choose what comes from that");
            }
            if (!depends[target]) is_growing = depends[target] = true;
        }
    }
}

void add_slopes(Reals::Leaf result, const Reals& inputs, const Reals& slopes) {
    Recorder& recorder = Recorder::current();
    for (std::size_t k = 0; k < inputs.leaves.size(); ++k) {
        *result.place = recorder.place(recorder.compute(Op::with_slope, result.type, recorder.resolve(*result.place),
                                                        recorder.resolve(*inputs.leaves[k].place),
                                                        recorder.resolve(*slopes.leaves[k].place)));
    }
}

} // namespace lambent::detail
