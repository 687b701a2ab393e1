#pragma once

#include "runtime/src/launch/derivation.hpp"
#include "tests/gradient/support.hpp"

namespace lambent::test {

/// That of the one launch in `body`, by the `double`s of all that it does not write. It runs nothing.
std::shared_ptr<const detail::Derivation> derivation_of(const std::function<void()>& body);

} // namespace lambent::test
