#pragma once

// Why each kernel had to be compiled.

#include "jit/src/cache/entry.hpp"

namespace lambent::detail {

/// Whether LAMBENT_LOG asks for compiles. Throws Error if it cannot be understood.
bool logs_compiles();

/// Finds how a new entry, of which only the summary and the recipe count, differs from the nearest earlier one of the
/// same kernel. Logs that, warns of a kernel that keeps recompiling, and keeps the entry in mind for the next time.
/// `trouble` is what was wrong with the stored entry of that key, if there was one.
cache::Reason account_for_compile(const cache::Key& key, const cache::Entry& entry, const std::string& trouble,
                                  bool is_stored);

} // namespace lambent::detail
