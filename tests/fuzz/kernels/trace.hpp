#pragma once

// The program as a user would write it: everything goes through the public language.

#include "program.hpp"
#include "traced.hpp"

#include <lambent/lambent.hpp>

#include <optional>

namespace fuzz {

LAMBENT_STRUCT(Part, tag, weight);
LAMBENT_STRUCT(Record, flag, level, counts, part, at);

/// For each storage that is global and used.
using Arrays = std::vector<std::optional<lambent::Array<std::uint8_t>>>;

inline Contents contents_of(const Arrays& arrays) {
    Contents contents;
    for (const auto& array : arrays) contents.push_back(array ? array->to_vector() : Bytes{});
    return contents;
}

/// A View of some type and rank.
using AnyView = std::shared_ptr<void>;

template <class T, int Rank>
AnyView erase(const lambent::View<T, Rank>& view) {
    const auto destroy = [](void* erased) { delete static_cast<lambent::View<T, Rank>*>(erased); };
    return {static_cast<void*>(new lambent::View<T, Rank>(view)), +destroy};
}

/// `line` is an Array or a View with one axis.
auto cut_line(const auto& line, const Cut& cut) {
    return cut.is_whole() ? line : line.slice({cut.first, cut.end(), cut.step});
}

auto cut_matrix(const auto& line, const Window& window) {
    const Cut& rows = window.cuts[0];
    const Cut& columns = window.cuts[1];
    const auto matrix = line.reshape(rows.length, columns.length);
    const auto part =
        rows.is_whole() && columns.is_whole()
            ? matrix
            : matrix.slice({rows.first, rows.end(), rows.step}, {columns.first, columns.end(), columns.step});
    return window.transposed ? part.transposed() : part;
}

/// What a kernel's lambda is called with.
struct Parameters {
    std::vector<Traced> items{};
    std::vector<Traced> numbers{}; ///< For each type.
    std::vector<AnyView> views{};  ///< For each window, or null.
    std::vector<AnyView> bytes{};  ///< For each storage, or null.
};

/// Records the program's body. It has no other effect, so it may be repeated.
void trace(const Program& program, const Arrays& arrays, Parameters parameters);

} // namespace fuzz
