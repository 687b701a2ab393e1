#pragma once

// One thread for work that nothing waits for. An exit leaves that work behind, and the child of a fork never has it.

#include <functional>

namespace lambent::detail {

/// Jobs run in order. What one throws is dropped.
void run_in_background(std::function<void()> job);

/// Runs a step that an exit must not cut through, such as a call of a driver, unless the exit has begun.
void unless_exiting(const std::function<void()>& step);

/// Waits for such a step, once `process_is_exiting` is set.
void pause_background();

} // namespace lambent::detail
