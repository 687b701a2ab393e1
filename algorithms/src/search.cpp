#include "algorithms/src/value.hpp"

#include <lambent/search.hpp>

namespace lambent::detail {

using namespace algorithms;

Index search(const ViewData& sorted, Scalar element, Operand value, Scalar common, bool is_upper, Location location) {
    const Operand wanted = held(declare(common, value), common);
    const LibraryScope library(location);
    Index low, high(view_shape(sorted, 0));
    LAMBENT_WHILE (low < high) {
        const Index middle = low + ((high - low) >> 1);
        const Operand index = operand(middle);
        const Place place = address(index_view(sorted, &index, 1, location), element, 0, bytes_of(element));
        const Operand found = held(declare(common, held(place, element)), common);
        const Var<bool> is_later = is_upper ? !comes_before(wanted, found) : comes_before(found, wanted);
        low = select(is_later, middle + 1, low);
        high = select(is_later, high, middle);
    }
    return low;
}

} // namespace lambent::detail
