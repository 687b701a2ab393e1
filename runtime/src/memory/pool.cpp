#include "runtime/src/memory/pool.hpp"

#include "runtime/src/base/host_call.hpp"

#include <algorithm>
#include <bit>

namespace lambent::detail {
namespace {

constexpr std::int64_t mebibyte = std::int64_t{1} << 20;
/// More than any device has, and safe to round up.
constexpr std::int64_t impossible_bytes = std::int64_t{1} << 60;
/// This much may always lie idle.
constexpr std::int64_t small_bytes = 64 * mebibyte;
/// From this size on, a block also serves for down to half its bytes.
constexpr std::int64_t large_bytes = mebibyte;
/// With this many busy pinned blocks of one size, the host waits for the oldest instead of running further ahead.
constexpr std::size_t most_busy_blocks = 32;

/// Sizes are rounded up, by at most an eighth and at most 2 MiB, so that near sizes share blocks.
std::int64_t size_class(std::int64_t bytes) {
    const auto magnitude = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
    const std::int64_t step = std::clamp<std::int64_t>(magnitude / 8, 256, 2 * mebibyte);
    return std::max(step, (bytes + step - 1) / step * step);
}

} // namespace

Block Pool::take(std::int64_t bytes) {
    if (bytes > impossible_bytes) return {};
    const std::int64_t size = size_class(bytes);
    Block block = reuse(size);
    if (block.memory == nullptr) block = allocate(size);
    if (block.memory == nullptr) return {};
    block.wanted_bytes = size;
    const std::scoped_lock lock(mutex_);
    taken_bytes_ += block.bytes;
    wanted_bytes_ += size;
    peak_wanted_bytes_ = std::max(peak_wanted_bytes_, wanted_bytes_);
    return block;
}

void Pool::give_back(Block block) noexcept {
    const std::scoped_lock lock(mutex_);
    const std::int64_t bytes = block.bytes;
    taken_bytes_ -= bytes;
    wanted_bytes_ -= block.wanted_bytes;
    idle_bytes_ += bytes;
    idle_[bytes].push_back({std::move(block), next_age_++});
}

Block Pool::reuse(std::int64_t bytes) {
    std::unique_lock lock(mutex_);
    // No trim gets back what a larger block wastes, so all of that stays a small part of the device.
    const std::int64_t spare = (driver_->info().memory_bytes / 32) - (taken_bytes_ - wanted_bytes_);
    const std::int64_t largest = bytes + (bytes >= large_bytes ? std::clamp<std::int64_t>(spare, 0, bytes) : 0);
    auto found = idle_.lower_bound(bytes);
    while (found != idle_.end() && found->first <= largest && found->second.empty()) ++found;
    if (found == idle_.end() || found->first > largest) return {};
    const std::int64_t size = found->first;
    std::deque<Idle>& blocks = found->second;
    // The newest is the likeliest to be in a cache, and the oldest to be finished with.
    const auto chosen = kind_ == Kind::device ? blocks.end() - 1 : blocks.begin();
    const bool must_wait = blocks.size() >= most_busy_blocks || std::ssize(blocks) * size >= small_bytes;
    Idle idle = std::move(*chosen);
    blocks.erase(chosen);
    idle_bytes_ -= size;
    if (kind_ == Kind::device) return std::move(idle.block);

    // Asking a queue takes its lock, whose holder may be giving a block back.
    lock.unlock();
    if (must_wait || idle.block.uses.done()) {
        idle.block.uses.complete();
        return std::move(idle.block);
    }
    lock.lock();
    idle_bytes_ += size;
    idle_[size].push_front(std::move(idle));
    return {};
}

Block Pool::allocate(std::int64_t bytes) {
    const auto ask = [&] { return kind_ == Kind::device ? driver_->allocate(bytes) : driver_->allocate_pinned(bytes); };
    release_outgrown(bytes);
    shrink_to(idle_allowance(bytes));
    void* memory = ask();
    if (memory == nullptr) {
        trim();
        memory = ask();
    }
    if (memory == nullptr) return {};
    count(counters.allocations);
    return {memory, bytes};
}

std::int64_t Pool::idle_allowance(std::int64_t wanted_bytes) {
    // The host promises memory that it lacks, so it has to be asked beforehand.
    if (driver_->is_host_memory() && wanted_bytes >= small_bytes && wanted_bytes > driver_->free_bytes()) return 0;
    const std::int64_t most = driver_->info().memory_bytes / 2;
    const std::scoped_lock lock(mutex_);
    const std::int64_t peak = std::max(peak_wanted_bytes_, wanted_bytes_ + wanted_bytes);
    return std::max(small_bytes, std::min((2 * peak) - taken_bytes_ - wanted_bytes, most));
}

void Pool::shrink_to(std::int64_t idle_bytes) {
    std::unique_lock lock(mutex_);
    while (idle_bytes_ > idle_bytes) {
        std::erase_if(idle_, [](const auto& size) { return size.second.empty(); });
        const auto oldest =
            std::ranges::min_element(idle_, {}, [](const auto& size) { return size.second.front().age; });
        release_oldest(oldest->first, lock);
    }
}

// A new block serves for all that a slightly smaller one did, as when an array grows.
void Pool::release_outgrown(std::int64_t bytes) {
    if (bytes < small_bytes) return;
    std::unique_lock lock(mutex_);
    for (;;) {
        const auto larger = idle_.lower_bound(bytes);
        const auto found =
            std::find_if(idle_.lower_bound(bytes / 2), larger, [](const auto& size) { return !size.second.empty(); });
        if (found == larger) return;
        release_oldest(found->first, lock);
    }
}

void Pool::release_oldest(std::int64_t bytes, std::unique_lock<std::mutex>& lock) {
    std::deque<Idle>& blocks = idle_[bytes];
    Block block = std::move(blocks.front().block);
    blocks.pop_front();
    idle_bytes_ -= bytes;

    lock.unlock();
    block.uses.complete();
    if (kind_ == Kind::device) {
        driver_->release(block.memory, bytes);
    } else {
        driver_->release_pinned(block.memory, bytes);
    }
    lock.lock();
}

} // namespace lambent::detail
