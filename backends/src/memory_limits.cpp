
#include "backends/src/driver.hpp"
#include "support/src/settings.hpp"

#include <fmt/format.h>

#include <fstream>
#include <sys/resource.h>
#include <utility>

namespace lambent::backends {
namespace {

struct ProcessLimit {
    decltype(RLIMIT_AS) resource;
    std::string_view label; ///< Of what counts against it, in /proc/self/status.
    std::string_view subject;
    std::string_view command;
};

std::int64_t bytes_in_use(std::string_view label) {
    std::ifstream table("/proc/self/status");
    for (std::string word; table >> word;) {
        std::int64_t kibibytes = 0;
        if (word == label && table >> kibibytes) return kibibytes * 1024;
    }
    return 0;
}

} // namespace

bool may_exceed(std::int64_t bytes, std::int64_t room) {
    constexpr std::int64_t most_rounding = std::int64_t{8} << 20;
    return bytes > room - most_rounding;
}

std::string process_limit_met(std::int64_t bytes) {
    constexpr std::array<ProcessLimit, 2> limits{
        {{RLIMIT_AS, "VmSize:", "address space", "ulimit -v"}, {RLIMIT_DATA, "VmData:", "data", "ulimit -d"}}};
    for (const auto& [resource, label, subject, command] : limits) {
        rlimit limit{};
        if (getrlimit(resource, &limit) != 0 || !std::in_range<std::int64_t>(limit.rlim_cur)) continue;
        const auto allowed = static_cast<std::int64_t>(limit.rlim_cur);
        const std::int64_t used = bytes_in_use(label);
        if (!may_exceed(bytes, allowed - used)) continue;
        return fmt::format("the process's {} is limited to {}, of which {} are in use; raise that with `{}`", subject,
                           support::describe_size(allowed), support::describe_size(used), command);
    }
    return {};
}

std::string Driver::limit_met(std::int64_t bytes, bool is_pinned) {
    if (std::string limit = process_limit_met(bytes); !limit.empty()) return limit;
    if (is_pinned && !is_host_memory()) return "the host could not pin that much";
    const std::int64_t free = free_bytes();
    if (!may_exceed(bytes, free)) return "the system would not give that much in one piece";
    return fmt::format("{} of {} are free", support::describe_size(free), support::describe_size(info().memory_bytes));
}

} // namespace lambent::backends
