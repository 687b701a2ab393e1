// From a trace to the best exported form that fits its launch.

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/base/log.hpp"
#include "runtime/src/compiler_absent/shelf.hpp"
#include "runtime/src/device/choice.hpp"
#include "runtime/src/launch/facts.hpp"
#include "runtime/src/launch/rehearsal.hpp"
#include "runtime/src/queue/profile.hpp"
#include "runtime/src/shipping/records.hpp"
#include "support/src/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

namespace lambent::detail {
namespace {

using namespace shipping;

struct Candidate {
    const Export* kernels;
    const Form* form;
    Terms terms;
    int suitability;

    const shipping::Target& target() const { return kernels->targets[form->target]; }
};

dsl::Hash key_of(const Ingredients& ingredients) {
    return lasting_shape_of(ingredients.tape, ingredients.lines, ingredients.options.name, ingredients.options.math);
}

using Candidates = std::vector<Candidate>;

/// The forms of a trace that its device can run, the best first. They are kept, since each rehearsal asks again.
const Candidates& forms_of(const Ingredients& ingredients) {
    const std::vector<const Export*> exports = shelved_exports();
    const dsl::Hash key = key_of(ingredients);
    static std::mutex mutex;
    static std::map<std::tuple<const DeviceState*, dsl::Hash, std::size_t>, Candidates> known;
    const std::tuple name(&ingredients.device, key, exports.size());
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find(name); found != known.end()) return found->second;

    Candidates candidates;
    for (const Export* kernels : exports) {
        const auto found = kernels->kernels.find(key);
        if (found == kernels->kernels.end()) continue;
        for (const Form& form : found->second.forms) {
            if (const int rank = suitability(driver_of(ingredients.device), kernels->targets[form.target].kind))
                candidates.push_back({kernels, &form, unpack<Terms>(form.terms), rank});
        }
    }
    std::ranges::sort(candidates, std::greater(), [](const Candidate& candidate) {
        return std::pair(candidate.suitability, strength(candidate.terms.assumptions));
    });
    return known[name] = std::move(candidates);
}

/// Those that fit the launch.
std::vector<const Candidate*> fitting_forms(const Ingredients& ingredients) {
    const Assumptions launch = assumptions_of(ingredients);
    std::vector<const Candidate*> fitting;
    for (const Candidate& candidate : forms_of(ingredients)) {
        if (fits(candidate.terms.assumptions, launch)) fitting.push_back(&candidate);
    }
    return fitting;
}

void check_needs(const Needs& needs, const Ingredients& ingredients) {
    const DeviceInfo& info = driver_of(ingredients.device).info();
    const std::string& name = name_of(ingredients.device);
    check_memory(needs.shared_bytes, needs.local_bytes, info, name, ingredients.description);
    const bool lacks_doubles = needs.doubles && !info.has_double;
    if (!lacks_doubles && (!needs.wide_atomics || info.has_64_bit_atomics)) return;
    throw DeviceError(fmt::format("{} has no {}, which {} uses; use 32 bits, or choose another device, as with "
                                  "LAMBENT_DEVICE=cpu",
                                  name, lacks_doubles ? "double" : "64-bit atomics", ingredients.description));
}

/// Why not even the general form of a trace fits.
std::string misfit(const Assumptions& form, const Assumptions& launch) {
    if (form.facts.block != launch.facts.block)
        return fmt::format("it was not exported for blocks of {} threads", fmt::join(launch.facts.block, " x "));
    if (launch.facts.lacks_memory) return "it was not exported for an Array that is default-made or moved from";
    if (launch.checks_bounds && !form.checks_bounds) return "it was exported without bounds checks";
    return "none of its forms fits these arrays and numbers";
}

[[noreturn]] void explain_absence(const Ingredients& ingredients) {
    const backends::Driver& driver = driver_of(ingredients.device);
    const std::string& what = ingredients.description;
    const jit::Site& site = ingredients.lines.distinct.front();
    const dsl::Hash key = key_of(ingredients);
    std::vector<std::string> targets;
    bool has_its_line = false, has_its_trace = false;
    for (const Export* kernels : shelved_exports()) {
        std::ranges::copy(target_names(*kernels), std::back_inserter(targets));
        for (const auto& [own_key, kernel] : kernels->kernels) {
            has_its_line |= kernel.site.line == site.line && kernel.site.file == site.file;
            if (own_key != key) continue;
            has_its_trace = true;
            for (const shipping::Target& target : kernels->targets) {
                const auto refusal = kernel.refusals.find(target.name);
                if (refusal != kernel.refusals.end() && suitability(driver, target.kind) > 0)
                    fail_as_absent(what, "it could not be compiled for " + support::printable(target.name),
                                   support::printable(refusal->second));
            }
        }
    }
    if (!may_have_kernels(driver)) {
        fail_as_absent(what,
                       fmt::format("they are for {}, which {} cannot run",
                                   support::printable(fmt::to_string(fmt::join(targets, ", "))),
                                   name_of(ingredients.device)),
                       fmt::format("to add it, export them again with --target \"{}\"; or choose another device",
                                   support::printable(exact_target_for(driver))));
    }
    if (const Candidates& forms = forms_of(ingredients); !forms.empty())
        fail_as_absent(what, misfit(forms.back().terms.assumptions, assumptions_of(ingredients)));
    fail_as_absent(what, has_its_trace  ? "it was exported only for other devices"
                         : has_its_line ? "that line recorded something else then, as it does when a host `if` or "
                                          "loop in its body, a size of shared memory or a type is different"
                                        : "the run that they were exported from did not launch it");
}

bool has_kernels_for(const PlannedWork& work, std::optional<Plan> plan) {
    bool has_all = true;
    const auto see = [&](const Ingredients& ingredients) {
        // Tiles take as much shared memory as their target has, and a later GPU may have less.
        const std::vector<const Candidate*> forms = fitting_forms(ingredients);
        has_all &= !forms.empty() &&
                   forms.front()->terms.needs.shared_bytes <= driver_of(ingredients.device).info().max_shared_bytes;
    };
    rehearse([&] { work(plan); }, see);
    return has_all;
}

} // namespace

