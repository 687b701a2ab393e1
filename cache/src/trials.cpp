#include "cache/src/trials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace lambent::cache {

void add_trials(std::map<std::string, std::int64_t>& figures, std::span<const Trial> trials) {
    for (const Trial& trial : trials) {
        figures[fmt::format("trial {} {:d} {}", trial.items, trial.won, trial.schedule)] = trial.nanoseconds;
    }
}

std::vector<Trial> take_trials(std::map<std::string, std::int64_t>& figures) {
    std::vector<Trial> trials;
    std::erase_if(figures, [&](const auto& figure) {
        if (!figure.first.starts_with("trial ")) return false;
        Trial& trial = trials.emplace_back(Trial{.schedule = {}, .nanoseconds = figure.second});
        std::istringstream words(figure.first);
        std::getline(words >> trial.schedule >> trial.items >> trial.won >> std::ws, trial.schedule);
        return true;
    });
    std::ranges::sort(trials, {}, [](const Trial& trial) { return std::pair(trial.items, trial.nanoseconds); });
    return trials;
}

} // namespace lambent::cache
