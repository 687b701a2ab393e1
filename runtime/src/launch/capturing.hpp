#pragma once

// LAMBENT_CAPTURE=NAME:N writes one launch to a file. The folder `capture` defines what is declared here.

#include "dsl/src/build.hpp"
#include "runtime/src/launch/guard.hpp"
#include "runtime/src/queue/submit.hpp"

namespace lambent::detail {

/// Which launch of a kernel the setting asks for, counted from 1; or 0 for none. Throws Error if the setting cannot be
/// understood.
std::int64_t launch_to_capture(std::string_view name, Location site);

/// A launch that is about to be compiled and enqueued.
struct Imminent {
    QueueState& queue;
    const dsl::Tape& tape;
    const std::vector<bool>& is_parameter;
    const dsl::LaunchFacts& facts;
    const dsl::BuildOptions& options;
    const Arguments& arguments;
};

/// Counts a launch of the kernel that the setting names. If it is the one that is `wanted`, this waits for its arrays
/// and writes the file. Trouble with that is told, and the program goes on.
void capture_if_due(std::int64_t wanted, const Imminent& launch);

} // namespace lambent::detail