LoadedKernel load_or_compile(const Ingredients& ingredients, const dsl::Hash& /*trace_key*/) {
    const ProfileSpan span("load", ingredients.title);
    const bool logs = log_setting() == Log::compiles;
    std::exception_ptr refusal;
    for (const Candidate* fitting : fitting_forms(ingredients)) {
        const Candidate& candidate = *fitting;
        check_needs(candidate.terms.needs, ingredients);
        auto executable = unpack<jit::Executable>(candidate.kernels->codes[candidate.form->code]);
        std::unique_ptr<backends::Program> program;
        try {
            program = load_shipped(driver_of(ingredients.device), candidate.target().kind, executable);
        } catch (const DeviceError&) {
            // A driver that is older than the assembler refuses a cubin, and still takes PTX.
            if (!refusal) refusal = std::current_exception();
            continue;
        }
        count(counters.disk_hits);
        if (logs) {
            const shipping::Target& target = candidate.target();
            support::tell(fmt::format(
                "loaded {} for {}, from its {} form for {}", ingredients.description, name_of(ingredients.device),
                support::printable(candidate.form->scope),
                support::printable(target.kind.backend == "cuda" ? "cuda:" + target.kind.variety : target.name)));
        }
        return {std::move(program), std::move(executable)};
    }
    if (refusal) std::rethrow_exception(refusal);
    explain_absence(ingredients);
}

void run_by_plan(DeviceState& device, const PlannedWork& work) {
    if (has_kernels_for(work, std::nullopt)) return work(std::nullopt);
    for (const backends::DeviceClass device_class : classes_of(driver_of(device))) {
        for (const bool is_for_any_size : {false, true}) {
            if (const Plan plan{device_class, is_for_any_size}; has_kernels_for(work, plan)) return work(plan);
        }
    }
    work(std::nullopt); // It stops at the kernel that is absent.
}

void recall(Promotion& /*promotion*/, const dsl::Tape& /*tape*/, const dsl::BuildOptions& /*options*/) {}
void remember(const Promotion& /*promotion*/) {}

} // namespace lambent::detail
