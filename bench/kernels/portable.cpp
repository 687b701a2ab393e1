#include "bench/kernels/portable.hpp"

#include "bench/kernels/preludes/host.h"

#include <fmt/core.h>

#include <cstring>

namespace bench {
namespace {

/// The reference runs every item that is a multiple of this.
std::int64_t item_step = 1;

using Reference = std::function<void(void* output, const Problem&)>;

template <class T>
T argument(std::size_t place, void* output, const Problem& problem) {
    if constexpr (std::is_pointer_v<T>) {
        return static_cast<T>(place == 0 ? output : const_cast<std::byte*>(problem.inputs.at(place - 1).data()));
    } else {
        return std::get<T>(problem.numbers.at(place - 1 - problem.inputs.size()));
    }
}

template <class... A>
Reference reference_of(void (*kernel)(A...)) {
    return [kernel](void* output, const Problem& problem) {
        [&]<std::size_t... Place>(std::index_sequence<Place...>) {
            kernel(argument<A>(Place, output, problem)...);
        }(std::index_sequence_for<A...>());
    };
}

std::map<std::string, Reference>& references() {
    static std::map<std::string, Reference> all;
    return all;
}

#define FOR(i, n) for (int i = 0; i < (n); i += item_step)
#define FOR2(y, rows, x, columns)                                                                                      \
    for (int x = 0, y = 0; y < (rows); y += (x + item_step) / (columns), x = (x + item_step) % (columns))
#define LIST(name) const bool is_listed = references().emplace(name, reference_of(run)).second;
#include "portable_kernels.inc"

/// The elements that the reference wrote, by their places.
template <class T>
std::vector<std::pair<std::size_t, T>> run_reference(const Problem& problem, std::int64_t items, bool is_whole) {
    constexpr std::int64_t sample = 1000;
    std::vector<T> output(problem.output.size() / sizeof(T));
    std::memset(output.data(), problem.filler, output.size() * sizeof(T));
    const auto bits = [](T value) { return std::bit_cast<std::array<char, sizeof(T)>>(value); };
    const auto filler = bits(output.front());
    item_step = is_whole ? 1 : (items / sample) | 1;
    references().at(problem.source)(output.data(), problem);
    std::vector<std::pair<std::size_t, T>> written;
    for (std::size_t place = 0; place < output.size(); ++place) {
        if (is_whole || bits(output[place]) != filler) written.emplace_back(place, output[place]);
    }
    return written;
}

} // namespace

template <class T>
void make_portable(Problem& problem, const std::string& source, std::array<int, 2> rows_and_columns,
                   std::vector<Problem::Number> numbers, Agreement agreement) {
    const auto [rows, columns] = rows_and_columns;
    problem.source = source;
    problem.numbers = std::move(numbers);
    problem.shapes = shapes_over(columns, rows);
    if (agreement.accumulates) problem.filler = 0;
    const auto wanted = run_reference<T>(problem, std::int64_t{rows} * columns, agreement.accumulates);
    if (wanted.empty()) throw std::runtime_error("the reference wrote nothing");
    problem.check = [=](Problem::Bytes bytes) {
        const std::span<const T> got = elements_of<T>(bytes);
        if (const auto hole = std::ranges::find_if(got, [](T value) { return std::isnan(value); }); hole != got.end()) {
            throw std::runtime_error(fmt::format("element {} is not a number", hole - got.begin()));
        }
        double misses = 0;
        for (const auto& [place, right] : wanted) {
            const double exact = right;
            if (std::abs(got[place] - exact) <= agreement.tolerance * (1 + std::abs(exact))) continue;
            if (++misses > agreement.misses * static_cast<double>(wanted.size())) {
                throw std::runtime_error(fmt::format("element {} is {}, and should be {}", place, got[place], right));
            }
        }
    };
}

#define INSTANCE(T)                                                                                                    \
    template void make_portable<T>(Problem&, const std::string&, std::array<int, 2>, std::vector<Problem::Number>,     \
                                   Agreement);
INSTANCE(float) INSTANCE(double) INSTANCE(int) INSTANCE(std::uint8_t)

} // namespace bench
