#include "jit/src/lanes.hpp"
#include "jit/src/passes/expand_support.hpp"
#include "jit/src/passes/tiles/shapes.hpp"
#include "jit/src/passes/tiles/tiles.hpp"
#include "jit/src/waits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace lambent::jit {
namespace {

/// What a block has met so far. The greatest decides what is told.
enum class Trouble : std::uint8_t { none, exit, difference, failure };

class Settler {
public:
    Settler(Kernel& kernel, Source& source)
        : old_(kernel), source_(source), shapes_(old_), lanes_(find_divergence(old_)), written_(written_buffers(old_)),
          is_collective_(old_.code.size()), out_(kernel) {}

    void run() {
        for (Value value = 0; value < old_.code.size(); ++value) {
            if (shapes_.involves_tiles(value)) examine(value);
        }
        find_collective_regions();
        find_losses();
        for (Value value = 0; value < old_.code.size(); ++value) may_threads_race_ |= may_race(value);
        if (!losses_.empty() || std::ranges::any_of(demands_, [](const auto& entry) { return !entry.second.empty(); }))
            begin_notes();
        for (Value value = 0; value < old_.code.size(); ++value) rewrite(value);
    }

private:
    [[noreturn]] void refuse(Value value, std::string_view what) const {
        throw TraceError(fmt::format("at {}: the function that transform applies to each element of a tile cannot {}",
                                     describe(source_.sites[old_[value].site]), what));
    }

    void require_size(const Instruction& instruction, TileExtents extents) const {
        const auto padded = [](std::int64_t extent) { return (extent + 15) / 16 * 16; };
        const std::int64_t most = most_tile_share * old_.block_threads();
        if (padded(extents[0]) * padded(extents[1]) <= most) return;
        throw LaunchError(
            fmt::format("a tile of {} x {} is too large {}: with each extent rounded up to 16, a tile has "
                        "at most {} elements for each thread, and so {} in this block",
                        extents[0], extents[1], describe(source_, instruction.site), most_tile_share, most));
    }

    void examine(Value value) {
        const Instruction& instruction = old_[value];
        const Op op = instruction.op;
        const bool is_owned = shapes_.owner(value) != no_value;
        if (is_tile_operation(op)) {
            if (is_owned) refuse(value, "leave a loop or a call that is outside it");
            for (std::size_t k = 0; k < instruction.inputs().size(); ++k)
                require_size(instruction, tiles::operand_extents(instruction, k));
        } else if (op == Op::forget ||
                   (is_access(op) && old_.buffers[instruction.access.buffer].space == Space::local)) {
            refuse(value, "use local() memory, or write to a Var at an index that is known only at run time");
        } else if (op == Op::thread_index || info(op).effect == Effect::syncs || info(op).effect == Effect::gathers) {
            refuse(value, "depend on the thread that runs it, or work with others");
        } else if (info(op).effect == Effect::writes && (!is_owned || is_access(op))) {
            refuse(value, "write; store the tile first");
        }
        require_size(instruction, shapes_.extents(value));

        last_tile_ = value;
        if (op == Op::load && may_change(instruction.access.buffer)) reading_ends_.insert(shapes_.stretch(value).end);
        if (op == Op::phi && !is_owned) return collect(shapes_.slots.region(instruction.immediate, shapes_.regions));
        if (is_owned && shapes_.owner(value) != value) return;
        const tiles::Stretch stretch = shapes_.stretch(value);
        collect(shapes_.regions.parent(value));
        demand(stretch.begin, stretch.inputs);
    }

    /// The whole block is to get to an instruction, and to have the same values there.
    void demand(Value place, std::span<const Value> values) {
        while (place > 0 && old_[place - 1].op == Op::feed) --place;
        std::ranges::copy_if(values, std::back_inserter(demands_[place]), [&](Value value) {
            return !shapes_.is_tile(value) && old_[value].op != Op::tile_axis && lanes_.varies(value);
        });
    }

    void collect(Value region) {
        for (; region != no_value && !is_collective_[region]; region = shapes_.regions.parent(region))
            is_collective_[region] = has_changed_ = true;
    }

