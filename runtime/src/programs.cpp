#include "runtime/src/programs.hpp"

#include "jit/src/cache/disk_cache.hpp"
#include "jit/src/text.hpp"
#include "runtime/src/counters.hpp"
#include "runtime/src/reasons.hpp"
#include "runtime/src/recipe.hpp"

#include <mutex>

namespace lambent::detail {
namespace {

using LoadedProgram = std::unique_ptr<backends::Program>;

struct Slot {
    std::mutex mutex;
    LoadedProgram program;
};

Slot& slot_for(DeviceState& device, const cache::Key& key) {
    static std::mutex mutex;
    static auto& slots = *new std::map<std::pair<DeviceState*, cache::Key>, Slot>;
    const std::scoped_lock lock(mutex);
    return slots[{&device, key}];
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

LoadedProgram compile(const Ingredients& ingredients, const dsl::Built& built, const cache::Key& key,
                      const std::string& trouble) {
    backends::Driver& driver = driver_of(ingredients.device);
    cache::DiskCache& disk = cache::DiskCache::of_process();
    const bool stores = makes_code(driver) && disk.stores();

    const auto start = std::chrono::steady_clock::now();
    backends::Binary binary = driver.compiler().compile(built.kernel);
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
    entry.reason = account_for_compile(key, entry, trouble, stores);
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

const backends::Program& program_for(const Ingredients& ingredients, const dsl::Built& built) {
    backends::Driver& driver = driver_of(ingredients.device);
    log_setting(); // A mistake in the setting must show whether or not the cache is warm.
    const cache::Key key = key_of(driver, built.kernel);
    Slot& slot = slot_for(ingredients.device, key);
    const std::scoped_lock lock(slot.mutex);
    if (slot.program) {
        count(counters.memory_hits);
        return *slot.program;
    }
    std::string trouble;
    if (makes_code(driver)) slot.program = load_stored(driver, key, built.kernel, trouble);
    if (slot.program) {
        count(counters.disk_hits);
        return *slot.program;
    }
    slot.program = compile(ingredients, built, key, trouble);
    count(counters.compiles);
    return *slot.program;
}

} // namespace lambent::detail
