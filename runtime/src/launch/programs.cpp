#include "runtime/src/launch/programs.hpp"

#include "runtime/src/base/host_call.hpp"

#include <mutex>

namespace lambent::detail {
namespace {

struct Slot {
    std::mutex mutex;
    LoadedKernel kernel;
};

std::shared_ptr<Slot> slot_for(DeviceState& device, const dsl::Hash& key) {
    static std::mutex mutex;
    static std::map<std::pair<DeviceState*, dsl::Hash>, std::weak_ptr<Slot>> slots;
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

template <class... T>
void append(std::string& bytes, const T&... parts) {
    static_assert((std::has_unique_object_representations_v<T> && ...));
    (bytes.append(reinterpret_cast<const char*>(&parts), sizeof parts), ...);
}

dsl::Hash trace_key_of(const Ingredients& ingredients) {
    const dsl::Tape& tape = ingredients.tape;
    const std::vector<bool>& is_parameter = ingredients.promotion.is_parameter;
    std::string bytes;
    const auto add = [&](const auto&... parts) { append(bytes, parts...); };
    const dsl::LaunchFacts& facts = ingredients.facts;
    const dsl::BuildOptions& options = ingredients.options;
    add(lasting_shape_of(tape, ingredients.lines, options.name, options.math), ingredients.schedule,
        options.check_bounds, options.fuses_floats);
    for (std::size_t index = 0; index < tape.numbers.size(); ++index) {
        add(is_parameter[index], is_parameter[index] ? std::uint64_t{0} : tape.numbers[index].bits);
    }
    for (const dsl::Table& table : tape.tables) {
        if (table.number && !is_parameter[*table.number]) bytes.append(tape.table_bytes, table.first, table.size);
    }
    add(facts.block, facts.small_extent, facts.fills_device, facts.short_axes, facts.failures, facts.lacks_memory);
    for (const dsl::ArrayFacts& array : facts.arrays) add(array);
    return dsl::wide_hash(bytes);
}

} // namespace

dsl::Hash lasting_shape_of(const dsl::Tape& tape, const dsl::Lines& lines, std::string_view name, Math math) {
    std::string bytes;
    append(bytes, math, dsl::wide_hash(name), tape.rank, tape.copies_bytes, dsl::wide_hash(tape.text),
           tape.steps.size());
    for (dsl::Step step : tape.steps) {
        step.site = lines.numbers[step.site];
        append(bytes, step);
    }
    for (const dsl::Table& table : tape.tables) {
        if (!table.number) bytes.append(tape.table_bytes, table.first, table.size);
    }
    return dsl::wide_hash(bytes);
}

std::shared_ptr<const LoadedKernel> kernel_for(const Ingredients& ingredients) {
    const dsl::Hash key = trace_key_of(ingredients);
    const std::shared_ptr<Slot> slot = slot_for(ingredients.device, key);
    const std::scoped_lock lock(slot->mutex);
    if (slot->kernel.program) {
        count(counters.memory_hits);
    } else {
        slot->kernel = load_or_compile(ingredients, key);
        std::string().swap(slot->kernel.executable.code);
    }
    if (on_load != nullptr) on_load(slot->kernel.executable);
    return {slot, &slot->kernel};
}

} // namespace lambent::detail
