#include <lambent/error.hpp>

namespace lambent {

Error::Error(const std::string& message) : std::runtime_error("lambent: " + message) {}

} // namespace lambent
