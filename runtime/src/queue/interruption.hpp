#pragma once

namespace lambent::detail {

/// Called once `exit` has begun. Tells whether a signal handler called it, having stopped our own code or a thread
/// that may be a driver's. If it stopped a driver, whose own exit handler would wait for ever for the locks that this
/// thread holds, that handler is given a second or two, and then `exit` goes on with the rest.
bool survive_interruption();

} // namespace lambent::detail
