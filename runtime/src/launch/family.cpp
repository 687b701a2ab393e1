#include "runtime/src/launch/family.hpp"

#include "jit/src/passes/passes.hpp"
#include "runtime/src/base/counters.hpp"
#include "runtime/src/launch/programs.hpp"
#include "runtime/src/queue/profile.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent::detail {
namespace {

void check_memory(const jit::Kernel& kernel, DeviceState& device, const std::string& who) {
    const auto require = [&](jit::Space space, std::int64_t limit, std::string_view what) {
        const std::int64_t bytes = jit::bytes_in(kernel, space);
        if (bytes <= limit) return;
        throw LaunchError(
            fmt::format("{} needs {} bytes of {}, and {} allows at most {}", who, bytes, what, name_of(device), limit));
    };
    const DeviceInfo& info = driver_of(device).info();
    require(jit::Space::shared, info.max_shared_bytes, "shared memory for each block");
    require(jit::Space::local, info.max_local_bytes, "local memory for each thread");
}

void check_doubles(const dsl::Built& built, DeviceState& device) {
    if (driver_of(device).info().has_double) return;
    const auto found = std::ranges::find(built.kernel.code, jit::Type::f64, &jit::Instruction::type);
    if (found == built.kernel.code.end()) return;
    throw DeviceError(fmt::format("{} has no double, which is used {}; use float, or choose another device, as with "
                                  "LAMBENT_DEVICE=cpu",
                                  name_of(device), jit::describe(built.source, found->site)));
}

void find_arguments(const dsl::Built& built, Variant& variant) {
    const jit::Kernel& kernel = built.kernel;
    for (const jit::Parameter& parameter : kernel.parameters) {
        if (parameter.source == jit::serial_source)
            variant.serial_parameter = static_cast<int>(variant.parameters.size());
        variant.parameters.push_back(built.bindings[parameter.source]);
    }
    const std::vector<bool> written = jit::written_buffers(kernel);
    variant.buffer_count = kernel.buffers.size();
    for (std::uint32_t index = 0; index < kernel.buffers.size(); ++index) {
        const jit::Buffer& buffer = kernel.buffers[index];
        if (buffer.space != jit::Space::global) continue;
        if (buffer.source == jit::reports_source)
            variant.reports_buffer = static_cast<int>(index);
        else
            variant.inputs.push_back({index, buffer.source - 1, written[index]});
    }
}

} // namespace

Family::Family(const dsl::Tape& tape, const LaunchOptions& options, const void* body)
    : options_{std::string(options.name), options.math,
               options.bounds_check || support::flag_setting("LAMBENT_BOUNDS_CHECK")},
      body_(body) {
    const std::string site = dsl::describe(tape.sites.front());
    description_ = options.name.empty() ? "the kernel launched at " + site
                                        : fmt::format("kernel \"{}\" at {}", support::printable(options.name), site);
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
        entries_.emplace_front(&device, promotion, facts);
    else
        entries_.splice(entries_.begin(), entries_, found);
    latest_.store(&entries_.front(), std::memory_order_release);
    return entries_.front();
}

std::size_t Family::variant_count() {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
}

const Variant& Family::variant(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts,
                               Body prepare) {
    Entry& entry = entry_for(device, tape, facts);
    if (!entry.ready.load(std::memory_order_acquire)) {
        const std::scoped_lock lock(entry.compiling);
        if (!entry.ready.load(std::memory_order_relaxed)) {
            prepare.run(prepare.closure);
            entry.variant = compile(entry, tape);
            entry.ready.store(true, std::memory_order_release);
            return entry.variant;
        }
    }
    count(counters.memory_hits);
    return entry.variant;
}

Variant Family::compile(const Entry& entry, const dsl::Tape& tape) const {
    const bool is_referee = !driver_of(*entry.device).compiler().wants_optimized();
    dsl::BuildOptions options = options_;
    options.check_bounds |= is_referee || entry.facts.lacks_memory;
    options.fuses_floats = driver_of(*entry.device).fuses_floats();
    dsl::Built built = dsl::build(tape, entry.promotion->is_parameter, entry.facts, options);
    check_memory(built.kernel, *entry.device, description_);

    Variant variant;
    {
        const ProfileSpan span("compile", built.source);
        jit::lower(built.kernel, built.source, options.check_bounds);
        if (!is_referee) jit::optimize(built.kernel);
        check_doubles(built, *entry.device);
        variant.program = program_for({*entry.device, tape, *entry.promotion, entry.facts, options, body_}, built);
    }
    find_arguments(built, variant);
    variant.source = std::move(built.source);
    return variant;
}

} // namespace lambent::detail
