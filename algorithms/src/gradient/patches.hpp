#pragma once

// Which bytes of an allocation may hold reals that depend on a tape's inputs. It errs only towards yes.

#include "algorithms/src/host.hpp"
#include "jit/src/fields.hpp"
#include "runtime/src/memory/uses.hpp"

#include <map>

namespace lambent::algorithms::gradients {

class Patches {
public:
    bool empty() const { return ranges_.empty(); }

    /// Those that an array has. These and the next count from its first element.
    jit::Fields within(const Layout& layout) const;
    void add(const Layout& layout, const jit::Fields& fields);
    /// The array has been written whole, with constants.
    void remove(const Layout& layout);

private:
    /// By fields that count from the allocation's first byte: the ranges, from begin to end. None of them touch.
    std::map<jit::Field, std::map<int64_t, int64_t>> ranges_;
};

/// The `float`s and `double`s of an array.
jit::Fields reals_of(const Layout& layout, const ElementType& type);
/// The same type, with only those.
ElementType reals_of(ElementType type);

/// The type whose numbers are these fields, if each element holds them alike and whole.
std::optional<ElementType> type_with(const jit::Fields& fields, const Layout& layout);

} // namespace lambent::algorithms::gradients
