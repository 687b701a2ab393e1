// From a trace to a loaded kernel: out of the disk cache, or through the passes and the device's compiler.

#include "runtime/src/compiler/compile.hpp"

#include "backends/src/compiler.hpp"
#include "cache/src/disk_cache.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/passes/tiles/tiles.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"
#include "jit/src/waits.hpp"
#include "runtime/src/base/host_call.hpp"
#include "runtime/src/compiler/notes.hpp"
#include "runtime/src/compiler/reasons.hpp"
#include "runtime/src/compiler/workshop.hpp"
#include "runtime/src/launch/facts.hpp"
#include "runtime/src/queue/profile.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lambent::detail {
namespace {

Recipient recipient_of(DeviceState& device) {
    const backends::Driver& driver = driver_of(device);
    return {driver.info(), name_of(device), driver.is_referee()};
}

void check_memory(const jit::Kernel& kernel, const Recipient& device, const std::string& who) {
    detail::check_memory(jit::bytes_in(kernel, jit::Space::shared), jit::bytes_in(kernel, jit::Space::local),
                         device.info, device.name, who);
}

void check_doubles(const dsl::Built& built, const Recipient& device) {
    if (device.info.has_double) return;
    const auto found = std::ranges::find(built.kernel.code, jit::Type::f64, &jit::Instruction::type);
    if (found == built.kernel.code.end()) return;
    throw DeviceError(fmt::format("{} has no double, which is used {}; use float, or choose another device, as with "
                                  "LAMBENT_DEVICE=cpu",
                                  device.name, jit::describe(built.source, found->site)));
}

Lowered lowered(dsl::Built traced, const Recipient& device, const dsl::LaunchFacts& facts, jit::Checked checked,
                const std::string& who) {
    Lowered built{std::move(traced)};
    check_memory(built.kernel, device, who);
    const bool is_referee = device.is_referee;
    built.safety =
        jit::lower(built.kernel, built.source,
                   {checked, is_referee ? std::nullopt : std::optional(facts.failures), !device.info.is_gpu});
    check_memory(built.kernel, device, who); // Derivatives add to it.
    for (const int length : facts.short_axes) {
        if (length != 0 && !jit::may_wait(built.kernel)) LAMBENT_RUN(jit::fold_last_axis, built.kernel, length);
    }
    if (!is_referee) jit::optimize(built.kernel);
    check_doubles(built, device);
    return built;
}

} // namespace

Lowered lower_trace(const dsl::Tape& tape, const std::vector<bool>& is_parameter, const dsl::LaunchFacts& facts,
                    const dsl::BuildOptions& options, const Recipient& device, const std::string& who) {
    const jit::Checked checked = device.is_referee || facts.lacks_memory ? jit::Checked::all
                                 : options.check_bounds                  ? jit::Checked::users
                                                                         : jit::Checked::none;
    return lowered(dsl::build(tape, is_parameter, facts, options), device, facts, checked, who);
}

jit::Executable executable_of(const backends::Compiler& compiler, const std::string& device_name, const Lowered& built,
                              std::uint64_t schedule) {
    try {
        const auto legal = schedule == 0 ? std::vector{compiler.guess(built.kernel)} : compiler.schedules(built.kernel);
        jit::Executable executable = compiler.compile(built.kernel, legal[schedule % legal.size()]);
        executable.source = built.source;
        for (const jit::Parameter& parameter : built.kernel.parameters)
            executable.parameters.push_back(built.bindings[parameter.source]);
        executable.conditions = built.safety.conditions;
        for (const std::uint32_t source : executable.conditions.inputs)
            executable.tested.push_back(built.bindings[source]);
        executable.figures.insert({{"accesses_proved", built.safety.proved},
                                   {"accesses_tested_at_launch", built.safety.tested_at_launch},
                                   {"accesses_tested_in_kernel", built.safety.tested_in_kernel}});
        return executable;
    } catch (const jit::EndlessWait& wait) {
        throw wait.with_line(built.source);
    } catch (const jit::TilesTooLarge& excess) {
        throw excess.with_line(built.source, device_name);
    }
}

