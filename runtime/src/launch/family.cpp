#include "runtime/src/launch/family.hpp"

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/launch/capturing.hpp"
#include "runtime/src/launch/programs.hpp"
#include "runtime/src/queue/profile.hpp"
#include "support/src/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lambent::detail {

void find_arguments(const jit::Executable& executable, Variant& variant) {
    variant.parameters = executable.parameters;
    variant.guard = Guard(executable);
    const auto serial = std::ranges::find(variant.parameters, jit::Binding::From::serial, &jit::Binding::from);
    if (serial != variant.parameters.end())
        variant.serial_parameter = static_cast<int>(serial - variant.parameters.begin());
    variant.buffer_count = executable.buffers.size();
    for (std::uint32_t index = 0; index < executable.buffers.size(); ++index) {
        const jit::BufferUse& buffer = executable.buffers[index];
        if (!buffer.is_global) continue;
        if (buffer.source == jit::reports_source)
            variant.reports_buffer = static_cast<int>(index);
        else
            variant.inputs.push_back({index, buffer.source - 1, buffer.writes, buffer.reads});
    }
}

dsl::BuildOptions build_options(const LaunchOptions& options) {
    // The setting overrules each launch's own choice.
    constexpr const char* name = "LAMBENT_BOUNDS_CHECK";
    return {std::string(options.name), options.math,
            support::setting(name).empty() ? options.bounds_check : support::flag_setting(name)};
}

dsl::BuildOptions adapted(dsl::BuildOptions options, const backends::Driver& driver, const dsl::LaunchFacts& facts) {
    options.check_bounds |= driver.is_referee() || facts.lacks_memory;
    options.fuses_floats = driver.fuses_floats();
    return options;
}

namespace {

bool has_loop(const dsl::Tape& tape) { return std::ranges::count(tape.steps, Op::begin_loop, &dsl::Step::op) != 0; }

/// Without a loop, an item touches no more of an array than its subscripts name.
void bound_traffic(const dsl::Tape& tape, Variant& variant) {
    if (has_loop(tape) || std::ranges::count(tape.steps, dsl::Kind::choice, &dsl::Step::kind) != 0) return;
    std::vector<std::int32_t> bytes(tape.array_count + tape.tables.size());
    for (const dsl::Step& step : tape.steps) {
        if (step.kind != dsl::Kind::address) continue;
        const dsl::Step& source = tape.steps[step.operands[0]];
        if (source.kind == dsl::Kind::array) bytes[source.immediate] += jit::size_of(step.type.type);
    }
    for (Variant::Input& input : variant.inputs) input.item_bytes = bytes[input.array];
}

} // namespace

Family::Family(const dsl::Tape& tape, const LaunchOptions& options, const void* body)
    : options_(build_options(options)), body_(body),
      launch_to_capture_(launch_to_capture(options.name, tape.sites.front())) {
    const std::string site = dsl::describe(tape.sites.front());
    description_ = options.name.empty() ? "the kernel launched at " + site
                                        : fmt::format("kernel \"{}\" at {}", support::printable(options.name), site);
    if (is_profiling()) title = profile_title(options.name, site, shape_of(tape, options));
    const std::vector<bool> written = dsl::written_arrays(tape);
    for (std::uint32_t array = 0; array < written.size(); ++array) {
        if (written[array]) written_.push_back(array);
    }
}

Family::Entry& Family::entry_for(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts) {
    Entry* latest = latest_.load(std::memory_order_acquire);
    if (latest != nullptr && latest->device == &device && latest->facts == facts &&
        latest->promotion->fits(tape.numbers)) {
        return *latest;
    }

    const std::scoped_lock lock(mutex_);
    if (promotions_.empty()) promotions_.push_back(Promotion::first(tape, options_));
    if (!promotions_.back().fits(tape.numbers)) promotions_.push_back(promotions_.back().widened(tape.numbers));
    const Promotion* promotion = &promotions_.back();

    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
        return entry.device == &device && entry.promotion == promotion && entry.facts == facts;
    });
    if (found == entries_.end())
        entries_.emplace_front(&device, promotion, facts, facts_to_assume(device, tape, facts));
    else
        entries_.splice(entries_.begin(), entries_, found);
    latest_.store(&entries_.front(), std::memory_order_release);
    return entries_.front();
}

