#pragma once

// The waits that the back end makes on its own account, so that the host does not get too far ahead of a queue.

#include "backends/src/opencl/driver/api.hpp"

#include <deque>

namespace lambent::backends::opencl {

/// Says that the user's own code can reach a queue. It may then hold work back with an event that it will complete only
/// after our call has returned, so from here on these waits give up on a command that stays behind others for a second.
void note_shared_queue();

/// Waits until PoCL has compiled a launch of a flushed queue.
void wait_until_compiled(cl_event launch);

/// An event that follows the commands so far, in a queue that is now flushed.
Owned<cl_event> enqueue_marker(cl_command_queue queue);

/// Bounds the commands that wait in one queue, for each of which the driver keeps memory.
class Backlog {
public:
    /// Counts one command, and may wait for one that is some thousands before it.
    void add(cl_command_queue queue);

private:
    int since_marker_ = 0;
    std::deque<Owned<cl_event>> markers_;
};

} // namespace lambent::backends::opencl
