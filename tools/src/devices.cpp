#include "backends/src/backend.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "support/src/settings.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/json.hpp"
#include "tools/src/output.hpp"

#include <lambent/device.hpp>

#include <fmt/format.h>

namespace lambent::tools {
namespace {

json::Value to_json(const Device& device, bool is_preferred) {
    const DeviceInfo& info = device.info();
    return json::Object{{"name", device.name()},
                        {"preferred", is_preferred},
                        {"model", text(info.model)},
                        {"driver", text(info.driver)},
                        {"is_gpu", info.is_gpu},
                        {"memory_bytes", info.memory_bytes},
                        {"compute_units", info.compute_units},
                        {"max_block_threads", info.max_block_threads},
                        {"max_block", json::Array(info.max_block)},
                        {"max_blocks", json::Array(info.max_blocks)},
                        {"max_shared_bytes", info.max_shared_bytes},
                        {"max_local_bytes", info.max_local_bytes},
                        {"has_double", info.has_double},
                        {"has_64_bit_atomics", info.has_64_bit_atomics},
                        {"has_forward_progress", info.has_forward_progress},
                        {"deviations", texts(info.deviations)}};
}

void print(const Device& device, bool is_preferred) {
    const DeviceInfo& info = device.info();
    const auto answer = [](bool has) { return has ? "yes" : "no"; };
    fmt::print("{}  {}{}\n", paint(Colour::bold, device.name()), safe(info.model),
               is_preferred ? paint(Colour::green, "  (preferred)") : "");
    std::vector<Row> rows{
        {},
        {"driver", info.driver},
        {"memory", support::describe_size(info.memory_bytes)},
        {"compute units", std::to_string(info.compute_units)},
        {"threads in a block", fmt::format("{} ({})", info.max_block_threads, fmt::join(info.max_block, " x "))},
        {"blocks in a Grid", fmt::format("{}", fmt::join(info.max_blocks, " x "))},
        {"shared memory", support::describe_size(info.max_shared_bytes) + " for each block"},
        {"local memory", support::describe_size(info.max_local_bytes) + " for each thread"},
        {"double", answer(info.has_double)},
        {"64-bit atomics", answer(info.has_64_bit_atomics)},
        {"blocks may wait", answer(info.has_forward_progress)}};
    for (const std::string& deviation : info.deviations) rows.push_back({"deviation", deviation});
    print_table(rows, "  ");
    fmt::print("\n");
}

/// The list of devices is wanted most when LAMBENT_DEVICE is wrong, so that does not stop it.
std::optional<Device> preferred_if_any() {
    try {
        return Device::preferred();
    } catch (const DeviceError& error) {
        fmt::print(stderr, "{}\n", error.what());
        return std::nullopt;
    }
}

} // namespace

int list_devices(Style style) {
    const std::vector<Device> devices = Device::all();
    const std::optional<Device> preferred = preferred_if_any();
    json::Array present;
    for (const Device& device : devices) {
        if (style == Style::json)
            present.push_back(to_json(device, device == preferred));
        else
            print(device, device == preferred);
    }
    json::Array missing;
    for (const backends::Backend& backend : backends::all_backends()) {
        const std::string reason = detail::absence_of(backend.name);
        if (reason.empty()) continue;
        missing.push_back(json::Object{{"backend", std::string(backend.name)}, {"reason", text(reason)}});
        if (style == Style::text) {
            fmt::print("{}  no device\n  {}\n", paint(Colour::faint, backend.name), safe_lines(reason));
        }
    }
    if (style == Style::json)
        print_json(json::Object{{"devices", std::move(present)}, {"missing", std::move(missing)}});
    return preferred ? success : trouble;
}

} // namespace lambent::tools
