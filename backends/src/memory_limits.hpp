#pragma once

#include <cstdint>
#include <string>

namespace lambent::backends {

/// Whether `bytes` may not fit in `room`, once the pool and the system have rounded them up.
bool may_exceed(std::int64_t bytes, std::int64_t room);

/// The limit of this process, such as `ulimit -v`, that leaves no room for this many more bytes, in words that follow
/// "but". Empty if there is none.
std::string process_limit_met(std::int64_t bytes);

} // namespace lambent::backends
