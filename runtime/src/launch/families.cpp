#include "runtime/src/launch/family.hpp"

#include "runtime/src/queue/process_exit.hpp"
#include "runtime/src/queue/queue_state.hpp"

#include <algorithm>
#include <shared_mutex>
#include <unordered_map>

namespace lambent::detail {
namespace {

struct FirstWord {
    std::size_t operator()(const dsl::Hash& hash) const noexcept { return hash[0]; }
};

using Families = std::vector<std::shared_ptr<Family>>;

/// Families that no launch can find any more, but that queued work may still run.
struct Retired {
    Families families;
    std::vector<Point> work;
};

struct Table {
    std::shared_mutex mutex;
    std::unordered_map<dsl::Hash, std::shared_ptr<Family>, FirstWord> families;

    std::mutex unloading; ///< For what follows. It is taken before any other lock.
    std::size_t loaded = 0;
    std::vector<Retired> retired;
};

Table& table() {
    static Table all;
    return all;
}

constinit std::atomic<std::uint64_t> loads = 0;

std::shared_ptr<Family> find_or_make(const dsl::Hash& shape, const dsl::Tape& tape, const LaunchOptions& options,
                                     const void* body) {
    auto& families = table().families;
    {
        const std::shared_lock lock(table().mutex);
        if (const auto found = families.find(shape); found != families.end()) return found->second;
    }
    auto made = std::make_shared<Family>(tape, options, body);
    const std::scoped_lock lock(table().mutex);
    return families.try_emplace(shape, std::move(made)).first->second;
}

/// Takes an eighth of the limit out of the table, so that the search is rare. What a thread or a Graph holds stays.
Families take_least_used(Table& all) {
    const std::scoped_lock lock(all.mutex);
    std::vector<decltype(all.families)::iterator> idle;
    for (auto entry = all.families.begin(); entry != all.families.end(); ++entry) {
        if (entry->second.use_count() == 1) idle.push_back(entry);
    }
    std::ranges::sort(idle, {}, [](const auto& entry) { return entry->second->last_used.load(); });
    Families taken;
    for (const auto& entry : idle) {
        if (all.loaded <= most_loaded_kernels - (most_loaded_kernels / 8)) break;
        all.loaded -= std::min(all.loaded, entry->second->variant_count());
        taken.push_back(std::move(entry->second));
        all.families.erase(entry);
    }
    return taken;
}

} // namespace

dsl::Hash shape_of(const dsl::Tape& tape, const LaunchOptions& options) {
    return dsl::shape_of(tape, options.name,
                         (static_cast<std::uint64_t>(options.math) * 2) + (options.bounds_check ? 1 : 0));
}

Family& FamilyFinder::find(const dsl::Hash& shape, const dsl::Tape& tape, const LaunchOptions& options,
                           const void* body) {
    Found& found = recent_[shape[1] % recent_.size()];
    if (!found.family || found.shape[0] != shape[0] || found.shape[1] != shape[1])
        found = {shape, find_or_make(shape, tape, options, body)};
    // Not written unless it changes, so that threads which launch one kernel share its cache line.
    const std::uint64_t now = loads.load(std::memory_order_relaxed);
    std::atomic<std::uint64_t>& last_used = found.family->last_used;
    if (last_used.load(std::memory_order_relaxed) != now) last_used.store(now, std::memory_order_relaxed);
    return *found.family;
}

void make_room_for_kernel() {
    loads.fetch_add(1, std::memory_order_relaxed);
    Table& all = table();
    const std::scoped_lock lock(all.unloading);
    if (++all.loaded > most_loaded_kernels) {
        if (Families taken = take_least_used(all); !taken.empty())
            all.retired.push_back({std::move(taken), unsettled_work()});
    }
    std::erase_if(all.retired, [](const Retired& retired) {
        return std::ranges::all_of(retired.work, [](Point point) { return point.queue->is_done(point.ticket); });
    });
}

} // namespace lambent::detail
