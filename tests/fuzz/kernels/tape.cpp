#include "tape.hpp"

#include <lambent/gradient.hpp>

namespace fuzz {

using namespace lambent;

std::vector<std::vector<double>> run_on_tape(const Program& program, const Arrays& arrays, const Device& device,
                                             const std::function<void()>& enqueue) {
    std::vector<std::optional<Array<double>>> doubles(arrays.size());
    std::vector<detail::TapeInput> inputs;
    std::vector<double> seeds;
    for (std::size_t number = 0; number < arrays.size(); ++number) {
        const Storage& storage = program.storages[number];
        const auto& bytes = arrays[number];
        if (!bytes || !has_double(storage.type)) continue;
        const Array<double> all = bytes->as<double>();
        const auto first = static_cast<std::int64_t>(offset_of_double(storage.type) / sizeof(double));
        const auto step = static_cast<std::int64_t>(size_of(storage.type) / sizeof(double));
        const Array<double>& own = doubles[number].emplace(all.slice({first, all.size(), step}));
        if (storage.is_input) inputs.emplace_back(own);
        seeds.insert(seeds.end(), storage.seeds.begin(), storage.seeds.end());
    }

    // A tape goes back from one array.
    const Array<double> results(std::ssize(seeds), device);
    GradientTape tape(inputs, [&] {
        enqueue();
        std::int64_t end = 0;
        for (const auto& part : doubles) {
            if (!part) continue;
            end += part->size();
            device.queue().copy(results.slice({end - part->size(), end}), *part);
        }
    });
    const Contents before = contents_of(arrays);
    tape.backward(results, Array<double>(seeds, device));
    if (contents_of(arrays) != before) throw std::logic_error("backward changes an array");

    std::vector<std::vector<double>> gradients(arrays.size());
    for (std::size_t number = 0; number < arrays.size(); ++number) {
        const auto& input = doubles[number];
        if (input && program.storages[number].is_input) gradients[number] = tape.gradient(*input).to_vector();
    }
    return gradients;
}

} // namespace fuzz
