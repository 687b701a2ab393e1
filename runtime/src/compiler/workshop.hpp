#pragma once

#include "runtime/src/launch/programs.hpp"

namespace lambent::detail {

/// Whether a kernel's other schedules are to be tried. They must give the same bits, and compile apart from launches.
bool is_tuned(const Ingredients& ingredients);

/// Gives a kernel its Tuner. `ir` is what its compiler was given, and `key` names its entry in the disk cache.
void add_tuner(LoadedKernel& kernel, backends::Driver& driver, const cache::Key& key, std::string ir,
               std::chrono::microseconds cost);

} // namespace lambent::detail
