#include "backends/src/check/driver/allocations.hpp"

namespace lambent::backends::check {

void Allocations::add(void* memory, std::int64_t bytes) {
    Allocation allocation{static_cast<std::byte*>(memory), bytes, WrittenBytes(bytes, true)};
    const std::scoped_lock lock(mutex_);
    allocations_.emplace(memory, std::move(allocation));
}

void Allocations::remove(void* memory) {
    const std::scoped_lock lock(mutex_);
    allocations_.erase(memory);
}

Allocation* Allocations::find(const void* address) {
    const std::scoped_lock lock(mutex_);
    const auto after = allocations_.upper_bound(address);
    if (after == allocations_.begin()) return nullptr;
    Allocation& allocation = std::prev(after)->second;
    return std::less<const void*>()(address, allocation.first + allocation.bytes) ? &allocation : nullptr;
}

void Allocations::mark(const std::byte* at, std::int64_t bytes, bool written) {
    const auto turn = take_turn();
    if (Allocation* allocation = find(at)) allocation->written.set(at - allocation->first, bytes, written);
}

void Allocations::copy_marks(const std::byte* to, const std::byte* from, std::int64_t bytes) {
    const Allocation* source = find(from);
    if (source == nullptr) return mark(to, bytes, true);
    const auto turn = take_turn();
    if (Allocation* target = find(to)) {
        target->written.copy(to - target->first, source->written, from - source->first, bytes);
    }
}

} // namespace lambent::backends::check
