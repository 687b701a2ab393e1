#pragma once

#include "algorithms/src/tuning.hpp"

#include <lambent/lambent.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

namespace lambent::test {

using algorithms::Tile;
using algorithms::Tuning;
using std::int64_t;

/// x becomes scale * x + shift. Composing these is associative but does not commute, so it shows a wrong order.
struct Affine {
    std::uint32_t scale;
    std::uint64_t shift;
};
LAMBENT_STRUCT(Affine, scale, shift);

inline constexpr auto compose = []<class T>(const T& first, const T& second) {
    return T{first.scale * second.scale, ((first.shift * second.scale) + second.shift) & 0xffff'ffffU};
};

/// Seeded integers from `low` to `high`.
template <class T>
std::vector<T> numbers(int64_t count, int64_t low, int64_t high, std::uint64_t seed = 1) {
    HostRandom random(seed, count);
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(low + static_cast<int64_t>(random.bits() % (high - low + 1)));
    return values;
}

inline std::vector<Affine> affine_maps(int64_t count) {
    HostRandom random(2, count);
    std::vector<Affine> maps(count);
    for (Affine& map : maps) map = {random.bits() | 1U, random.bits()};
    return maps;
}

template <class T>
bool same_bits(const T& a, const T& b) {
    return std::memcmp(&a, &b, sizeof(T)) == 0; // NOLINT(bugprone-suspicious-memory-comparison)
}

inline bool same_bits(const Affine& a, const Affine& b) { return a.scale == b.scale && a.shift == b.shift; }

inline constexpr int64_t none = -1;

/// The first position at which they differ in any bit, or `none`.
template <class T>
int64_t first_difference(const std::vector<T>& got, const std::vector<T>& expected) {
    for (std::size_t k = 0; k < std::max(got.size(), expected.size()); ++k) {
        if (k >= got.size() || k >= expected.size() || !same_bits(T(got[k]), T(expected[k]))) return k;
    }
    return none;
}

#define CHECK_ELEMENTS(array, ...) CHECK_EQ(first_difference((array).to_vector(), __VA_ARGS__), none)

/// The message of the E that `call` throws, without its prefix, file and line.
template <class E = LaunchError>
std::string refusal(const std::function<void()>& call) {
    try {
        call();
    } catch (const E& error) {
        std::string text = error.what() + std::strlen("lambent: ");
        const std::size_t at = text.find(" at ", text.find("()"));
        return at == text.find("()") + 2 ? text.erase(at, text.find(' ', at + 4) - at) : text;
    }
    return "no error";
}

/// `tuning` with tiles so small that a short array crosses many edges, and takes several passes and levels.
inline Tuning shrunk(Tuning tuning, bool chained_scan) {
    for (Tile* tile : {&tuning.reduce, &tuning.scan, &tuning.histogram}) {
        *tile = {std::min(tile->threads, 64), std::min(tile->run, 2), std::min(tile->groups, 2),
                 std::min(tile->rounds, 2)};
    }
    // A vector's rounds in a reduction stay many enough to be combined in two steps.
    if (tuning.many_streams) {
        tuning.reduce.rounds = 40;
        tuning.reduce_plain = Tile{.threads = 32, .groups = 4, .rounds = 20};
    }
    tuning.scan.rounds = tuning.many_warps ? 1 : 5;
    tuning.sort.threads = std::min(tuning.sort.threads, 256);
    tuning.sort.groups = 2;
    tuning.short_sort = {std::min(tuning.short_sort.threads, 256), 1, 1, std::min(tuning.short_sort.rounds, 8)};
    tuning.sort.rounds = std::min(tuning.sort.rounds, 8);
    if (!tuning.many_warps) tuning.product.depth = tuning.small_product.depth = 16;
    tuning.chained_scan = chained_scan;
    tuning.few_tiles = 0;
    tuning.fourier.bytes = tuning.many_warps ? 3072 : 512 * tuning.fourier.lanes;
    return tuning;
}

/// Runs `test` in the form that the device uses. On `check`, which finds races and stray accesses, it runs the forms of
/// the other devices too.
inline void in_each_form(const std::function<void(const Tuning&)>& test) {
    using namespace algorithms;
    const Device device = Device::preferred();
    std::vector<std::pair<std::string, Tuning>> forms{{"its own", tuning_for(device)}};
    Tuning whole_tiles = gpu_tuning();
    whole_tiles.few_tiles = 0;
    if (device.name() == "check") {
        forms.insert(forms.end(), {{"gpu", whole_tiles},
                                   {"small gpu", shrunk(gpu_tuning(), true)},
                                   {"small gpu without waiting", shrunk(gpu_tuning(), false)},
                                   {"small cpu", shrunk(cpu_tuning(), true)},
                                   {"small serial", shrunk(serial_tuning(), false)}});
    } else if (device.info().is_gpu) {
        forms.insert(forms.end(), {{"gpu", whole_tiles}, {"small gpu", shrunk(gpu_tuning(), true)}});
    }
    for (const auto& form : forms) {
        CAPTURE(form.first);
        const TuningScope scope(form.second);
        test(form.second);
    }
}

/// 0, 1, a prime, and the sizes around each edge of a tile. Outside `check`, also a prime that takes many tiles.
inline std::vector<int64_t> sizes_around(const Tile& tile) {
    const int64_t whole = int64_t{tile.round_size()} * tile.rounds;
    std::vector<int64_t> sizes{0, 1, 2, 101};
    const bool is_slow = Device::preferred().name() == "check";
    for (const int64_t edge : {int64_t{tile.lanes()} * tile.per_thread(), int64_t{tile.round_size()}, whole}) {
        if (is_slow && edge > 1000)
            sizes.push_back(edge + 1);
        else
            sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
    }
    if (!is_slow) sizes.push_back(300'007);
    if (whole <= 512) sizes.push_back(whole <= 64 ? 4099 : 9001);
    std::ranges::sort(sizes);
    sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
    return sizes;
}

/// An array with these elements, backwards in every third place of its memory.
template <class T>
Array<T> strided(const std::vector<T>& values) {
    const Array<T> view = Array<T>(3 * values.size()).slice({{}, {}, -3});
    view.copy_from(values);
    return view;
}

} // namespace lambent::test
