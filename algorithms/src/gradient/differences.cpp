// check_gradient.

#include "algorithms/src/gradient/patches.hpp"

#include <lambent/gradient.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace lambent::algorithms::gradients {
namespace {

constexpr int64_t most_elements = 32;

/// An array's elements on the host.
class HostCopy {
public:
    HostCopy(const Strided& array, HostCall call)
        : count_(element_count(array.layout)), size_(array.layout.element_bytes), bytes_(count_ * size_) {
        download_array(nullptr, bytes_.data(), count_, array, call);
    }

    void write_to(const Strided& array, HostCall call) const {
        upload_array(nullptr, array, bytes_.data(), count_, call);
    }

    double get(int64_t element, const Leaf& leaf) const {
        const auto as = [&](auto real) -> double {
            std::memcpy(&real, &bytes_[(element * size_) + leaf.offset], sizeof(real));
            return real;
        };
        return is_narrow(leaf) ? as(0.0F) : as(0.0);
    }

    void set(int64_t element, const Leaf& leaf, double value) {
        const auto as = [&](auto real) { std::memcpy(&bytes_[(element * size_) + leaf.offset], &real, sizeof(real)); };
        is_narrow(leaf) ? as(static_cast<float>(value)) : as(value);
    }

    static bool is_narrow(const Leaf& leaf) { return bytes_of(leaf.type) == sizeof(float); }

private:
    std::size_t count_, size_;
    std::vector<std::byte> bytes_;
};

} // namespace
} // namespace lambent::algorithms::gradients

namespace lambent::detail {

GradientCheck compare_with_differences(std::span<const TapeInput> inputs, const Strided& loss, const ElementType& type,
                                       Body body, HostCall call) {
    using namespace algorithms;
    using namespace gradients;
    std::vector<HostCopy> values, slopes;
    bool is_narrow = HostCopy::is_narrow(type.leaves[0]);
    for (const TapeInput& input : inputs) {
        values.emplace_back(input.values.array, call);
        is_narrow = is_narrow || std::ranges::any_of(reals_of(input.values.type).leaves, HostCopy::is_narrow);
    }
    const auto restore = [&] {
        for (std::size_t k = 0; k < inputs.size(); ++k) {
            const Strided* handle = inputs[k].handle;
            if (handle != nullptr && handle->allocation != inputs[k].values.array.allocation)
                fail(call, fmt::format(
                               "needs a body that leaves each input naming its own array, but it changed input {}", k));
            values[k].write_to(inputs[k].values.array, call);
        }
    };
    {
        GradientTape tape({inputs.begin(), inputs.end()}, [&] { body.run(body.closure); }, {}, call.location);
        tape.sweep({loss, type}, nullptr, call.location);
        for (const TapeInput& input : inputs) slopes.emplace_back(tape.find(input.values.array, call.location), call);
    }
    restore();

    GradientCheck worst{.tolerance = is_narrow ? 1e-2 : 1e-6};
    const double step = is_narrow ? 4e-3 : 4e-6, precision = is_narrow ? 0x1p-23 : 0x1p-52;
    for (std::size_t k = 0; k < inputs.size(); ++k) {
        std::vector<GradientCheck> found;
        double largest = 0;
        const int64_t count = element_count(inputs[k].values.array.layout), chosen = std::min(count, most_elements);
        for (int64_t pick = 0; pick < chosen; ++pick) {
            const int64_t element = pick * (count - 1) / std::max<int64_t>(chosen - 1, 1);
            for (const Leaf& leaf : reals_of(inputs[k].values.type).leaves) {
                const auto moved = [&](double sign) {
                    HostCopy changed = values[k];
                    const double value = changed.get(element, leaf);
                    changed.set(element, leaf, value + (sign * step * std::max(1.0, std::abs(value))));
                    changed.write_to(inputs[k].values.array, call);
                    body.run(body.closure);
                    const std::pair point(changed.get(element, leaf), HostCopy(loss, call).get(0, type.leaves[0]));
                    restore();
                    return point;
                };
                const auto [left, low] = moved(-1);
                const auto [right, high] = moved(1);
                const double slope = slopes[k].get(element, leaf), difference = (high - low) / (right - left);
                // The loss's own rounding is no fault of the gradient's.
                const double noise = 4 * precision * (std::abs(high) + std::abs(low)) / (right - left);
                const double error = std::abs(slope - difference) - noise;
                found.push_back({std::isnan(error) ? INFINITY : error, worst.tolerance, static_cast<int>(k), element,
                                 slope, difference});
                largest = std::max({largest, std::abs(slope), std::abs(difference)});
            }
        }
        for (GradientCheck& check : found) {
            if (check.error > 0 && std::isfinite(check.error)) check.error /= largest;
            if (check.error > worst.error) worst = check;
        }
    }
    return worst;
}

} // namespace lambent::detail
