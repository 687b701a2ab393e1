#include "runtime/src/shipping/forms.hpp"

#include "runtime/src/memory/layout.hpp"

#include <algorithm>

namespace lambent::shipping {
namespace {

bool implies(bool a, bool b) { return !a || b; }

// Here and below, a fact that is added and not considered does not compile.
bool fits(const dsl::ArrayFacts& form, const dsl::ArrayFacts& launch) {
    const auto& [aligned, aligned_rows, unit_stride, small, aliased, short_strides] = form;
    const auto is_open_or_equal = [](int assumed, int stride) { return assumed == 0 || assumed == stride; };
    return implies(aligned, launch.aligned) && implies(aligned_rows, launch.aligned_rows) &&
           implies(unit_stride, launch.unit_stride) && implies(small, launch.small) &&
           implies(launch.aliased, aliased) &&
           std::ranges::equal(short_strides, launch.short_strides, is_open_or_equal);
}

std::vector<std::int64_t> sizes_of(const detail::TracedLaunch& launch) {
    std::vector<std::int64_t> sizes(launch.domain.size.begin(), launch.domain.size.end());
    for (const detail::Strided* array : launch.arrays) {
        std::ranges::copy(shape_of(array->layout), std::back_inserter(sizes));
        sizes.push_back(is_contiguous(array->layout) ? 1 : 0);
    }
    return sizes;
}

} // namespace

Assumptions assumptions_of(const detail::Ingredients& ingredients) {
    Assumptions launch{{}, ingredients.facts, ingredients.options.check_bounds};
    if (launch.facts.failures != 0) launch.facts.failures = ~jit::Failures{0};
    for (std::size_t position = 0; position < ingredients.tape.numbers.size(); ++position) {
        if (!ingredients.promotion.is_parameter[position])
            launch.constants.emplace_hint(launch.constants.end(), position, ingredients.tape.numbers[position].bits);
    }
    return launch;
}

bool fits(const Assumptions& form, const Assumptions& launch) {
    const auto& [block, small_extent, fills_device, lacks_memory, short_axes, failures, arrays] = form.facts;
    const dsl::LaunchFacts& found = launch.facts;
    const auto array_fits = [](const dsl::ArrayFacts& a, const dsl::ArrayFacts& b) { return fits(a, b); };
    return block == found.block && implies(small_extent, found.small_extent) &&
           implies(fills_device, found.fills_device) && implies(found.lacks_memory, lacks_memory) &&
           implies(short_axes != dsl::ShortAxes{}, short_axes == found.short_axes) &&
           implies(found.failures != 0, failures != 0) && std::ranges::equal(arrays, found.arrays, array_fits) &&
           implies(launch.checks_bounds, form.checks_bounds) && std::ranges::includes(launch.constants, form.constants);
}

int strength(const Assumptions& form) {
    const dsl::LaunchFacts& facts = form.facts;
    int count = static_cast<int>(form.constants.size()) + facts.small_extent + facts.fills_device +
                !facts.lacks_memory + (facts.short_axes[0] != 0) + (facts.failures == 0) + !form.checks_bounds;
    for (const dsl::ArrayFacts& array : facts.arrays) {
        count += array.aligned + array.aligned_rows + array.unit_stride + array.small + !array.aliased +
                 (array.short_strides[0] != 0);
    }
    return count;
}

Reliance reliance_of(const detail::Specifics& specifics) {
    Reliance reliance;
    if (!specifics.is_for_any_size) reliance.sizes = sizes_of(specifics.launch);
    for (std::size_t position = 0; position < specifics.launch.numbers.size(); ++position) {
        if (!specifics.is_parameter[position] || specifics.is_steady[position])
            reliance.constants[position] = specifics.launch.numbers[position];
    }
    return reliance;
}

bool fits(const Reliance& derivation, const Reliance& launch) {
    return (derivation.sizes.empty() || derivation.sizes == launch.sizes) &&
           std::ranges::includes(launch.constants, derivation.constants);
}

bool is_passive(std::span<const jit::Givens::Array> arrays) {
    return std::ranges::all_of(arrays, &jit::Fields::empty, &jit::Givens::Array::varied);
}

dsl::Hash derivation_key(const detail::KeptTrace& trace, const detail::Specifics& specifics) {
    const dsl::Hash shape = detail::lasting_shape_of(trace.tape, dsl::lines_of(trace.tape), trace.name, trace.math);
    std::vector<std::uint64_t> words{shape[0], shape[1], dsl::hash_bytes(trace.tape.table_bytes), trace.bounds_check};
    const auto add = [&](auto... numbers) { (words.push_back(static_cast<std::uint64_t>(numbers)), ...); };
    for (const std::int64_t threads : specifics.launch.domain.threads) add(threads);
    if (!is_passive(specifics.arrays)) {
        for (const jit::Givens::Array& array : specifics.arrays) {
            add(array.group, array.distance, array.is_tangled, array.varied.size());
            for (const auto& [period, phase, type] : array.varied) add(period, phase, type);
        }
    }
    return dsl::wide_hash({reinterpret_cast<const char*>(words.data()), words.size() * sizeof(words[0])});
}

} // namespace lambent::shipping
