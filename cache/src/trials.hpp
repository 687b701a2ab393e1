#pragma once

// What tuning measured. An entry keeps it among its figures.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace lambent::cache {

/// The time of one schedule, for a launch of one size.
struct Trial {
    std::int64_t items = 0;
    std::string schedule;
    std::int64_t nanoseconds = 0;
    bool won = false;
};

void add_trials(std::map<std::string, std::int64_t>& figures, std::span<const Trial> trials);

/// Takes them out of the figures again, by size and then by time.
std::vector<Trial> take_trials(std::map<std::string, std::int64_t>& figures);

} // namespace lambent::cache
