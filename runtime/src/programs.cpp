#include "runtime/src/programs.hpp"

#include "jit/src/text.hpp"
#include "runtime/src/counters.hpp"

#include <mutex>

namespace lambent::detail {
namespace {

struct Slot {
    std::mutex mutex;
    std::unique_ptr<backends::Program> program;
};

Slot& slot_for(DeviceState& device, std::string text) {
    static std::mutex mutex;
    static auto& slots = *new std::map<std::pair<DeviceState*, std::string>, Slot>;
    const std::scoped_lock lock(mutex);
    return slots[{&device, std::move(text)}];
}

} // namespace

const backends::Program& program_for(DeviceState& device, const jit::Kernel& kernel, const jit::Source& /*source*/) {
    backends::Driver& driver = driver_of(device);
    // The referee's findings name sites, so its programs depend on them.
    const auto sites = driver.compiler().wants_optimized() ? jit::Sites::hidden : jit::Sites::shown;
    Slot& slot = slot_for(device, jit::print(kernel, sites));
    const std::scoped_lock lock(slot.mutex);
    if (slot.program) {
        count(counters.memory_hits);
    } else {
        slot.program = driver.load(driver.compiler().compile(kernel), kernel);
        count(counters.compiles);
    }
    return *slot.program;
}

} // namespace lambent::detail
