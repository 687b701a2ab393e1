#include "runtime/src/compiler/export.hpp"

#include "backends/src/opencl/compiler/prepare.hpp"
#include "runtime/src/capture/capture.hpp"
#include "runtime/src/compiler/compile.hpp"
#include "runtime/src/compiler/widening.hpp"

#include <oneapi/tbb/parallel_for_each.h>

#include <algorithm>
#include <set>

namespace lambent::shipping {
namespace {

using backends::ExportTarget;

/// One form of one trace for one target.
struct Job {
    const StoredTrace* trace;
    const ExportTarget* target;
    Order order;

    std::vector<backends::Shipped> made{};
    Needs needs{};
    std::string refusal{};
};

/// The kernel is at fault, and not the means of compiling it.
struct Refusal {
    std::string reason;
};

template <class Work>
auto or_refused(const Work& work) {
    try {
        return work();
    } catch (const InternalError&) {
        throw;
    } catch (const Error& error) {
        throw Refusal{capture::problem_of(error)};
    }
}

void compile(Job& job) {
    const detail::KeptTrace trace = job.trace->open();
    const Assumptions& assumptions = job.order.assumptions;
    std::vector<bool> is_parameter(trace.tape.numbers.size(), true);
    dsl::Tape tape = trace.tape;
    for (const auto& [position, bits] : assumptions.constants) {
        is_parameter[position] = false;
        tape.numbers[position].bits = bits;
    }
    dsl::LaunchFacts facts = assumptions.facts;
    facts.fills_device = job.order.is_for_many_items;
    try {
        const detail::Lowered built = or_refused([&] {
            return detail::lower_trace(tape, is_parameter, facts, {trace.name, trace.math, assumptions.checks_bounds},
                                       {job.target->most, job.target->name, job.target->is_referee}, "it");
        });
        job.made = job.target->make([&](const backends::Compiler& compiler) {
            return or_refused([&] { return executable_of(compiler, job.target->name, built, 0); });
        });
        const jit::Kernel& kernel = built.kernel;
        job.needs = {bytes_in(kernel, jit::Space::shared), bytes_in(kernel, jit::Space::local),
                     backends::opencl::uses(kernel, jit::Type::f64), backends::opencl::uses_wide_atomics(kernel)};
    } catch (const Refusal& refusal) {
        job.refusal = refusal.reason;
    }
}

/// The position of an item in a list, to which it is added if it is new.
template <class Item>
std::size_t place_in(std::vector<Item>& list, Item item) {
    const std::size_t place = std::ranges::find(list, item) - list.begin();
    if (place == list.size()) list.push_back(std::move(item));
    return place;
}

dsl::Hash key_of(const StoredTrace& stored) {
    const detail::KeptTrace trace = stored.open();
    return detail::lasting_shape_of(trace.tape, dsl::lines_of(trace.tape), trace.name, trace.math);
}

} // namespace

struct Exporter::Work {
    void add_targets(const std::string& typed) {
        std::vector<ExportTarget> named = backends::export_targets(typed);
        // All of OpenCL's have one name, and what is typed for one driver is told from them by its text.
        if (named.front().name == "opencl" && !known.insert(named.size() == 1 ? typed : "opencl").second) return;
        for (ExportTarget& target : named) {
            if (target.name == "opencl" || known.insert(target.name).second) targets.push_back(std::move(target));
        }
    }

    void add_derivations(Export& result) {
        // Any plan of an algorithm may be followed on a tape.
        for (const auto& [key, own] : launches) {
            for (const NotedLaunch& launch : own) {
                if (!derivations.empty() && launch.classes != every_class)
                    derivations.push_back(passive_derivation(launch));
            }
        }
        for (const NotedDerivation& noted : derivations) {
            if (std::ranges::none_of(targets, [&](const auto& target) { return serves(target, noted.classes); }))
                continue;
            for (Derived& derived : derivations_for(noted)) {
                place_in(result.derivations[derived.key], pack(derived.stored));
                for (NotedLaunch& launch : derived.launches)
                    launches[key_of(launch.trace)].push_back(std::move(launch));
            }
        }
    }

    static bool serves(const ExportTarget& target, DeviceClasses classes) {
        return (classes & only(target.device_class)) != 0;
    }

    std::vector<Job> jobs_for(const std::vector<NotedLaunch>& own) const {
        std::vector<Job> jobs;
        for (const ExportTarget& target : targets) {
            for (const NotedLaunch& launch : own) {
                if (!serves(target, launch.classes)) continue;
                for (Order& order : forms_for(launch, target)) {
                    const auto is_twin = [&](const Job& job) {
                        return job.target == &target && job.order.assumptions == order.assumptions;
                    };
                    if (std::ranges::none_of(jobs, is_twin)) jobs.push_back({&launch.trace, &target, std::move(order)});
                }
            }
        }
        return jobs;
    }

    std::vector<ExportTarget> targets;
    std::set<std::string> known, used;
    std::map<dsl::Hash, std::vector<NotedLaunch>> launches;
    std::vector<NotedDerivation> derivations;
};

Exporter::Exporter(const std::vector<std::string>& targets) : work_(std::make_unique<Work>()) {
    for (const std::string& typed : targets) work_->add_targets(typed);
}

Exporter::~Exporter() = default;

void Exporter::add(std::string_view notes) {
    auto [target, launches, derivations] = unpack<Notes>(notes);
    if (!target.empty()) work_->used.insert(target);
    for (NotedLaunch& launch : launches) work_->launches[key_of(launch.trace)].push_back(std::move(launch));
    std::ranges::move(derivations, std::back_inserter(work_->derivations));
}

Export Exporter::finish() {
    Work& work = *work_;
    if (work.targets.empty()) {
        for (const std::string& name : work.used) work.add_targets(name);
    }
    Export result{std::string(build_of_sources())};
    work.add_derivations(result);

    std::map<dsl::Hash, std::vector<Job>> jobs;
    std::vector<Job*> all;
    for (const auto& [key, launches] : work.launches) {
        for (Job& job : jobs[key] = work.jobs_for(launches)) all.push_back(&job);
    }
    tbb::parallel_for_each(all, [](Job* job) { compile(*job); });

    for (auto& [key, own] : jobs) {
        if (own.empty()) continue;
        const NotedLaunch& first = work.launches.at(key).front();
        Kernel& kernel = result.kernels[key] = {first.trace.trace.name, first.trace.lines.front(), first.signature};
        for (Job& job : own) {
            if (!job.refusal.empty()) kernel.refusals.try_emplace(job.target->name, job.refusal);
            for (auto& [kind, executable] : job.made) {
                Needs needs = job.needs;
                // A back end may add to it.
                if (executable.figures.contains("shared_bytes")) needs.shared_bytes = executable.figure("shared_bytes");
                kernel.forms.push_back({place_in(result.targets, {job.target->name, kind}),
                                        place_in(result.codes, pack(executable)), std::string(job.order.scope),
                                        executable.figures, pack(Terms{job.order.assumptions, needs})});
            }
        }
    }
    return result;
}

} // namespace lambent::shipping
