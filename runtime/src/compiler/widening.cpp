#include "runtime/src/compiler/widening.hpp"

#include "runtime/src/compiler/reasons.hpp"
#include "runtime/src/launch/rehearsal.hpp"
#include "runtime/src/queue/queue_state.hpp"

#include <algorithm>

namespace lambent::shipping {
namespace {

using detail::KeptTrace;
using detail::Origin;

/// A device for what is only traced and never run.
detail::DeviceState& host() { return detail::state_of(Device("check")); }

/// A launch of a derived trace, whose arrays are taken to be of the usual kind.
NotedLaunch usual_launch(const KeptTrace& trace, const std::array<std::int64_t, 3>& threads, DeviceClasses classes) {
    dsl::LaunchFacts facts{.small_extent = true, .arrays = {}};
    std::ranges::copy(threads, facts.block.begin());
    facts.arrays.assign(trace.tape.array_count, {.unit_stride = true, .small = true});
    NotedLaunch launch{{trace.tape, trace.options()}, {}, {{}, facts, trace.bounds_check}, classes};
    with_ingredients(host(), trace.tape, facts, trace.options(),
                     [&](const detail::Ingredients& ingredients) { launch.signature = signature_of(ingredients); });
    return launch;
}

Derived derive_again(const NotedDerivation& noted, const std::vector<bool>& is_parameter,
                     const std::vector<bool>& is_steady, bool is_for_any_size) {
    const KeptTrace trace = noted.trace.open();
    std::vector<detail::Strided> arrays;
    std::vector<const detail::Strided*> pointers;
    std::vector<std::uint64_t> numbers;
    arrays.reserve(noted.layouts.size());
    pointers.reserve(noted.layouts.size());
    numbers.reserve(trace.tape.numbers.size());
    for (const detail::Layout& layout : noted.layouts)
        pointers.push_back(&arrays.emplace_back(detail::Strided{{}, layout}));
    for (const dsl::HostNumber& number : trace.tape.numbers) numbers.push_back(number.bits);
    const LaunchOptions options = trace.options();
    const auto nothing = [] {};
    const detail::TracedLaunch launch{
        default_queue(host()), noted.domain, trace.tape, trace.shape, options, pointers, numbers,
        detail::Body(nothing)};
    const jit::Givens::Crowd crowd = is_for_any_size ? jit::Givens::Crowd{} : noted.crowd;
    const detail::Specifics specifics{launch, noted.arrays, is_parameter, is_steady, crowd, is_for_any_size};

    Derived derived{derivation_key(trace, specifics), {reliance_of(specifics), derive(trace, specifics)}, {}};
    detail::Derivation& made = derived.stored.derivation;
    for (const KeptTrace* own : traces_of(made)) {
        const bool has_own_domain = made.reverse_domain && own == &*made.reverse;
        const detail::Domain& domain = has_own_domain ? *made.reverse_domain : noted.domain;
        derived.launches.push_back(usual_launch(*own, domain.threads, noted.classes));
    }
    return derived;
}

} // namespace

std::vector<Order> forms_for(const NotedLaunch& launch, const backends::ExportTarget& target) {
    const bool is_gpu = target.most.is_gpu;
    const bool is_cpu = !target.is_referee && target.device_class <= backends::DeviceClass::avx512;
    Assumptions form = launch.assumptions;
    dsl::LaunchFacts& facts = form.facts;
    form.checks_bounds |= target.is_referee;
    if (!is_cpu) facts.short_axes = {};

    std::vector<Order> orders;
    facts.fills_device = is_gpu;
    if (is_gpu) orders.push_back({form, "exact, large", true});
    facts.fills_device = false;
    orders.push_back({form, "exact"});

    // What follows from the sizes goes next, with the numbers that have names.
    facts.short_axes = {};
    for (dsl::ArrayFacts& array : facts.arrays) {
        array.short_strides = {};
        if (!is_gpu) array.aligned = array.aligned_rows = false;
    }
    const std::vector<dsl::HostNumber>& numbers = launch.trace.trace.tape.numbers;
    std::erase_if(form.constants,
                  [&](const auto& constant) { return numbers[constant.first].origin == Origin::named; });
    if (!target.is_referee) orders.push_back({form, "any variables", is_gpu});

    form.constants.clear();
    for (dsl::ArrayFacts& array : facts.arrays) array.aligned_rows = false;
    if (!target.is_referee) orders.push_back({form, "any numbers", is_gpu});

    facts.small_extent = false;
    facts.failures = ~jit::Failures{0};
    std::ranges::fill(facts.arrays, dsl::ArrayFacts{.aliased = true});
    orders.push_back({form, "general"});
    return orders;
}

std::vector<Derived> derivations_for(const NotedDerivation& noted) {
    const dsl::Tape& tape = noted.trace.trace.tape;
    const bool follows = !is_passive(noted.arrays);
    std::vector<Derived> all;
    if (noted.has_run && follows) all.push_back(derive_again(noted, noted.is_parameter, noted.is_steady, false));

    // Literals decide the form of a derivation more than of a kernel, so there is one that keeps them.
    std::vector<bool> is_parameter = noted.is_parameter, last;
    for (const bool keeps_literals : {true, false}) {
        for (std::size_t k = 0; k < tape.numbers.size(); ++k) {
            const dsl::Step& step = tape.steps[tape.numbers[k].step];
            const bool is_whole_literal = tape.numbers[k].origin == Origin::literal && !jit::is_real(step.type.type) &&
                                          step.type.format == detail::Format::plain;
            if (step.kind != dsl::Kind::table && !(follows && keeps_literals && is_whole_literal))
                is_parameter[k] = true;
        }
        if (std::exchange(last, is_parameter) == is_parameter && !keeps_literals) break;
        try {
            all.push_back(derive_again(noted, is_parameter, std::vector<bool>(is_parameter.size()), true));
        } catch (const TraceError&) {
            break; // It has a derivative only because of its sizes or numbers.
        }
    }
    return all;
}

NotedDerivation passive_derivation(const NotedLaunch& launch) {
    const dsl::Tape& tape = launch.trace.trace.tape;
    const std::vector<bool> none(tape.numbers.size());
    NotedDerivation noted{launch.trace, {tape.rank}, std::vector<detail::Layout>(tape.array_count), {}, none, none};
    std::ranges::copy(launch.assumptions.facts.block, noted.domain.threads.begin());
    for (std::uint32_t array = 0; array < tape.array_count; ++array) noted.arrays.push_back({.group = array});
    noted.classes = launch.classes;
    return noted;
}

} // namespace lambent::shipping
