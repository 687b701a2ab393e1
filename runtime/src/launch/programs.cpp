#include "runtime/src/launch/programs.hpp"

#include "cache/src/disk_cache.hpp"
#include "jit/src/text.hpp"
#include "jit/src/waits.hpp"
#include "runtime/src/base/counters.hpp"
#include "runtime/src/compiler/reasons.hpp"
#include "runtime/src/compiler/recipe.hpp"

#include <mutex>

namespace lambent::detail {
namespace {

using LoadedProgram = std::unique_ptr<backends::Program>;

struct Slot {
    std::mutex mutex;
    LoadedProgram program;
};

std::shared_ptr<Slot> slot_for(DeviceState& device, const cache::Key& key) {
    static std::mutex mutex;
    static std::map<std::pair<DeviceState*, cache::Key>, std::weak_ptr<Slot>> slots;
    const std::pair name(&device, key);
    const auto unlist = [name](const Slot* slot) {
        delete slot;
        const std::scoped_lock lock(mutex);
        if (const auto found = slots.find(name); found != slots.end() && found->second.expired()) slots.erase(found);
    };
    std::shared_ptr<Slot> made(new Slot, unlist); // Unless it is needed, it ends after the lock.
    const std::scoped_lock lock(mutex);
    std::weak_ptr<Slot>& listed = slots[name];
    if (std::shared_ptr<Slot> known = listed.lock()) return known;
    listed = made;
    return made;
}

/// The referee interprets the IR, so it has no code to keep.
bool makes_code(const backends::Driver& driver) { return driver.compiler().wants_optimized(); }

cache::Key key_of(const backends::Driver& driver, const jit::Kernel& kernel) {
    // The referee's findings name sites, so its programs depend on them.
    const std::string ir = jit::print(kernel, makes_code(driver) ? jit::Sites::hidden : jit::Sites::shown);
    const DeviceInfo& info = driver.info();
    return cache::hash({cache::lambent_build(), info.model, info.driver, driver.compiler().target(), ir});
}

/// Null on a miss. If there was an entry, `trouble` says what was wrong with it.
LoadedProgram load_stored(backends::Driver& driver, const cache::Key& key, const jit::Kernel& kernel,
                          std::string& trouble) {
    std::optional<cache::Entry> entry = cache::DiskCache::of_process().load<cache::Entry>(key, &trouble);
    if (!entry) return nullptr;
    try {
        return driver.load({std::move(entry->code), std::move(entry->figures)}, kernel);
    } catch (const DeviceError&) {
        trouble = "the driver refused it";
        return nullptr;
    }
}

/// One line may launch many lambdas, and one std::function may hold many, so a body is known by its own lines too.
cache::Key origin_of(const Ingredients& ingredients, const jit::Source& source) {
    std::string lines;
    for (const jit::Site& site : source.sites) lines += jit::describe(site);
    return cache::hash(
        {lines, std::to_string(reinterpret_cast<std::uintptr_t>(ingredients.body)), name_of(ingredients.device)});
}

backends::Binary binary_of(const backends::Compiler& compiler, const dsl::Built& built) {
    try {
        return compiler.compile(built.kernel);
    } catch (const jit::EndlessWait& wait) {
        throw wait.with_line(built.source);
    }
}

LoadedProgram compile(const Ingredients& ingredients, const dsl::Built& built, const cache::Key& key,
                      const std::string& trouble) {
    backends::Driver& driver = driver_of(ingredients.device);
    cache::DiskCache& disk = cache::DiskCache::of_process();
    const bool stores = makes_code(driver) && disk.stores();

    const auto start = std::chrono::steady_clock::now();
    backends::Binary binary = binary_of(driver.compiler(), built);
    if (stores) binary = driver.assemble(std::move(binary), built.kernel);
    LoadedProgram program = driver.load(binary, built.kernel);
    const auto time = std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);

    const std::string& device = name_of(ingredients.device);
    cache::Entry entry;
    entry.summary = {.name = built.source.name,
                     .site = built.source.sites.front(),
                     .device = device,
                     .signature = signature_of(ingredients),
                     .compile_microseconds = time.count(),
                     .created = cache::now()};
    entry.recipe = recipe_of(ingredients);
    entry.reason = account_for_compile(key, entry, origin_of(ingredients, built.source), trouble, stores);
    if (stores) {
        entry.backend = device.substr(0, device.find(':'));
        entry.target = driver.compiler().target();
        entry.ir = jit::print(built.kernel);
        entry.sites = built.source.sites;
        entry.figures = std::move(binary.figures);
        entry.code = std::move(binary.code);
        disk.store(key, entry);
    }
    return program;
}

} // namespace

std::shared_ptr<const backends::Program> program_for(const Ingredients& ingredients, const dsl::Built& built) {
    backends::Driver& driver = driver_of(ingredients.device);
    log_setting(); // A mistake in the setting must show whether or not the cache is warm.
    const cache::Key key = key_of(driver, built.kernel);
    const std::shared_ptr<Slot> slot = slot_for(ingredients.device, key);
    const std::scoped_lock lock(slot->mutex);
    if (slot->program) {
        count(counters.memory_hits);
    } else {
        std::string trouble;
        if (makes_code(driver)) slot->program = load_stored(driver, key, built.kernel, trouble);
        const bool was_stored = slot->program != nullptr;
        if (!was_stored) slot->program = compile(ingredients, built, key, trouble);
        count(was_stored ? counters.disk_hits : counters.compiles);
    }
    return {slot, slot->program.get()};
}

} // namespace lambent::detail