    /// Those are the regions through which all threads must take one way.
    void find_collective_regions() {
        while (std::exchange(has_changed_, false)) {
            for (Value value = 0; value < old_.code.size(); ++value) {
                if (old_[value].op == Op::leave && is_collective_[old_[value].operands[0]])
                    collect(shapes_.regions.parent(value));
            }
        }
        for (Value value = 0; value < old_.code.size(); ++value) {
            if (old_[value].op == Op::begin_if && is_collective_[value] && lanes_.varies(old_[value].operands[0]))
                demand(value, old_[value].inputs());
        }
    }

    /// Those are the exits that only some threads may take, before a tile needs them.
    void find_losses() {
        for (Value value = 0; value < old_.code.size(); ++value) {
            if (old_[value].op != Op::exit) continue;
            bool parts = false;
            Value reach = value;
            for (Value region = shapes_.regions.parent(value); region != no_value;
                 region = shapes_.regions.parent(region)) {
                parts |= !is_collective_[region] && lanes_.flows[region].diverges;
                if (old_[region].op == Op::begin_loop) reach = region;
            }
            if (parts && reach < last_tile_) losses_.emplace(value, reach);
        }
        for (const auto& [exit, reach] : losses_) first_loss_ = std::min(first_loss_, reach);
    }

    Value zero() { return out_.integer(Type::i32, 0); }
    Value number(Trouble trouble) { return out_.integer(Type::i32, static_cast<int>(trouble)); }
    void note(Trouble trouble) { out_.access(Op::atomic_max, Type::i32, trouble_, {zero(), number(trouble)}); }

    template <class Then>
    void when(Value condition, Then then, std::uint64_t hint = rarely) {
        out_.emit(Op::begin_if, Type::none, {condition}, hint);
        then();
        out_.emit(Op::end);
    }

    void store_first(const Access& place, Value value) {
        const auto store = [&] { out_.access(Op::store, Type::none, place, {zero(), value}); };
        when(out_.compute(Op::equal, {thread_number(out_), zero()}), store, 0);
        out_.emit(Op::barrier);
    }

    void begin_notes() {
        trouble_ = add_array(out_.kernel(), Space::shared, Type::i32, 1);
        sample_ = add_array(out_.kernel(), Space::shared, Type::u64, 1);
        store_first(trouble_, zero());
    }

    /// Ends the block if any thread has noted trouble.
    void call_roll(std::uint32_t site) {
        out_.emit(Op::barrier);
        const Value trouble = out_.access(Op::load, Type::i32, trouble_, {zero()});
        out_.emit(Op::barrier);
        const auto tell = [&](Trouble kind, const char* text) {
            when(out_.compute(Op::equal, {trouble, number(kind)}),
                 [&] { out_.emit(Op::report, Type::none, {}, source_.messages.size()); });
            source_.messages.push_back({.kind = Message::Kind::assertion, .site = site, .text = text});
        };
        when(out_.compute(Op::not_equal, {trouble, zero()}), [&] {
            tell(Trouble::exit, "a tile operation needs the whole block, but some of its threads have exited");
            tell(Trouble::difference, "a tile operation needs the whole block, with the same conditions and numbers "
                                      "in every thread, but they differ here");
            out_.emit(Op::exit);
        });
        has_called_roll_ = true;
    }

    void compare(Value value) {
        const Type type = out_.type_of(value);
        const Value bits = out_.cast(Type::u64, is_real(type) ? reinterpret(out_, bits_type(type), value) : value);
        store_first(sample_, bits);
        when(out_.compute(Op::not_equal, {bits, out_.access(Op::load, Type::u64, sample_, {zero()})}),
             [&] { note(Trouble::difference); });
    }

    bool may_change(std::uint32_t buffer) const { return old_.buffers[buffer].aliased || written_[buffer]; }

    /// Whether it is a thread's own write, which another thread's access may meet.
    bool may_race(Value value) const {
        if (!is_write(old_[value].op)) return false;
        const Buffer& buffer = old_.buffers[old_[value].access.buffer];
        return buffer.space != Space::local && !buffer.internal && may_conflict(value);
    }

