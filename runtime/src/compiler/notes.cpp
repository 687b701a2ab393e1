#include "runtime/src/compiler/notes.hpp"

#include "cache/src/disk_cache.hpp"
#include "runtime/src/compiler/reasons.hpp"
#include "runtime/src/device/choice.hpp"
#include "runtime/src/launch/rehearsal.hpp"
#include "runtime/src/shipping/records.hpp"

#include <lambent/shipping.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent {
namespace detail {
namespace {

using namespace shipping;

/// One step of an algorithm, as it runs on its own device.
struct PlannedStep {
    const backends::Driver& driver;
    std::string keys{};                         ///< Of all that has been noted during it.
    std::vector<NotedDerivation> derivations{}; ///< Those of them that follow something.
};

constinit thread_local PlannedStep* current_step = nullptr;

DeviceClasses current_classes() {
    return current_step != nullptr ? only(classes_of(current_step->driver).front()) : every_class;
}

std::string_view bytes_of(const dsl::Hash& hash) { return {reinterpret_cast<const char*>(hash.data()), sizeof hash}; }

/// Stores what `make` gives, unless the cache has it. Either way it counts as used, and so lasts as its kernel does.
void keep(std::initializer_list<std::string_view> subject, const std::function<Notes()>& make) {
    const cache::Key key =
        cache::hash({cache::lambent_build(), std::to_string(current_classes()), cache::hash(subject).hex()});
    if (current_step != nullptr) current_step->keys += key.hex();
    cache::DiskCache& disk = cache::DiskCache::of_process();
    if (!disk.touch({key, cache::Kind::traces})) disk.store(key, cache::Traces{cache::lambent_build(), pack(make())});
}

NotedLaunch noted(const Ingredients& ingredients, DeviceClasses classes) {
    const dsl::BuildOptions& options = ingredients.options;
    return {{ingredients.tape, {options.name, options.math, options.check_bounds}},
            signature_of(ingredients),
            assumptions_of(ingredients),
            classes};
}

/// Another plan's kernel that has the arrays of one which a tape followed will be followed in the same way.
void add_derivations(const PlannedStep& step, Notes& notes) {
    for (const NotedLaunch& launch : notes.launches) {
        for (NotedDerivation derivation : step.derivations) {
            const dsl::Tape& tape = launch.trace.trace.tape;
            if (tape.array_count != derivation.arrays.size()) continue;
            const bool checks_bounds = derivation.trace.trace.bounds_check;
            derivation.trace = launch.trace;
            derivation.trace.trace.bounds_check = checks_bounds;
            derivation.domain.rank = tape.rank;
            std::ranges::copy(launch.assumptions.facts.block, derivation.domain.threads.begin());
            derivation.is_parameter = derivation.is_steady = std::vector<bool>(tape.numbers.size());
            derivation.classes = launch.classes;
            derivation.has_run = false;
            notes.derivations.push_back(std::move(derivation));
        }
    }
}

Notes rehearse_every_plan(const PlannedWork& work, const PlannedStep& step) {
    Notes notes;
    std::vector<dsl::Hash> shapes;
    for (int number = 0; number < 2 * backends::device_class_count; ++number) {
        const Plan plan{static_cast<backends::DeviceClass>(number / 2), number % 2 == 1};
        const auto see = [&](const Ingredients& ingredients) {
            const dsl::BuildOptions& options = ingredients.options;
            const dsl::Hash shape = lasting_shape_of(ingredients.tape, ingredients.lines, options.name, options.math);
            const Assumptions assumptions = assumptions_of(ingredients);
            std::size_t known = 0;
            while (known < shapes.size() &&
                   (shapes[known] != shape || notes.launches[known].assumptions != assumptions))
                ++known;
            if (known == shapes.size()) {
                shapes.push_back(shape);
                notes.launches.push_back(noted(ingredients, 0));
            }
            notes.launches[known].classes |= only(plan.device_class);
        };
        try {
            rehearse([&] { work(plan); }, see);
        } catch (const Error&) {
            continue; // This device's limits refuse the plan, or it cannot be traced. An export does without it.
        }
    }
    add_derivations(step, notes);
    return notes;
}

} // namespace

void note_launch(const Ingredients& ingredients, const dsl::Hash& trace_key) {
    if (!cache::DiskCache::of_process().stores()) return;
    const std::string target = target_for(driver_of(ingredients.device));
    keep({"launch", target, bytes_of(trace_key)},
         [&] { return Notes{target, {noted(ingredients, current_classes())}}; });
}

void note_derivation(const KeptTrace& trace, const Specifics& specifics) {
    if (!cache::DiskCache::of_process().stores()) return;
    const TracedLaunch& launch = specifics.launch;
    const auto make = [&] {
        NotedDerivation derivation{
            {trace.tape, trace.options()}, launch.domain,    {}, specifics.arrays, specifics.is_parameter,
            specifics.is_steady,           current_classes()};
        derivation.crowd = specifics.crowd;
        for (const Strided* array : launch.arrays) derivation.layouts.push_back(array->layout);
        for (std::size_t k = 0; k < launch.numbers.size(); ++k)
            derivation.trace.trace.tape.numbers[k].bits = launch.numbers[k];
        return derivation;
    };
    const bool follows = !is_passive(specifics.arrays);
    if (follows && current_step != nullptr) current_step->derivations.push_back(make());
    const Reliance reliance = follows ? reliance_of(specifics) : Reliance{};
    std::string relied = fmt::to_string(fmt::join(reliance.sizes, " "));
    for (const auto& [position, bits] : reliance.constants) relied += fmt::format(" {}={}", position, bits);
    keep({"derivation", bytes_of(derivation_key(trace, specifics)), relied},
         [&] { return Notes{.derivations = {make()}}; });
}

void run_by_plan(DeviceState& device, const PlannedWork& work) {
    if (!cache::DiskCache::of_process().stores()) return work(std::nullopt);
    PlannedStep step{driver_of(device)};
    {
        const auto leave = [](PlannedStep* /*unused*/) { current_step = nullptr; };
        const std::unique_ptr<PlannedStep, decltype(leave)> entered(current_step = &step, leave);
        work(std::nullopt);
    }
    if (!step.keys.empty()) keep({"plans", step.keys}, [&] { return rehearse_every_plan(work, step); });
}

bool may_have_kernels(const backends::Driver& /*driver*/) { return true; }

void embed_kernels(const char* /*bytes*/, std::size_t /*size*/) noexcept {}

} // namespace detail

void load_kernels(const std::string& /*path*/) {}

} // namespace lambent
