#pragma once

// Several allocations may stand for the same bytes: wrappers of the user's memory, and arrays whose memory the user was
// given. Those are listed here by where they lie, and work through one of them is claimed in all that it touches.
//
// The list's lock is taken after a queue's, and before an allocation's.

#include "runtime/src/memory/allocation.hpp"

namespace lambent::detail {

/// Adds an allocation to the list, unless it is there. The caller holds no queue's lock.
void list_alias(Allocation& allocation);

/// Takes a listed allocation off the list as it ends. A wrapper's `uses` go on ordering other wrappers until they are
/// done; those of Kind::owned are waited for here.
void unlist_alias(Allocation& allocation, Uses& uses) noexcept;

/// Allocation::claim for a listed allocation.
Point claim_with_aliases(Allocation& allocation, Point point, const Touch& touch, const Layout& elements);

} // namespace lambent::detail