namespace {

/// No program on a miss. If there was an entry, `trouble` says what was wrong with it.
LoadedKernel load_stored(const Ingredients& ingredients, const cache::Key& key, std::string& trouble) {
    backends::Driver& driver = driver_of(ingredients.device);
    std::optional<cache::Entry> entry = cache::DiskCache::of_process().load<cache::Entry>(key, &trouble);
    if (!entry) return {};
    try {
        jit::Tuned tuned = jit::decode(entry->code);
        LoadedKernel kernel{driver.load(tuned.guess), std::move(tuned.guess)};
        if (!is_tuned(ingredients)) return kernel;
        add_tuner(kernel, driver, key, std::move(entry->ir),
                  std::chrono::microseconds(entry->summary.compile_microseconds));
        for (const auto& [size_class, winner] : tuned.winners) {
            kernel.tuner->adopt(size_class, winner.code.empty() ? nullptr : driver.load(winner));
        }
        return kernel;
    } catch (const DeviceError&) {
        trouble = "the driver refused it";
        return {};
    }
}

/// One line may launch many lambdas, and one std::function may hold many, so a body is known by its own lines too.
cache::Key origin_of(const Ingredients& ingredients, const jit::Source& source) {
    std::string lines;
    for (const jit::Site& site : source.sites) lines += jit::describe(site);
    return cache::hash(
        {lines, std::to_string(reinterpret_cast<std::uintptr_t>(ingredients.body)), name_of(ingredients.device)});
}

LoadedKernel compile(const Ingredients& ingredients, const cache::Key& key, const std::string& trouble) {
    backends::Driver& driver = driver_of(ingredients.device);
    const backends::Compiler& compiler = backends::compiler_of(driver);
    cache::DiskCache& disk = cache::DiskCache::of_process();
    const bool stores = !driver.is_referee() && disk.stores();
    const Lowered built = lower_trace(ingredients.tape, ingredients.promotion.is_parameter, ingredients.facts,
                                      ingredients.options, recipient_of(ingredients.device), ingredients.description);

    const auto start = std::chrono::steady_clock::now();
    jit::Executable executable = executable_of(compiler, name_of(ingredients.device), built, ingredients.schedule);
    // Code that is loaded as it is may come out otherwise, and its times would not compare with other schedules'.
    if (stores || driver.can_tune()) executable = driver.assemble(std::move(executable));
    auto program = driver.load(executable);
    const auto time = std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);

    cache::Entry entry;
    entry.summary = {.name = built.source.name,
                     .site = built.source.sites.front(),
                     .device = name_of(ingredients.device),
                     .signature = signature_of(ingredients),
                     .compile_microseconds = time.count(),
                     .created = cache::now()};
    entry.recipe = recipe_of(ingredients);
    entry.reason = account_for_compile(key, entry, origin_of(ingredients, built.source), trouble, stores);
    if (stores || is_tuned(ingredients)) entry.ir = jit::print(built.kernel);
    if (stores) {
        entry.backend = driver.backend();
        entry.target = compiler.target();
        entry.sites = built.source.sites;
        entry.figures = executable.figures;
        entry.code = jit::encode(jit::Tuned{executable});
        disk.store(key, entry);
    }
    LoadedKernel kernel{std::move(program), std::move(executable)};
    if (is_tuned(ingredients)) add_tuner(kernel, driver, key, std::move(entry.ir), time);
    return kernel;
}

} // namespace

jit::Executable compile_checked(dsl::Built built, DeviceState& device, const dsl::LaunchFacts& facts,
                                const std::string& who) {
    return executable_of(backends::compiler_of(driver_of(device)), name_of(device),
                         lowered(std::move(built), recipient_of(device), facts, jit::Checked::all, who), 0);
}

LoadedKernel load_or_compile(const Ingredients& ingredients, const dsl::Hash& trace_key) {
    ProfileSpan span("compile", ingredients.title);
    backends::Driver& driver = driver_of(ingredients.device);
    log_setting(); // A mistake in a setting must show whether or not the cache is warm.
    tuning();
    const cache::Key key = cache::hash({cache::lambent_build(),
                                        driver.info().model,
                                        driver.info().driver,
                                        backends::compiler_of(driver).target(),
                                        {reinterpret_cast<const char*>(trace_key.data()), sizeof trace_key}});
    std::string trouble;
    LoadedKernel kernel = driver.is_referee() ? LoadedKernel{} : load_stored(ingredients, key, trouble);
    const bool was_stored = kernel.program != nullptr;
    if (was_stored) span.rename("load");
    if (!was_stored) kernel = compile(ingredients, key, trouble);
    note_launch(ingredients, trace_key);
    count(was_stored ? counters.disk_hits : counters.compiles);
    return kernel;
}

} // namespace lambent::detail
