// Finding devices by name, and the Device handle.

#include "backends/src/backend.hpp"
#include "runtime/src/base/host_call.hpp"
#include "runtime/src/device/choice.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/queue/queue_state.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>
#include <lambent/queue.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <optional>

namespace lambent {
namespace detail {
namespace {

/// The devices of one back end, which are looked for when they are first wanted.
class BackendDevices {
public:
    explicit BackendDevices(const backends::Backend& backend) : backend_(&backend) {}

    std::string_view name() const { return backend_->name; }
    /// Valid after `devices`.
    const std::string& absence() const { return absence_; }

    std::vector<DeviceState*> devices() {
        const std::unique_lock lock = discover();
        return devices_;
    }

    DeviceState* adopt(void* context, void* device) {
        const std::unique_lock lock = discover();
        if (backend_->adopt == nullptr) return nullptr;
        for (DeviceState* known : devices_) {
            if (known->driver->native_device() == device && known->driver->native_context() == context) return known;
        }
        return add(backend_->adopt(context, device));
    }

private:
    std::unique_lock<std::mutex> discover() {
        watch_for_forks();
        require_own_process();
        std::unique_lock lock(mutex_);
        if (!discovered_) {
            backends::Discovery found = backend_->discover();
            for (auto& driver : found.drivers) add(std::move(driver));
            absence_ = std::move(found.absence);
            discovered_ = true;
        }
        return lock;
    }

    DeviceState* add(std::unique_ptr<backends::Driver> driver) {
        std::string full_name = devices_.empty() ? std::string(name()) : fmt::format("{}:{}", name(), devices_.size());
        devices_.push_back(new DeviceState(std::move(full_name), std::move(driver)));
        devices_.back()->queues = std::make_shared<DeviceQueues>(*devices_.back());
        return devices_.back();
    }

    const backends::Backend* backend_;
    std::mutex mutex_;
    bool discovered_ = false;
    std::vector<DeviceState*> devices_;
    std::string absence_;
};

std::deque<BackendDevices>& backends_in_use() {
    static std::deque<BackendDevices> all(backends::all_backends().begin(), backends::all_backends().end());
    return all;
}

BackendDevices* find_backend(std::string_view name) {
    const auto found = std::ranges::find(backends_in_use(), name, &BackendDevices::name);
    return found == backends_in_use().end() ? nullptr : &*found;
}

std::string without_case_or_spaces(std::string_view text) {
    std::string plain;
    for (const char letter : text) {
        if (std::string_view(" \t\r\n").find(letter) != std::string_view::npos) continue;
        plain += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return plain;
}

std::optional<std::size_t> parse_index(std::string_view digits) {
    std::size_t index = 0;
    const char* last = std::to_address(digits.end());
    const auto [end, error] = std::from_chars(std::to_address(digits.begin()), last, index);
    return error == std::errc() && end == last ? std::optional(index) : std::nullopt;
}

/// `origin` says where the name came from, if not from the caller.
DeviceState& find_device(std::string_view given, std::string_view origin) {
    const std::string name = without_case_or_spaces(given);
    const std::size_t colon = name.find(':');
    const auto index = colon == std::string::npos ? std::optional<std::size_t>(0) : parse_index(name.substr(colon + 1));

    std::string reason = R"(a name is a kind of device and perhaps a number, as in "cpu" or "cuda:1")";
    if (BackendDevices* kind = find_backend(name.substr(0, colon)); kind != nullptr && index) {
        const std::vector<DeviceState*> devices = kind->devices();
        if (*index < devices.size()) return *devices[*index];
        reason = devices.empty() ? kind->absence() : "the numbers start at 0";
    }
    std::vector<std::string> names;
    for (const Device& device : Device::all()) names.push_back(device.name());
    throw DeviceError(fmt::format("there is no device \"{}\"{}: {}\n  the devices here are: {}",
                                  support::printable(given), origin, reason, fmt::join(names, ", ")));
}

DeviceState& choose_device() {
    if (const std::string setting = support::setting("LAMBENT_DEVICE"); !setting.empty()) {
        return find_device(setting, ", which LAMBENT_DEVICE names");
    }
    for (const std::string_view name : {"cuda", "opencl"}) {
        BackendDevices* kind = find_backend(name);
        if (kind == nullptr) continue;
        for (DeviceState* device : kind->devices()) {
            const backends::Driver& driver = *device->driver;
            if (driver.info().is_gpu && driver.runs_kernels() && may_have_kernels(driver)) return *device;
        }
    }
    return find_device("cpu", "");
}

} // namespace

DeviceState& preferred_device() {
    // Not a guarded static, which a fork could leave locked.
    static constinit std::atomic<DeviceState*> preferred = nullptr;
    if (preferred.load(std::memory_order_acquire) == nullptr) preferred = &choose_device();
    return *preferred.load(std::memory_order_acquire);
}

DeviceState& adopt_device(std::string_view backend, void* context, void* device) {
    BackendDevices* kind = find_backend(backend);
    DeviceState* adopted = kind == nullptr ? nullptr : kind->adopt(context, device);
    if (adopted == nullptr) throw DeviceError(fmt::format("this build of Lambent has no {} back end", backend));
    return *adopted;
}

std::string absence_of(std::string_view backend) {
    BackendDevices* kind = find_backend(backend);
    return kind->devices().empty() ? kind->absence() : "";
}

DeviceState& state_of(const Device& device) { return *Inside::of(device); }

} // namespace detail

Device::Device(std::string_view name) : inside_(&detail::find_device(name, "")) {}

std::vector<Device> Device::all() {
    std::vector<Device> devices;
    for (detail::BackendDevices& kind : detail::backends_in_use()) {
        for (detail::DeviceState* device : kind.devices()) devices.emplace_back(*device);
    }
    return devices;
}

Device Device::preferred() { return Device(detail::preferred_device()); }

const std::string& Device::name() const { return inside_->name; }

const DeviceInfo& Device::info() const { return detail::driver_of(*inside_).info(); }

Queue Device::queue() const {
    // The device owns its default queue for good, so this pointer owns nothing.
    return Queue(std::shared_ptr<detail::QueueState>(std::shared_ptr<void>(), &detail::default_queue(*inside_)));
}

void Device::wait() const {
    detail::require_can_wait({"Device::wait()", detail::nowhere()});
    std::exception_ptr first;
    for (detail::QueueState* queue : inside_->queues->all()) first = queue->settle(detail::latest_ticket, first);
    if (first) std::rethrow_exception(first);
}

void Device::trim() const {
    detail::require_host({"Device::trim()", detail::nowhere()});
    inside_->memory.trim();
    inside_->pinned.trim();
}

} // namespace lambent
