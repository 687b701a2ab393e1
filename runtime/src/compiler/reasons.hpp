#pragma once

// Why each kernel had to be compiled.

#include "cache/src/entry.hpp"
#include "runtime/src/base/log.hpp"
#include "runtime/src/launch/programs.hpp"

namespace lambent::detail {

/// Finds how a new entry, of which only the summary and the recipe count, differs from the nearest earlier one of the
/// same kernel. Logs that, warns of a kernel that keeps recompiling, and keeps the entry in mind for the next time.
/// `origin` stands for the body and the device. `trouble` is what was wrong with the stored entry of that key, if there
/// was one.
cache::Reason account_for_compile(const cache::Key& key, const cache::Entry& entry, const cache::Key& origin,
                                  const std::string& trouble, bool is_stored);

// Says in the user's terms what went into a kernel, for the cache's listings and its reasons.

cache::Recipe recipe_of(const Ingredients& ingredients);

/// The kind of launch, the arrays and the numbers that are parameters: "2-D (f32[:,:], const f32[:,:], f32)".
std::string signature_of(const Ingredients& ingredients);

} // namespace lambent::detail
