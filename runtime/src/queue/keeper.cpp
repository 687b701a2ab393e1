#include "runtime/src/queue/keeper.hpp"

#include "dsl/src/tape.hpp"
#include "runtime/src/memory/layout.hpp"
#include "runtime/src/queue/journal.hpp"
#include "runtime/src/queue/recording.hpp"
#include "runtime/src/queue/witness.hpp"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

namespace lambent::detail {
namespace {

/// For all keepers and their pieces. It is taken before any queue's lock.
std::recursive_mutex keepers_mutex;
std::set<Keeper*> keepers;

constinit thread_local bool is_copying = false;

} // namespace

int skew_of(const Allocation& allocation) { return static_cast<int>(allocation.address % dsl::full_alignment); }

StandIn StandIn::allocate(DeviceState& device, ByteRange range, int skew, HostCall call) {
    const std::int64_t lead = (range.begin + skew) % dsl::full_alignment;
    return {allocate_bytes(device, Allocation::Kind::array, lead + range.end - range.begin, call).allocation,
            lead - range.begin};
}

StandIn StandIn::clone(ByteRange range, HostCall call) const {
    StandIn copy = allocate(allocation->device, {range.begin + shift, range.end + shift}, skew_of(*allocation), call);
    copy.shift += shift;
    move_bytes(default_queue(allocation->device), copy.bytes(range), bytes(range));
    return copy;
}

Strided StandIn::view(Layout layout) const {
    layout.offset += shift;
    return {allocation, layout};
}

Strided StandIn::bytes(ByteRange range) const { return view(byte_layout(range.begin, range.end - range.begin)); }

Keeper::Piece::Piece(Keeper& keeper, std::shared_ptr<Allocation> allocation, ByteRange range)
    : keeper_(keeper), place_{std::move(allocation)}, range_(range) {}

Keeper::Piece::~Piece() {
    if (devices_are_abandoned()) return;
    const std::scoped_lock lock(keepers_mutex);
    if (is_copy_)
        keeper_.copied_bytes_ -= range_.end - range_.begin;
    else
        keeper_.unlist(*this);
}

StandIn Keeper::Piece::place() const {
    const std::scoped_lock lock(keepers_mutex);
    return place_;
}

Keeper::Keeper(HostCall call) : call_(call) {
    const std::scoped_lock lock(keepers_mutex);
    keepers.insert(this);
    ++count;
}

Keeper::~Keeper() {
    if (devices_are_abandoned()) return;
    const std::scoped_lock lock(keepers_mutex);
    keepers.erase(this);
    --count;
}

std::shared_ptr<const Keeper::Piece> Keeper::keep(const std::shared_ptr<Allocation>& allocation, ByteRange range) {
    const std::scoped_lock lock(keepers_mutex);
    const auto [entry, is_new] = uncopied_.try_emplace(allocation.get());
    if (is_new) uncounted_bytes_ += allocation->bytes;
    Uncopied& uncopied = entry->second;
    for (auto [same, end] = uncopied.pieces.equal_range(range.begin); same != end; ++same) {
        if (same->second->range_.end == range.end) return same->second->shared_from_this();
    }
    auto piece = std::make_shared<Piece>(*this, allocation, range);
    uncopied.pieces.emplace(range.begin, piece.get());
    uncopied.longest = std::max(uncopied.longest, range.end - range.begin);
    return piece;
}

void Keeper::unlist(const Piece& piece) {
    const auto entry = uncopied_.find(piece.place_.allocation.get());
    auto& pieces = entry->second.pieces;
    const auto is_it = [&](const auto& listed) { return listed.second == &piece; };
    pieces.erase(std::find_if(pieces.lower_bound(piece.range_.begin), pieces.end(), is_it));
    if (pieces.empty()) uncopied_.erase(entry);
}

void Keeper::copy_out(const Allocation* allocation, ByteRange range) {
    const auto entry = uncopied_.find(allocation);
    if (entry == uncopied_.end()) return;
    const auto& [pieces, longest] = entry->second;
    std::vector<Piece*> threatened;
    for (auto next = pieces.lower_bound(range.begin - longest); next != pieces.end() && next->first < range.end;
         ++next) {
        if (next->second->range_.overlaps(range)) threatened.push_back(next->second);
    }
    const RecordingScope unrecorded(nullptr);
    const WitnessScope unseen(nullptr);
    struct Copying {
        Copying() { is_copying = true; }
        ~Copying() { is_copying = false; }
    } const copying;
    for (Piece* piece : threatened) {
        StandIn copy = piece->place_.clone(piece->range_, call_);
        unlist(*piece);
        piece->place_ = std::move(copy);
        piece->is_copy_ = true;
        copied_bytes_ += piece->range_.end - piece->range_.begin;
    }
}

void Keeper::copy_shared_memory() {
    const std::scoped_lock lock(keepers_mutex);
    std::vector<const Allocation*> listed;
    for (const auto& [allocation, uncopied] : uncopied_) {
        if (allocation->is_listed) listed.push_back(allocation);
    }
    for (const Allocation* allocation : listed) copy_out(allocation, {0, allocation->bytes});
}

std::int64_t Keeper::held_bytes(std::int64_t slack) {
    const std::scoped_lock lock(keepers_mutex);
    if (uncounted_bytes_ >= slack) {
        orphaned_bytes_ = uncounted_bytes_ = 0;
        for (const auto& [allocation, uncopied] : uncopied_) {
            const auto owners = uncopied.pieces.begin()->second->place_.allocation.use_count();
            if (std::cmp_equal(owners, uncopied.pieces.size())) orphaned_bytes_ += allocation->bytes;
        }
    }
    return copied_bytes_ + orphaned_bytes_;
}

void Keeper::note_strangers(bool notes) {
    const std::scoped_lock lock(keepers_mutex);
    owner_ = notes ? std::this_thread::get_id() : std::thread::id();
}

std::vector<Keeper::Stranger> Keeper::take_strangers() {
    const std::scoped_lock lock(keepers_mutex);
    return std::exchange(strangers_, {});
}

void Keeper::before_work(std::span<const ArrayUse> uses) {
    if (is_copying || std::ranges::none_of(uses, &ArrayUse::writes)) return;
    const std::scoped_lock lock(keepers_mutex);
    for (Keeper* keeper : keepers) {
        const bool is_stranger = keeper->owner_ != std::thread::id() && keeper->owner_ != std::this_thread::get_id();
        if (is_stranger) keeper->strangers_.emplace_back();
        for (const ArrayUse& use : uses) {
            if (is_stranger) keeper->strangers_.back().emplace_back(use.array->allocation, use.writes);
            if (use.writes) keeper->copy_out(use.array->allocation.get(), range_of(use.array->layout));
        }
    }
}

} // namespace lambent::detail
