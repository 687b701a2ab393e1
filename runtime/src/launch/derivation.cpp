#include "runtime/src/launch/derivation.hpp"

#include "runtime/src/launch/family.hpp"

#include <mutex>

namespace lambent::detail {
namespace {

/// What is known of the launches of one trace that have one set of sizes.
struct Entry {
    std::vector<std::uint64_t> numbers;
    std::vector<bool> is_steady;
    std::shared_ptr<const Derivation> derivation;
};

/// An integer is compiled in until it is seen to change. A real goes on to the derived trace, which decides by itself.
struct Lineage {
    std::vector<std::uint64_t> numbers;
    std::vector<bool> is_parameter;
    std::map<dsl::Hash, Entry> entries;
};

dsl::Hash key_of(const TracedLaunch& launch, const std::vector<jit::Givens::Array>& arrays) {
    std::vector<std::int64_t> words(launch.domain.size.begin(), launch.domain.size.end());
    words.insert(words.end(), launch.domain.threads.begin(), launch.domain.threads.end());
    words.push_back(driver_of(device_of(launch.queue)).fuses_floats() ? 1 : 0);
    for (std::size_t k = 0; k < arrays.size(); ++k) {
        const auto& [varied, group, distance, is_tangled] = arrays[k];
        const std::span shape = shape_of(launch.arrays[k]->layout);
        words.insert(words.end(), shape.begin(), shape.end());
        words.insert(words.end(), {group, distance, is_tangled ? 1 : 0, std::ssize(varied)});
        for (const auto& [period, phase, type] : varied)
            words.insert(words.end(), {period, phase, static_cast<int>(type)});
    }
    return dsl::wide_hash({reinterpret_cast<const char*>(words.data()), words.size() * sizeof(words[0])});
}

} // namespace

std::shared_ptr<const Derivation> derivation_for(const KeptTrace& trace, const TracedLaunch& launch,
                                                 std::vector<jit::Givens::Array> arrays) {
    static std::mutex mutex;
    static std::map<dsl::Hash, Lineage> lineages;
    static std::size_t made = 0;
    const std::scoped_lock lock(mutex);
    if (made > most_loaded_kernels) lineages.clear(), made = 0;

    const std::vector numbers(launch.numbers.begin(), launch.numbers.end());
    Lineage& lineage =
        lineages.try_emplace(trace.identity, Lineage{numbers, std::vector<bool>(numbers.size()), {}}).first->second;
    Entry& entry =
        lineage.entries.try_emplace(key_of(launch, arrays), Entry{numbers, std::vector(numbers.size(), true), {}})
            .first->second;
    for (std::size_t k = 0; k < numbers.size(); ++k) {
        const dsl::Scalar type = trace.tape.steps[trace.tape.numbers[k].step].type;
        const bool is_real = jit::is_real(type.type) || type.format != Format::plain;
        if (is_real || numbers[k] != lineage.numbers[k]) lineage.is_parameter[k] = true;
        if (entry.is_steady[k] && (is_real || numbers[k] != entry.numbers[k])) {
            entry.is_steady[k] = false;
            entry.derivation = nullptr;
        }
    }
    if (!entry.derivation) {
        ++made;
        const Specifics specifics{launch, arrays, lineage.is_parameter, entry.is_steady};
        entry.derivation = std::make_shared<Derivation>(derive(trace, specifics));
        note_derivation(trace, specifics);
    }
    return entry.derivation;
}

} // namespace lambent::detail