dsl::LaunchFacts Family::facts_to_assume(DeviceState& device, const dsl::Tape& tape,
                                         const dsl::LaunchFacts& facts) const {
    for (const Entry& earlier : entries_) {
        if (earlier.device == &device && earlier.promotion == &promotions_.back() &&
            serves_as_well(earlier.assumed, facts, *device.driver, has_loop(tape)))
            return earlier.assumed;
    }
    return facts;
}

void Family::capture(QueueState& queue, const dsl::Tape& tape, const dsl::LaunchFacts& facts,
                     const Arguments& arguments) {
    const Entry& entry = entry_for(device_of(queue), tape, facts);
    capture_if_due(launch_to_capture_,
                   {queue, tape, entry.promotion->is_parameter, entry.assumed, options_for(entry), arguments});
}

std::size_t Family::variant_count() {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
}

Family::Entry& Family::wary_entry(Entry& trusting, jit::Failures failures) {
    const auto covers = [&](const Entry* wary) { return wary != nullptr && (failures & ~wary->facts.failures) == 0; };
    if (Entry* wary = trusting.wary.load(std::memory_order_acquire); covers(wary)) return *wary;
    const std::scoped_lock lock(mutex_);
    Entry* wary = trusting.wary;
    if (covers(wary)) return *wary;
    // The second trusts nothing, so there is no third.
    dsl::LaunchFacts facts = trusting.assumed;
    facts.failures = wary == nullptr ? failures : ~jit::Failures{0};
    wary = &entries_.emplace_back(trusting.device, trusting.promotion, facts, facts);
    trusting.wary.store(wary, std::memory_order_release);
    return *wary;
}

const Variant& Family::variant(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts,
                               const Arguments& arguments, GuardMemory& memory, Body prepare) {
    Entry& entry = entry_for(device, tape, facts);
    const bool is_warm = entry.ready.load(std::memory_order_acquire);
    const Variant& trusting = ready(entry, tape, prepare);
    const jit::Failures failures = trusting.guard.test(arguments, memory);
    Entry& chosen = failures == 0 ? entry : wary_entry(entry, failures);
    if (is_warm && chosen.ready.load(std::memory_order_acquire)) count(counters.memory_hits);
    return ready(chosen, tape, prepare);
}

const Variant& Family::ready(Entry& entry, const dsl::Tape& tape, Body prepare) {
    if (!entry.ready.load(std::memory_order_acquire)) {
        const std::scoped_lock lock(entry.compiling);
        if (!entry.ready.load(std::memory_order_relaxed)) {
            prepare.run(prepare.closure);
            entry.variant = load(entry, tape);
            entry.ready.store(true, std::memory_order_release);
        }
    }
    return entry.variant;
}

dsl::BuildOptions Family::options_for(const Entry& entry) const {
    return adapted(options_, driver_of(*entry.device), entry.facts);
}

Variant Family::load(const Entry& entry, const dsl::Tape& tape) const {
    const dsl::BuildOptions options = options_for(entry);
    const dsl::Lines lines = dsl::lines_of(tape);

    Variant variant;
    variant.source = {.name = options.name, .sites = lines.distinct, .messages = {}, .copies_bytes = tape.copies_bytes};
    const auto kernel = kernel_for({*entry.device, tape, lines, *entry.promotion, entry.assumed, options, body_,
                                    schedule_number, description_, title});
    variant.program = {kernel, kernel->program.get()};
    variant.tuner = kernel->tuner.get();
    variant.source.messages = kernel->executable.source.messages;
    find_arguments(kernel->executable, variant);
    if (is_profiling()) bound_traffic(tape, variant);
    return variant;
}

} // namespace lambent::detail
