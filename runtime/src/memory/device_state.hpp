#pragma once

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/pool.hpp"

#include <lambent/device.hpp>

#include <string>
#include <string_view>

namespace lambent::detail {

class DeviceQueues;

/// What is behind a Device. It is never destroyed.
struct DeviceState {
    DeviceState(std::string device_name, std::unique_ptr<backends::Driver> device_driver)
        : name(std::move(device_name)), driver(std::move(device_driver)) {}

    const std::string name;
    const std::unique_ptr<backends::Driver> driver;
    Pool memory{*driver, Pool::Kind::device};
    Pool pinned{*driver, Pool::Kind::pinned};
    std::shared_ptr<DeviceQueues> queues; ///< Set before any other thread can see the device.
};

DeviceState& state_of(const Device& device);

inline const std::string& name_of(const DeviceState& device) { return device.name; }

/// Throws DeviceError in the child of a fork.
inline backends::Driver& driver_of(DeviceState& device) {
    require_own_process();
    return *device.driver;
}

/// The device that works in the user's own context, which is added to those of `backend` if it is new.
DeviceState& adopt_device(std::string_view backend, void* context, void* device);

/// Why a back end has no device here, and how to get one. Empty if it has any.
std::string absence_of(std::string_view backend);

} // namespace lambent::detail
