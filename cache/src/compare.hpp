#pragma once

#include "cache/src/entry.hpp"

namespace lambent::cache {

/// What changed from one recipe to another, in sentences that are safe to show. A long list is cut short.
std::vector<std::string> differences(const Recipe& before, const Recipe& after);

/// How far apart two recipes are. Any two with one shape of trace are nearer than two without.
std::size_t distance(const Recipe& before, const Recipe& after);

/// `kernel "blur" at blur.cpp:28`, or `the kernel launched at blur.cpp:28`.
std::string describe(const Summary& summary);

/// What the entries of "the same kernel" share: its name, or else its launch site. It is the key of their History.
Key identity_of(const Summary& summary);

} // namespace lambent::cache
