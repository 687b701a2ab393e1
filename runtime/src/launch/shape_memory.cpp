#include "runtime/src/launch/shape_memory.hpp"

#include "runtime/src/launch/family.hpp"

#include <cstring>

namespace lambent::detail {
namespace {

constexpr std::size_t longest_kept = 1024; ///< In steps, which bounds a thread's memory.

/// Of vectors that are not both empty.
template <class T>
bool have_same_bytes(const std::vector<T>& a, const std::vector<T>& b) {
    static_assert(std::has_unique_object_representations_v<T>);
    return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

} // namespace

dsl::Hash ShapeMemory::recall(const dsl::Tape& tape, const LaunchOptions& options, const void* body) {
    if (tape.steps.size() > longest_kept) return shape_of(tape, options);
    Known& known = known_[(reinterpret_cast<std::uintptr_t>(body) * 0x9e3779b97f4a7c15 >> 32) % known_.size()];
    const std::tuple manner(tape.rank, tape.copies_bytes, options.math, options.bounds_check);
    if (have_same_bytes(known.steps, tape.steps) && have_same_bytes(known.sites, tape.sites) &&
        known.text == tape.text && known.name == options.name && known.manner == manner)
        return known.shape;

    known.steps.clear(); // It matches nothing until it is whole.
    known.sites = tape.sites;
    known.text = tape.text;
    known.name = options.name;
    known.manner = manner;
    known.shape = shape_of(tape, options);
    known.steps = tape.steps;
    return known.shape;
}

} // namespace lambent::detail
