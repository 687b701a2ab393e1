#pragma once

#include <string_view>

namespace lambent::dsl {

/// Throws TraceError if this thread is tracing a kernel, where the host's `operation`, such as "to_vector()", cannot
/// run.
void require_host(std::string_view operation);

} // namespace lambent::dsl
