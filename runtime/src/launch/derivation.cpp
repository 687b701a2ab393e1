#include "runtime/src/launch/derivation.hpp"

#include "runtime/src/launch/family.hpp"
#include "runtime/src/memory/layout.hpp"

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

/// Joined items must still fill the device. Columns take more launches, and serve only a GPU: a core has its tallies.
jit::Givens::Crowd crowd_of(const TracedLaunch& launch) {
    if (forced_crowd) return *forced_crowd;
    double items = 1;
    for (int axis = 0; axis < (launch.domain.rank > 0 ? launch.domain.rank : 3); ++axis)
        items *=
            static_cast<double>(launch.domain.size[axis] * (launch.domain.rank > 0 ? 1 : launch.domain.threads[axis]));
    const backends::Driver& driver = driver_of(device_of(launch.queue));
    const double each = items / std::max(driver.info().compute_units, 1);
    if (!driver.info().is_gpu && (each < 512 || driver.is_referee())) return {};
    if (!driver.info().is_gpu) return {.members = 2, .has_slow_atomics = true};
    return {.members = each >= 768 ? 2 : 1,
            .has_warps = driver.backend() == "cuda" && items <= jit::small_limit,
            .columns = each >= 256 ? 4096 : 1,
            .most_bytes = 16 << 10};
}

dsl::Hash key_of(const TracedLaunch& launch, const std::vector<jit::Givens::Array>& arrays,
                 const jit::Givens::Crowd& crowd) {
    std::vector<std::int64_t> words(launch.domain.size.begin(), launch.domain.size.end());
    words.insert(words.end(), launch.domain.threads.begin(), launch.domain.threads.end());
    words.push_back(driver_of(device_of(launch.queue)).fuses_floats() ? 1 : 0);
    words.insert(words.end(), {crowd.members, crowd.has_warps ? 1 : 0, crowd.columns, crowd.most_bytes,
                               crowd.has_slow_atomics ? 1 : 0, crowd.is_eager ? 1 : 0});
    for (std::size_t k = 0; k < arrays.size(); ++k) {
        const auto& [varied, group, distance, is_tangled, is_dense, bytes] = arrays[k];
        const std::span shape = shape_of(launch.arrays[k]->layout);
        words.insert(words.end(), shape.begin(), shape.end());
        words.insert(words.end(), {group, distance, is_tangled ? 1 : 0, is_dense ? 1 : 0, std::ssize(varied)});
        for (const auto& [period, phase, type] : varied)
            words.insert(words.end(), {period, phase, static_cast<int>(type)});
    }
    return dsl::wide_hash({reinterpret_cast<const char*>(words.data()), words.size() * sizeof(words[0])});
}

} // namespace

std::shared_ptr<const Derivation> derivation_for(const KeptTrace& trace, const TracedLaunch& launch,
                                                 std::vector<jit::Givens::Array> arrays) {
    for (std::size_t k = 0; k < arrays.size(); ++k) {
        arrays[k].is_dense = is_contiguous(launch.arrays[k]->layout);
        arrays[k].bytes = byte_count(launch.arrays[k]->layout);
    }
    const jit::Givens::Crowd crowd = crowd_of(launch);
    static std::mutex mutex;
    static std::map<dsl::Hash, Lineage> lineages;
    static std::size_t made = 0;
    const std::scoped_lock lock(mutex);
    if (made > most_loaded_kernels) lineages.clear(), made = 0;

    const std::vector numbers(launch.numbers.begin(), launch.numbers.end());
    Lineage& lineage =
        lineages.try_emplace(trace.identity, Lineage{numbers, std::vector<bool>(numbers.size()), {}}).first->second;
    Entry& entry =
        lineage.entries
            .try_emplace(key_of(launch, arrays, crowd), Entry{numbers, std::vector(numbers.size(), true), {}})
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
        const Specifics specifics{launch, arrays, lineage.is_parameter, entry.is_steady, crowd};
        entry.derivation = std::make_shared<Derivation>(derive(trace, specifics));
        note_derivation(trace, specifics);
    }
    return entry.derivation;
}

} // namespace lambent::detail
