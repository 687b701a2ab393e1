#include "runtime/src/compiler/reasons.hpp"

#include "cache/src/disk_cache.hpp"
#include "cache/src/entry.hpp"
#include "support/src/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <mutex>

namespace lambent::detail {
namespace {

/// How many earlier entries of a kernel a new one is compared with.
constexpr std::size_t history_length = 8;

/// A body that is launched with every kind of array and number stays under this many compiles.
constexpr int too_many_compiles = 24;

struct Earlier {
    cache::Key key;
    cache::Recipe recipe;
};

/// Oldest first.
using Lineage = std::vector<std::shared_ptr<const Earlier>>;

/// What this process has compiled lately, which gives reasons when the disk cache is off.
class Memory {
public:
    struct Recalled {
        Lineage lineage;
        int count = 0;                           ///< Compiles of that body for that device, with this one.
        std::shared_ptr<const Earlier> previous; ///< The last of them before this one, if it was lately.
    };

    Recalled add(const cache::Key& key, const cache::Entry& entry, const cache::Key& origin) {
        constexpr std::size_t most_kept = 64;
        const Compile added{cache::identity_of(entry.summary), origin,
                            std::make_shared<const Earlier>(Earlier{key, entry.recipe})};
        const std::scoped_lock lock(mutex_);
        Recalled recalled;
        recalled.count = ++counts_[added.origin];
        for (const Compile& compile : latest_) {
            if (compile.identity == added.identity) recalled.lineage.push_back(compile.what);
            if (compile.origin == added.origin) recalled.previous = compile.what;
        }
        latest_.push_back(added);
        if (latest_.size() > most_kept) latest_.pop_front();
        return recalled;
    }

private:
    struct Compile {
        cache::Key identity, origin;
        std::shared_ptr<const Earlier> what;
    };

    std::mutex mutex_;
    std::deque<Compile> latest_;
    std::map<cache::Key, int> counts_;
};

Lineage read_lineage(const cache::History& history) {
    Lineage lineage;
    for (const cache::Key& key : history.keys) {
        if (auto entry = cache::DiskCache::of_process().peek<cache::Entry>(key)) {
            lineage.push_back(std::make_shared<const Earlier>(Earlier{key, std::move(entry->recipe)}));
        }
    }
    return lineage;
}

/// Of several that are as near, the latest counts.
cache::Reason compare_with_nearest(const Lineage& lineage, const cache::Recipe& recipe) {
    const Earlier* nearest = nullptr;
    std::size_t least = std::numeric_limits<std::size_t>::max();
    for (const auto& earlier : lineage) {
        const std::size_t distance = cache::distance(earlier->recipe, recipe);
        if (distance > least) continue;
        least = distance;
        nearest = earlier.get();
    }
    if (nearest == nullptr) return {{}, {"no earlier compile of this kernel is known"}};
    cache::Reason reason{nearest->key.hex(), cache::differences(nearest->recipe, recipe)};
    if (reason.differences.empty())
        reason.differences.emplace_back("something past the start of its long trace changed");
    return reason;
}

cache::Reason find_reason(const cache::Key& key, const cache::Recipe& recipe, const std::string& trouble,
                          const cache::History& history, const Lineage& remembered) {
    if (!trouble.empty()) return {{}, {"its entry in the cache could not be used: " + trouble}};
    if (std::ranges::find(history.keys, key) != history.keys.end()) {
        return {{}, {"its entry had been evicted or removed from the cache"}};
    }
    Lineage lineage = read_lineage(history);
    lineage.insert(lineage.end(), remembered.begin(), remembered.end());
    const auto is_twin = [&](const auto& earlier) { return earlier->key == key; };
    if (std::ranges::any_of(lineage, is_twin))
        return {{}, {"it had been compiled only for another device of this kind"}};
    return compare_with_nearest(lineage, recipe);
}

void add_to_history(const cache::Key& identity, cache::History history, const cache::Key& key) {
    std::erase(history.keys, key);
    history.keys.push_back(key);
    if (history.keys.size() > history_length) history.keys.erase(history.keys.begin());
    cache::DiskCache::of_process().store(identity, history);
}

void warn_of_recompiles(const cache::Entry& entry, const std::vector<std::string>& differences) {
    support::tell(fmt::format(
        "warning: {} has been compiled {} times for {}. The last time:\n  {}\n"
        "  LAMBENT_LOG=compile gives the reason for each compile, and LAMBENT_LOG=off hides this.",
        cache::describe(entry.summary), too_many_compiles, entry.summary.device, fmt::join(differences, "\n  ")));
}

} // namespace

cache::Reason account_for_compile(const cache::Key& key, const cache::Entry& entry, const cache::Key& origin,
                                  const std::string& trouble, bool is_stored) {
    static Memory memory;
    const Memory::Recalled recalled = memory.add(key, entry, origin);
    const Log log = log_setting();
    // Line 0 stands for every operator on arrays, since an operator cannot know its caller's line.
    if (log != Log::off && recalled.count == too_many_compiles && recalled.previous && entry.summary.site.line != 0) {
        warn_of_recompiles(entry, compare_with_nearest({recalled.previous}, entry.recipe).differences);
    }
    const bool logs = log == Log::compiles;
    if (!logs && !is_stored) return {};

    const cache::Key identity = cache::identity_of(entry.summary);
    cache::History history = cache::DiskCache::of_process().peek<cache::History>(identity).value_or(cache::History{});
    const cache::Reason reason = find_reason(key, entry.recipe, trouble, history, recalled.lineage);
    if (is_stored) add_to_history(identity, std::move(history), key);
    if (logs) {
        support::tell(fmt::format("compiled {} for {} in {:.1f} ms, as {}\n  {}", cache::describe(entry.summary),
                                  entry.summary.device, static_cast<double>(entry.summary.compile_microseconds) / 1e3,
                                  key.brief(), fmt::join(reason.differences, "\n  ")));
    }
    return reason;
}

} // namespace lambent::detail
