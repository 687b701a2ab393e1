#pragma once

#include <string>
#include <string_view>

namespace lambent::detail {

struct DeviceState;

/// The device that works in the user's own context, which is added to those of `backend` if it is new.
DeviceState& adopt_device(std::string_view backend, void* context, void* device);

/// Why a back end has no device here, and how to get one. Empty if it has any.
std::string absence_of(std::string_view backend);

} // namespace lambent::detail
