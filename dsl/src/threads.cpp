// Thread indices, barriers, and the compiled parts of warp and block operations.

#include "dsl/src/recorder.hpp"

#include <lambent/atomic.hpp>
#include <lambent/block.hpp>

namespace lambent {
namespace {

using detail::LibraryScope;
using detail::Location;
using detail::Op;
using detail::Place;
using detail::Scalar;
using dsl::Kind;
using dsl::Recorder;
using dsl::StepId;

Recorder& grid_recorder(std::string_view what, Location location) {
    Recorder& recorder = Recorder::current(what);
    recorder.locate(location);
    recorder.require_grid(what);
    return recorder;
}

Var<Vec<int, 3>> coordinates(Kind kind, Op op, std::string_view what, Location location) {
    Recorder& recorder = grid_recorder(what, location);
    Var<Vec<int, 3>> result{detail::Unbound{}};
    for (int axis = 0; axis < 3; ++axis) {
        const dsl::Step step{
            .kind = kind, .op = op, .type = dsl::int_scalar, .immediate = static_cast<std::uint64_t>(axis)};
        detail::Inside::of(detail::component_at<3>(result, axis)) = recorder.place(recorder.add(step));
    }
    return result;
}

/// An operation that other threads take part in.
Place together(Recorder& recorder, Op op, Scalar type = {}, StepId a = 0, StepId b = 0) {
    ++recorder.effects;
    return recorder.place(recorder.add({.kind = Kind::intrinsic, .op = op, .type = type, .operands = {a, b}}));
}

Var<int> thread_number() {
    const auto thread = thread_idx();
    const auto size = block_dim();
    return thread.x + (size.x * (thread.y + (size.y * thread.z)));
}

Var<int> block_threads() {
    const auto size = block_dim();
    return size.x * size.y * size.z;
}

} // namespace

Var<Vec<int, 3>> thread_idx(Location location) {
    return coordinates(Kind::intrinsic, Op::thread_index, "thread_idx()", location);
}
Var<Vec<int, 3>> block_idx(Location location) {
    return coordinates(Kind::intrinsic, Op::block_index, "block_idx()", location);
}
Var<Vec<int, 3>> block_dim(Location location) {
    return coordinates(Kind::block_size, Op::constant, "block_dim()", location);
}
Var<Vec<int, 3>> grid_dim(Location location) {
    return coordinates(Kind::intrinsic, Op::grid_size, "grid_dim()", location);
}

Var<Vec<std::int64_t, 3>> global_idx(Location location) {
    Recorder& recorder = grid_recorder("global_idx()", location);
    const LibraryScope library;
    const std::array parts{block_idx(), block_dim(), thread_idx()};
    Var<Vec<std::int64_t, 3>> result{detail::Unbound{}};
    for (int axis = 0; axis < 3; ++axis) {
        const auto part = [&](int which) {
            return detail::Inside::of(detail::component_at<3>(parts[which], axis)).step;
        };
        const StepId first = recorder.compute(Op::multiply, dsl::index_scalar, part(0), part(1));
        detail::Inside::of(detail::component_at<3>(result, axis)) =
            recorder.place(recorder.compute(Op::add, dsl::index_scalar, first, part(2)));
    }
    return result;
}

Var<int> lane_id(Location location) {
    grid_recorder("lane_id()", location);
    const LibraryScope library;
    return thread_number() & 31;
}

void sync_threads(Location location) { together(grid_recorder("sync_threads()", location), Op::barrier); }
void sync_warp(Location location) { together(grid_recorder("sync_warp()", location), Op::warp_barrier); }

void fence(Location location) {
    Recorder& recorder = Recorder::current("fence()");
    recorder.locate(location);
    together(recorder, Op::fence);
}

Var<std::uint32_t> ballot(detail::Condition condition, Location location) {
    Recorder& recorder = grid_recorder("a warp vote", location);
    const StepId vote = recorder.copy(dsl::bool_scalar, recorder.resolve(condition.value));
    return Var<std::uint32_t>(together(recorder, Op::ballot, {detail::Type::u32}, vote));
}

Var<bool> warp_any(detail::Condition condition, Location location) {
    const Var<std::uint32_t> votes = ballot(condition, location);
    const LibraryScope library;
    return votes != 0;
}

Var<bool> warp_all(detail::Condition condition, Location location) {
    detail::locate(location);
    const Var<bool> holds(detail::declare(dsl::bool_scalar, condition.value));
    const LibraryScope library;
    return ballot(!holds) == 0;
}

namespace detail {

void require_grid(const char* what, Location location) { grid_recorder(what, location); }

Var<bool> all_live() { return Var<bool>(together(Recorder::current(), Op::all_live, dsl::bool_scalar)); }

Var<bool> warps_are_full() {
    const LibraryScope library;
    const Var<bool> live = all_live();
    return live && (block_threads() & 31) == 0;
}

Var<std::uint32_t> live_lanes() {
    const LibraryScope library;
    const Var<bool> full = warps_are_full();
    return select(full, ~0U, ballot(true));
}

Place shuffle_number(Op op, Operand value, Operand lane) {
    Recorder& recorder = Recorder::current();
    // Narrow numbers travel in 32 bits, and 16-bit reals as their bits.
    const Scalar bits{value.type.type};
    const Scalar wide = jit::size_of(bits.type) < 4 ? dsl::int_scalar : bits;
    StepId sent = recorder.resolve(value);
    if (value.type != bits) sent = recorder.compute(Op::bit_cast, bits, sent);
    sent = recorder.copy(wide, sent);
    const StepId from = recorder.resolve(lane);
    const StepId received = recorder.copy(bits, together(recorder, op, wide, sent, from).step);
    return recorder.place(value.type == bits ? received : recorder.compute(Op::bit_cast, value.type, received));
}

Var<bool> shuffle_is_defined(Op op, const Var<int>& amount) {
    const LibraryScope library;
    const Var<bool> full = warps_are_full();
    const Var<std::uint32_t> live = live_lanes();
    const Var<int> lane = lane_id();
    Var<int> source = amount;
    if (op == Op::shuffle_up) source = lane - amount;
    if (op == Op::shuffle_down) source = lane + amount;
    if (op == Op::shuffle_xor) source = lane ^ amount;
    const Var<bool> is_live = full || ((live >> source) & 1) != 0;
    return op == Op::shuffle ? is_live : cast<unsigned>(amount) < 32U && is_live;
}

Var<int> lane_in_group(Op op, Operand amount, int width, Location location) {
    require_grid("a shuffle", location);
    if (width < 1 || width > 32 || !std::has_single_bit(static_cast<unsigned>(width))) {
        Recorder::current().fail("the width of a shuffle must be 1, 2, 4, 8, 16 or 32, but it is " +
                                 std::to_string(width));
    }
    const Var<int> by(declare(scalar_of<int>(), amount));
    const LibraryScope library;
    const Var<int> own = lane_id(), first = own & -width;
    if (op == Op::shuffle) return first + (by & (width - 1));
    const Var<int> source = op == Op::shuffle_up ? own - by : op == Op::shuffle_down ? own + by : own ^ by;
    return select(by >= 0 && (source & -width) == first, source, own);
}

Sibling::Sibling(int group_size) : size(group_size), full(warps_are_full()) {
    const Var<int> own = lane_id();
    const Var<std::uint32_t> group = ((1U << group_size) - 1) << ((own ^ group_size) & -group_size);
    const Var<std::uint32_t> live = live_lanes() & group;
    exists = full || live != 0;
    is_lower = (own & group_size) != 0;
    lane = countr_zero(live) & 31;
}

Warps::Warps()
    : count((block_threads() + 31) >> 5), own(thread_number() >> 5), everyone(all_live()),
      arrivals(shared<std::uint32_t>(1)) {
    is_leader = lane_id() == select(everyone, 0, countr_zero(ballot(true)));
    // This barrier keeps a warp from writing while another still reads what the last turn of a loop left.
    sync_threads();
    LAMBENT_IF (!everyone) {
        atomic_store(arrivals[0], 0U);
        sync_threads();
        LAMBENT_IF (is_leader) {
            atomic_or(arrivals[0], 1U << own);
        }
    }
}

Var<std::uint32_t> Warps::meet() const {
    sync_threads();
    return select(everyone, ~0U, atomic_load(arrivals[0]));
}

} // namespace detail
} // namespace lambent