    /// Whether another access may meet this one, and one of the two writes.
    bool may_conflict(Value value) const {
        const std::uint32_t buffer = old_[value].access.buffer;
        if (old_.buffers[buffer].aliased) return true;
        if (old_[value].op == Op::tile_load) return written_[buffer];
        const auto meets = [&](const Instruction& other) {
            return is_access(other.op) && other.access.buffer == buffer;
        };
        return shapes_.loop_around(value) != no_value || std::ranges::count_if(old_.code, meets) > 1;
    }

    void order_threads() {
        if (std::exchange(has_accessed_, false)) out_.emit(Op::barrier);
    }

    void rewrite(Value value) {
        const Instruction instruction = out_.translate(value);
        const Op op = instruction.op;
        if (reading_ends_.contains(value)) order_threads();
        if (const auto demand = demands_.find(value); demand != demands_.end()) {
            // Devices differ in the barriers that their tiles and checks need. With this one, no race depends on those.
            if (may_threads_race_) order_threads();
            if (first_loss_ < value && !has_called_roll_) call_roll(instruction.site);
            for (const Value wanted : demand->second) {
                if (!compared_.insert(wanted).second) continue;
                compare(out_.mapped(wanted));
                call_roll(instruction.site);
            }
        }
        if (losses_.contains(value)) {
            const bool fails =
                old_[value - 1].op == Op::report || old_[shapes_.regions.parent(value)].immediate == rarely;
            note(fails ? Trouble::failure : Trouble::exit);
        }
        const bool is_ordered = is_tile_access(op) && may_conflict(value);
        if (is_ordered) out_.emit(Op::barrier);
        out_.keep(value);
        if (is_ordered) out_.emit(Op::barrier);

        const bool ends_arm = op == Op::begin_else || op == Op::end;
        has_accessed_ =
            !is_ordered && (has_accessed_ || ends_arm || op == Op::begin_loop || info(op).typing == Typing::memory);
        if (ends_arm) compared_.clear();
        if (ends_arm || op == Op::begin_loop) has_called_roll_ = false;
    }

    const Kernel old_;
    Source& source_;
    const tiles::Shapes shapes_;
    const Lanes lanes_;
    const std::vector<bool> written_;
    std::vector<bool> is_collective_;
    bool has_changed_ = false;
    std::map<Value, std::vector<Value>> demands_; ///< What may differ, by the instruction before which it must not.
    std::map<Value, Value> losses_;               ///< For each such exit, the first instruction that can follow it.
    Value last_tile_ = 0, first_loss_ = no_value;
    std::set<Value> reading_ends_; ///< Of the stretches that read by element what the kernel writes.
    bool may_threads_race_ = false;

    Rewriter out_;
    Access trouble_, sample_;
    bool has_called_roll_ = false;
    bool has_accessed_ = false; ///< Since the last barrier, a thread may have.
    std::set<Value> compared_;
};

std::string describe_excess(std::int64_t needed, std::int64_t limit, const char* resource) {
    return fmt::format("need {} bytes of {} for each block, and the limit is {}; use smaller tiles", needed, resource,
                       limit);
}

} // namespace

void settle_tiles(Kernel& kernel, Source& source) { Settler(kernel, source).run(); }

void refuse_tile_derivative(const Kernel& kernel, const Source& source, Value begin, Value end) {
    for (const Instruction& instruction : std::span(kernel.code).subspan(begin, end - begin)) {
        if (!is_tile_operation(instruction.op)) continue;
        throw TraceError(fmt::format("a tile operation has no derivative {}\n  use matmul(), which has one, or pass "
                                     "what this kernel reads through detach()",
                                     describe(source, instruction.site)));
    }
}

TilesTooLarge::TilesTooLarge(std::uint32_t site, std::int64_t needed, std::int64_t limit, const char* resource)
    : LaunchError("a kernel's tiles " + describe_excess(needed, limit, resource)), site_(site), needed_(needed),
      limit_(limit), resource_(resource) {}

LaunchError TilesTooLarge::with_line(const Source& source, const std::string& device) const {
    return LaunchError(fmt::format("the tiles {} are too large for {}: they {}", describe(source, site_), device,
                                   describe_excess(needed_, limit_, resource_)));
}

} // namespace lambent::jit
