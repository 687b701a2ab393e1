#include "algorithms/src/gradient/follower.hpp"

#include "algorithms/src/gradient/accumulate.hpp"
#include "algorithms/src/gradient/launches.hpp"
#include "runtime/src/memory/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace lambent::algorithms::gradients {
namespace {

/// The type whose numbers are what varies in an array.
ElementType varying_type(const jit::Fields& fields, const Strided& array, HostCall call) {
    std::optional<ElementType> type = type_with(fields, array.layout);
    if (!type) {
        fail(call, "takes the bytes of a varying real as another type, which has no derivative. If no gradient should "
                   "pass this way, use detach() on the array first");
    }
    return *std::move(type);
}

} // namespace

Follower::Follower(Ledger& book) : ledger(book) { ledger.keeper.note_strangers(true); }

Follower::~Follower() { ledger.keeper.note_strangers(false); }

void Follower::check_strangers() {
    for (const Keeper::Stranger& work : ledger.keeper.take_strangers()) {
        for (const auto& [allocation, writes] : work) {
            const Region* region = ledger.find(allocation);
            if (region == nullptr || (region->varied.empty() && !(writes && region->is_met))) continue;
            fail(ledger.call, "sees only the calls of its own thread, but another has used one of its arrays; make "
                              "that call in the tape's thread, or give the other a copy by detach()");
        }
    }
}

void Follower::check_host_reads(const std::string& step) const {
    if (!host_read_) return;
    fail(*host_read_,
         fmt::format("gave the host values that depend on a GradientTape's inputs, and no gradient can pass "
                     "through the host to {}. Keep them in an array, as sum_into() does; or if they are "
                     "constants, read detach(array)",
                     step));
}

void Follower::launch(const TracedLaunch& launch, Body work) {
    if (host_read_) check_host_reads("the launch at " + dsl::describe(launch.tape.sites.front()));
    check_strangers();
    add_launch(ledger, traces_.keep(launch), launch, attention, work);
}

void Follower::copy(const Strided& to, const Strided& from, HostCall call, Body work) {
    check_strangers();
    const ElementType type =
        varying_type(attention == Attention::follows ? ledger.varied(from) : jit::Fields{}, from, call);
    const bool passes = !type.leaves.empty(), was_varied = ledger.varies(to);
    if (was_varied) varying_type(ledger.varied(to), to, call);
    const std::array arrays{to, from};
    Step step{
        {{.writes = true, .is_result = true, .needs_adjoint = passes || was_varied, .changes_adjoint = was_varied},
         {.reads = true, .needs_adjoint = passes, .changes_adjoint = passes}}};
    const bool overlaps = ledger.place(step.uses, arrays)[1] == 0;
    step.run = [call](std::span<const Strided> again) { copy_array(nullptr, again[0], again[1], call); };
    if (passes || was_varied) {
        step.reverse = [=](const Step& own, std::span<const Parts> parts) {
            const Strided target = parts[0].adjoint.view(own.uses[0].layout);
            const Strided change = passes && overlaps ? clone_array(device_of(target), target, call) : target;
            if (overlaps) fill_array(target, nullptr, call);
            if (passes) add_into({parts[1].adjoint.view(own.uses[1].layout), type}, change, 1, call);
            if (was_varied && !overlaps) fill_array(target, nullptr, call);
        };
        step.uses[0].changes_adjoint = was_varied || overlaps;
    }
    const std::size_t region = step.uses[0].region;
    ledger.add(std::move(step), arrays, [&] { work.run(work.closure); });
    ledger.regions[region].varied.remove(to.layout);
    ledger.make_vary(to, reals_of(to.layout, type));
}

void Follower::overwrite(const Strided& to, Step step, HostCall call, const std::function<void()>& work) {
    if (host_read_) check_host_reads(describe(call));
    check_strangers();
    const bool was_varied = !varying_type(ledger.varied(to), to, call).leaves.empty();
    step.uses = {{.writes = true, .is_result = true, .needs_adjoint = was_varied, .changes_adjoint = was_varied}};
    ledger.place(step.uses, {&to, 1});
    if (was_varied) {
        step.reverse = [call](const Step& own, std::span<const Parts> parts) {
            fill_array(parts[0].adjoint.view(own.uses[0].layout), nullptr, call);
        };
    }
    ledger.add(std::move(step), {&to, 1}, work);
    ledger.regions[ledger.number_of(to.allocation)].varied.remove(to.layout);
}

void Follower::fill(const Strided& to, std::string element, HostCall call, Body work) {
    const auto run = [element, call](std::span<const Strided> again) { fill_array(again[0], element.data(), call); };
    overwrite(to, {{}, run}, call, [&] { work.run(work.closure); });
}

void Follower::exchange(const Strided& array, HostUse use, HostCall call, std::function<void()> work) {
    if (!array.allocation) return work();
    if (use == HostUse::writes) return overwrite(array, {}, call, work);
    if (attention == Attention::follows && ledger.varies(array)) {
        if (use == HostUse::edits) {
            fail(call, "lets the host, or another library, change values that depend on a GradientTape's inputs, which "
                       "has no derivative. If no gradient should pass this way, use detach() on the array first");
        }
        if (!host_read_) host_read_ = {"a read", call.location};
    }
    if (use == HostUse::edits) ledger.meet(array.allocation);
    work();
}

void Follower::repeat(const CallList& calls, Body /*work*/) {
    const JournalScope seen(this);
    struct Repeating {
        bool& flag;
        bool outer = std::exchange(flag, true);
        ~Repeating() { flag = outer; }
    } const repeating{is_repeating};
    for (const std::function<void()>& call : calls.calls) call();
}

void Follower::add_rule(const Typed& result, std::vector<Strided> operands, bool needs_values, Rule rule) {
    if (element_count(result.array.layout) == 0) return;
    Step step;
    for (const Strided& operand : operands) {
        const bool has_gradient = ledger.varies(operand);
        step.uses.push_back(
            {.needs_before = needs_values, .needs_adjoint = has_gradient, .changes_adjoint = has_gradient});
    }
    if (std::ranges::none_of(step.uses, &Use::needs_adjoint)) return;
    step.uses.push_back({.is_result = true, .needs_adjoint = true});
    operands.push_back(result.array);
    ledger.place(step.uses, operands);
    step.reverse = [rule = std::move(rule)](const Step& own, std::span<const Parts> parts) {
        std::vector<Strided> values, adjoints;
        for (std::size_t k = 0; k < parts.size(); ++k) {
            values.push_back(parts[k].before.view(own.uses[k].layout));
            adjoints.push_back(parts[k].adjoint.view(own.uses[k].layout));
        }
        rule(values, adjoints, adjoints.back());
    };
    ledger.add(std::move(step), operands, [] {});
    ledger.make_vary(result.array, reals_of(result.array.layout, result.type));
}

} // namespace lambent::algorithms::gradients
