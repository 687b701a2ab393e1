#include "runtime/src/compiler/workshop.hpp"

#include "backends/src/compiler.hpp"
#include "cache/src/disk_cache.hpp"
#include "jit/src/text.hpp"
#include "runtime/src/base/background.hpp"
#include "runtime/src/base/host_call.hpp"
#include "runtime/src/compiler/reasons.hpp"
#include "support/src/settings.hpp"

#include <fmt/core.h>

#include <ranges>
#include <utility>

namespace lambent::detail {
namespace {

class CompilingWorkshop final : public Workshop {
public:
    CompilingWorkshop(backends::Driver& driver, const cache::Key& key, std::string ir)
        : driver_(driver), key_(key), ir_(std::move(ir)) {}

    std::vector<Contender> compile_others() override {
        const backends::Compiler& compiler = backends::compiler_of(driver_);
        const jit::Kernel kernel = jit::parse(std::exchange(ir_, {}));
        const std::vector<jit::Schedule> schedules = compiler.schedules(kernel);
        std::vector<Contender> others;
        for (const jit::Schedule& schedule : schedules | std::views::drop(1)) {
            if (process_is_exiting) break;
            try {
                jit::Executable executable = compiler.compile(kernel, schedule);
                unless_exiting([&] {
                    executable = driver_.assemble(std::move(executable));
                    auto program = driver_.load(executable);
                    others.push_back({std::move(program), std::move(executable)});
                });
                count(counters.tuning_compiles);
            } catch (const Error&) {
                continue; // A schedule that the device refuses does not compete.
            }
        }
        // Unloading them would call the driver.
        if (process_is_exiting) [[maybe_unused]]
            static const auto* const abandoned = new auto(std::exchange(others, {}));
        return others;
    }

    void keep(int size_class, const jit::Executable* winner, std::span<const cache::Trial> trials) override {
        if (log_setting() == Log::compiles) {
            std::string lines;
            for (const cache::Trial& trial : trials) {
                lines += fmt::format("\n  {:10.1f} us  {}{}", 1e-3 * static_cast<double>(trial.nanoseconds),
                                     trial.schedule, trial.won ? "  kept" : "");
            }
            support::tell(fmt::format("tuned {} for {} items{}", key_.brief(), trials.front().items, lines));
        }
        cache::DiskCache& disk = cache::DiskCache::of_process();
        std::optional<cache::Entry> entry = disk.stores() ? disk.peek<cache::Entry>(key_) : std::nullopt;
        if (!entry) return;
        jit::Tuned tuned = jit::decode(entry->code);
        if (!tuned.winners.emplace(size_class, winner != nullptr ? *winner : jit::Executable{}).second) return;
        entry->code = jit::encode(tuned);
        cache::add_trials(entry->figures, trials);
        unless_exiting([&] { disk.store(key_, *entry); });
    }

private:
    backends::Driver& driver_;
    cache::Key key_;
    std::string ir_;
};

} // namespace

bool is_tuned(const Ingredients& ingredients) {
    return tuning() != Tuning::off && ingredients.schedule == 0 && ingredients.options.math != Math::fast &&
           driver_of(ingredients.device).can_tune();
}

void add_tuner(LoadedKernel& kernel, backends::Driver& driver, const cache::Key& key, std::string ir,
               std::chrono::microseconds cost) {
    kernel.tuner = std::make_shared<Tuner>(*kernel.program, print(jit::schedule_in(kernel.executable.figures)), cost,
                                           std::make_unique<CompilingWorkshop>(driver, key, std::move(ir)));
}

} // namespace lambent::detail
