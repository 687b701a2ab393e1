#include "jit/src/passes/packets.hpp"

#include "jit/src/passes/expand_support.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace lambent::jit {
namespace {

/// One value for each member of a packet. As masks they say which members are active, and none at all means every one.
using Members = std::vector<Value>;

/// The largest power of two, up to widest_access, that divides a number.
int alignment_of(std::int64_t number) {
    return 1 << std::countr_zero(static_cast<std::uint64_t>(number) | widest_access);
}

/// Whether each member's address is the first one's plus a constant. A narrow index must be far from wrapping for that.
bool has_constant_steps(const Kernel& kernel, const Lanes& lanes, const Instruction& access) {
    const Buffer& buffer = kernel.buffers[access.access.buffer];
    const Value index = access.operands[0];
    return lanes.shapes[index].is_strided() &&
           (kernel[index].type == Type::i64 || buffer.small || buffer.space != Space::global);
}

/// The alignment of the first member's address, without the access's offset.
int base_alignment(const Kernel& kernel, const Lanes& lanes, const Instruction& access) {
    const int zero_bits = std::min(lanes.shapes[access.operands[0]].zero_bits, 4);
    return std::min(alignment_of(kernel.buffers[access.access.buffer].alignment),
                    alignment_of(std::int64_t{alignment_of(access.access.scale)} << zero_bits));
}

bool is_index_along(const Instruction& instruction, int axis) {
    return (instruction.op == Op::item_index || instruction.op == Op::thread_index) &&
           instruction.immediate == static_cast<std::uint64_t>(axis);
}

/// Whether members run the first arm of an `if` one after another. They may then part, and exit, anywhere in it.
bool is_run_singly(const Kernel& kernel, const Regions& regions, const Lanes& lanes, Value value) {
    const Instruction& begin = kernel[value];
    return begin.op == Op::begin_if && begin.immediate == rarely && regions.parent(value) == no_value &&
           lanes.flows[value].diverges;
}

/// Emits a kernel's code for all members of a packet at once.
class Packer {
public:
    Packer(const Kernel& source, const Packet& packet, Builder& out, Members indices)
        : source_(source), packet_(packet), lanes_(find_lanes(source, packet)), regions_(source.code), slots_(source),
          out_(out), indices_(std::move(indices)), values_(source.code.size()), new_slots_(source.slot_count) {}

    void run() { emit_range(0, static_cast<Value>(source_.code.size())); }

private:
    void emit_range(Value first, Value end) {
        for (Value value = first; value < end; ++value) {
            const Instruction& instruction = source_[value];
            out_.set_site(instruction.site);
            if (instruction.op == Op::begin_if && lanes_.flows[value].diverges) {
                value = emit_divergent_if(value);
            } else if (instruction.op == Op::feed) {
                feed(instruction.immediate, values_[instruction.operands[0]]);
            } else if (instruction.op == Op::phi) {
                values_[value] = phi(instruction.immediate);
            } else if (is_index_along(instruction, packet_.axis)) {
                for (const Value index : indices_) values_[value].push_back(out_.cast(instruction.type, index));
            } else if (info(instruction.op).typing == Typing::memory && !lanes_.shapes[value].is_uniform()) {
                values_[value] = emit_access(instruction);
            } else {
                const int count = info(instruction.op).effect == Effect::none ? distinct(value) : 1;
                Members results;
                for (int member = 0; member < count; ++member) results.push_back(out_.append(of(instruction, member)));
                values_[value] = completed(value, std::move(results));
            }
        }
    }

    /// How many members must work out a value for themselves.
    int distinct(Value value) const { return lanes_.shapes[value].is_strided() ? 1 : packet_.width; }

    /// Derives the other members' values from the first one's.
    Members completed(Value value, Members members) {
        const std::int64_t stride = lanes_.shapes[value].stride;
        for (auto member = std::ssize(members); member < packet_.width; ++member) {
            members.push_back(stride == 0 ? members[0] : compute_with(out_, Op::add, members[0], member * stride));
        }
        return members;
    }

    Instruction of(Instruction instruction, int member) const {
        for (Value& operand : instruction.inputs()) operand = values_[operand][member];
        instruction.no_overflow &= masks_.empty(); // an inactive member computes too, and promises nothing
        return instruction;
    }

    const Members& slots_for(std::uint64_t slot) {
        Members& slots = new_slots_[slot];
        while (std::ssize(slots) < distinct(slots_.phi(slot))) slots.push_back(out_.new_slot());
        return slots;
    }

    void feed(std::uint64_t slot, const Members& values) {
        const Members& slots = slots_for(slot);
        for (std::size_t member = 0; member < slots.size(); ++member) out_.feed(slots[member], values[member]);
    }

    /// Phis stand in one run, so the values that derive from them wait for its end.
    Members phi(std::uint64_t slot) {
        const Value old = slots_.phi(slot);
        Members results;
        for (const Value own : slots_for(slot)) results.push_back(out_.phi(own, source_[old].type));
        if (old + 1 < source_.code.size() && source_[old + 1].op == Op::phi) return results;
        for (Value other = slots_.point(slot) + 1; other < old; ++other) {
            values_[other] = completed(other, std::move(values_[other]));
        }
        return completed(old, std::move(results));
    }

    Value combine(Op op, std::span<const Value> conditions) {
        Value result = conditions.front();
        for (const Value condition : conditions.subspan(1)) result = out_.compute(op, {result, condition});
        return result;
    }

    Members narrowed(const Members& conditions, bool wanted) {
        Members masks;
        for (int member = 0; member < packet_.width; ++member) {
            const Value holds = wanted ? conditions[member] : out_.compute(Op::bit_not, {conditions[member]});
            masks.push_back(masks_.empty() ? holds : out_.compute(Op::bit_and, {masks_[member], holds}));
        }
        return masks;
    }

    /// Emits `body` under a condition, and gives the values that it returns. They are zero where it is skipped.
    Members only_if(Value condition, const auto& body, std::uint64_t mark = 0) {
        out_.emit(Op::begin_if, Type::none, {condition}, mark);
        Members results = body();
        const std::uint32_t first_slot = out_.kernel().slot_count;
        for (const Value result : results) out_.feed(out_.new_slot(), result);
        if (!results.empty()) out_.emit(Op::begin_else);
        for (Value& result : results) result = out_.constant(out_.type_of(result), 0);
        for (std::uint32_t n = 0; n < results.size(); ++n) out_.feed(first_slot + n, results[n]);
        out_.emit(Op::end);
        for (std::uint32_t n = 0; n < results.size(); ++n) {
            results[n] = out_.phi(first_slot + n, out_.type_of(results[n]));
        }
        return results;
    }

    /// Runs an arm for the members that take it. Gives what they feed to `phis`, or nothing if they exit.
    Members emit_arm(Value first, Value end, Members masks, std::span<const Value> phis) {
        if (first >= end) return {};
        const bool exits = source_[end - 1].op == Op::exit;
        const Value last = end - (exits ? 1 : static_cast<Value>(phis.size()));
        std::swap(masks_, masks);
        Members fed = only_if(combine(Op::bit_or, masks_), [&] {
            emit_range(first, last);
            Members results;
            for (const Value merged : exits ? phis.first(0) : phis) {
                const std::span<const Value> feeds = slots_.feeds(source_[merged].immediate);
                const Members& values = values_[source_[*std::ranges::lower_bound(feeds, last)].operands[0]];
                results.insert(results.end(), values.begin(), values.end());
            }
            return results;
        });
        masks_ = std::move(masks);
        return fed;
    }

    /// One member's copy of an arm. Gives what it feeds to `phis`, and then whether it has exited.
    Members emit_singly(Value first, Value end, int member, std::span<const Value> phis) {
        std::map<std::uint64_t, std::uint32_t> slots;
        const auto slot_for = [&](std::uint64_t old) { return slots.try_emplace(old, out_.new_slot()).first->second; };
        const std::uint32_t exit_slot = out_.new_slot();
        std::vector<Value> own(end - first);
        const Value block = out_.emit(Op::begin_block);
        const Value no = out_.constant(Type::boolean, 0), yes = out_.constant(Type::boolean, 1);
        Members zeros;
        for (const Value merged : phis) zeros.push_back(out_.constant(source_[merged].type, 0));
        for (Value value = first; value < end; ++value) {
            Instruction instruction = source_[value];
            for (Value& operand : instruction.inputs())
                operand = operand >= first ? own[operand - first] : values_[operand][member];
            if (instruction.op == Op::feed || instruction.op == Op::phi)
                instruction.immediate = slot_for(instruction.immediate);
            if (instruction.op == Op::exit) {
                for (std::size_t k = 0; k < phis.size(); ++k) out_.feed(slot_for(source_[phis[k]].immediate), zeros[k]);
                out_.feed(exit_slot, yes);
                out_.emit(Op::leave, Type::none, {block});
            } else {
                own[value - first] = is_index_along(instruction, packet_.axis)
                                         ? out_.cast(instruction.type, indices_[member])
                                         : out_.append(instruction);
            }
        }
        if (source_[end - 1].op != Op::exit) out_.feed(exit_slot, no);
        out_.emit(Op::end);
        Members results;
        for (const Value merged : phis)
            results.push_back(out_.phi(slot_for(source_[merged].immediate), source_[merged].type));
        results.push_back(out_.phi(exit_slot, Type::boolean));
        return results;
    }

    /// As emit_arm, but it also notes which members have exited.
    Members emit_arm_singly(Value first, Value end, const Members& masks, std::span<const Value> phis,
                            Members& exited) {
        Members fed(phis.size() * packet_.width);
        for (int member = 0; member < packet_.width; ++member) {
            const Members results =
                only_if(masks[member], [&] { return emit_singly(first, end, member, phis); }, rarely);
            for (std::size_t k = 0; k < phis.size(); ++k) fed[(k * packet_.width) + member] = results[k];
            exited.push_back(results.back());
        }
        return fed;
    }

    /// Returns the last instruction that belongs to the `if`.
    Value emit_divergent_if(Value region) {
        const Members& conditions = values_[source_[region].operands[0]];
        const Value middle = regions_.middle(region);
        const Value end = regions_.end(region);
        Members phis;
        for (Value next = end + 1; next < source_.code.size() && source_[next].op == Op::phi; ++next) {
            phis.push_back(next);
        }

        Members exited;
        const Members then = is_run_singly(source_, regions_, lanes_, region)
                                 ? emit_arm_singly(region + 1, middle, narrowed(conditions, true), phis, exited)
                                 : emit_arm(region + 1, middle, narrowed(conditions, true), phis);
        const Members otherwise = emit_arm(middle + 1, end, narrowed(conditions, false), phis);
        std::size_t position = 0;
        for (const Value merged : phis) {
            const auto from = [&](const Members& arm) {
                return arm.empty() ? out_.constant(source_[merged].type, 0) : arm[position];
            };
            for (int member = 0; member < packet_.width; ++member, ++position) {
                const Value taken = from(then);
                values_[merged].push_back(out_.select(conditions[member], taken, from(otherwise)));
            }
        }

        const bool then_exits = source_[middle - 1].op == Op::exit;
        const bool otherwise_exits = middle != end && source_[end - 1].op == Op::exit;
        if (then_exits) masks_ = narrowed(conditions, false);
        if (otherwise_exits) masks_ = narrowed(conditions, true);
        if (!exited.empty()) masks_ = narrowed(exited, false);
        if (then_exits || otherwise_exits || !exited.empty()) {
            only_if(out_.compute(Op::bit_not, {combine(Op::bit_or, masks_)}), [&] {
                out_.emit(Op::exit);
                return Members{};
            });
        }
        return end + static_cast<Value>(phis.size());
    }

    /// One member's access. Where it can, it differs from the first member's by its offset alone.
    Instruction access_of(const Instruction& access, int member) const {
        Instruction own = of(access, member);
        if (!has_constant_steps(source_, lanes_, access)) return own;
        own.operands[0] = values_[access.operands[0]][0];
        own.access.offset += member * lanes_.shapes[access.operands[0]].stride * access.access.scale;
        const int known = std::min(base_alignment(source_, lanes_, access), alignment_of(own.access.offset));
        // The stated alignment is a fact about active members, and an inactive one may share in a wide load.
        const bool is_wide = consecutive_alignment(source_, lanes_, access) != 0;
        own.access.alignment = std::max<std::uint32_t>(is_wide ? 1 : own.access.alignment, known);
        return own;
    }

    Members emit_access(const Instruction& access) {
        const int piece = consecutive_alignment(source_, lanes_, access);
        Members results;
        for (int first = 0, end = 1; first < packet_.width; first = end++) {
            while (piece != 0 && end < packet_.width && access_of(access, end).access.offset % piece != 0) ++end;
            const Members part = emit_piece(access, first, end);
            results.insert(results.end(), part.begin(), part.end());
        }
        return results;
    }

    /// The accesses of members that share an aligned piece of memory, in a row, so that they can become one.
    Members emit_piece(const Instruction& access, int first, int end) {
        const auto together = [&] {
            Members results;
            for (int member = first; member < end; ++member) results.push_back(out_.append(access_of(access, member)));
            return access.type == Type::none ? Members{} : results;
        };
        if (masks_.empty()) return together();
        const std::span<const Value> masks = std::span(masks_).subspan(first, end - first);
        if (masks.size() == 1) return only_if(masks[0], together);

        // A piece that holds one valid element cannot fault, so it is read whole if any member wants its part.
        if (access.op == Op::load && source_.buffers[access.access.buffer].space == Space::global) {
            return masks.size() == masks_.size() ? together() : only_if(combine(Op::bit_or, masks), together);
        }
        Members results;
        if (access.op == Op::store) {
            out_.emit(Op::begin_if, Type::none, {combine(Op::bit_and, masks)});
            together();
            out_.emit(Op::begin_else);
        }
        for (int member = first; member < end; ++member) {
            for (const Value result : emit_piece(access, member, member + 1)) results.push_back(result);
        }
        if (access.op == Op::store) out_.emit(Op::end);
        return results;
    }

    const Kernel& source_;
    Packet packet_;
    Lanes lanes_;
    Regions regions_;
    Slots slots_;
    Builder& out_;
    Members indices_;
    Members masks_;
    std::vector<Members> values_;
    std::vector<Members> new_slots_;
};

/// The index of each member of the packet of thread number `thread`, of `threads` that run packets.
Members member_indices(Builder& out, const Packet& packet, Value thread, Value threads) {
    const Type type = out.type_of(thread);
    const Value step = packet.adjacent ? out.integer(type, 1) : threads;
    Members indices{packet.adjacent ? without_overflow(out, Op::multiply, thread, out.integer(type, packet.width))
                                    : thread};
    while (std::ssize(indices) < packet.width) indices.push_back(without_overflow(out, Op::add, indices.back(), step));
    return indices;
}

/// The values up to a point that are computed outside all regions, from nothing but indices and arguments.
std::vector<bool> find_repeatable(const Kernel& kernel, Value last) {
    const Regions regions(kernel.code);
    std::vector<bool> repeatable(last + 1);
    for (Value value = 0; value <= last; ++value) {
        repeatable[value] =
            info(kernel[value].op).effect == Effect::none && regions.parent(value) == no_value &&
            std::ranges::all_of(kernel[value].inputs(), [&](Value input) -> bool { return repeatable[input]; });
    }
    return repeatable;
}

/// The stretches of a kernel in which a packet's members have one arrangement, each as a kernel.
std::vector<std::pair<Kernel, Packet>> phases_of(const Kernel& kernel, const Packet& packet) {
    std::vector<std::pair<Kernel, Packet>> phases{{kernel, packet}};
    if (packet.parting == no_value) return phases;
    phases.front().first.code.resize(packet.parting + 1);
    Rewriter rest(phases.emplace_back(kernel, Packet{packet.axis, packet.width, false}).first);
    const std::vector<bool> repeatable = find_repeatable(kernel, packet.parting);
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (value > packet.parting || repeatable[value]) rest.keep(value);
    }
    return phases;
}

bool can_run_in_step(const Kernel& kernel, const Lanes& lanes) {
    if (bytes_in(kernel, Space::local) != 0) return false;
    const Regions regions(kernel.code);
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (is_run_singly(kernel, regions, lanes, value)) value = regions.middle(value);
        const Op op = kernel[value].op;
        // These are how one thread waits for another, which it cannot do in step with it.
        const bool may_wait =
            op == Op::atomic_load || op == Op::atomic_exchange || op == Op::atomic_compare_exchange || op == Op::fence;
        if (may_wait || is_warp_operation(op)) return false;
        if ((op == Op::begin_loop || op == Op::begin_block) && lanes.flows[value].diverges) return false;
        if (op != Op::exit) continue;
        // Members may part at an exit only directly inside an outermost `if`.
        for (Value region = regions.parent(value); region != no_value; region = regions.parent(region)) {
            const bool is_direct = region == regions.parent(value) && regions.parent(region) == no_value;
            if (lanes.flows[region].diverges && !is_direct) return false;
        }
    }
    return true;
}

void pack_threads(const Kernel& source, const Packet& packet, Rewriter& out) {
    const int threads = out.kernel().block[packet.axis] /= packet.width;
    const Value thread = out.emit(Op::thread_index, Type::i32, {}, packet.axis);
    for (const auto& [code, members] : phases_of(source, packet)) {
        Packer(code, members, out, member_indices(out, members, thread, out.integer(Type::i32, threads))).run();
    }
}

void pack_items(const Kernel& source, const Packet& packet, Rewriter& out) {
    const Type type = source.small_extent ? Type::i32 : Type::i64;
    const Value packets = add_parameter(out, {.type = type, .lowest = 0});
    const Value thread = out.emit(Op::item_index, type, {}, packet.axis);
    out.emit(Op::begin_if, Type::none, {out.compute(Op::less, {thread, packets})});
    Packer(source, packet, out, member_indices(out, packet, thread, packets)).run();

    out.emit(Op::begin_else);
    const Value skipped = without_overflow(out, Op::multiply, packets, out.integer(type, packet.width - 1));
    const Value item = without_overflow(out, Op::add, thread, skipped);
    for (Value value = 0; value < source.code.size(); ++value) {
        if (is_index_along(source[value], packet.axis)) {
            out.map(value, out.cast(source[value].type, item));
        } else if (source[value].op == Op::begin_loop) {
            out.map(value, out.emit(Op::begin_loop, Type::none, {}, keep_rolled));
        } else {
            out.keep(value);
        }
    }
    out.emit(Op::end);
}

} // namespace

Lanes find_lanes(const Kernel& kernel, const Packet& packet) {
    Packing packing = Packing::along(packet.axis, packet.width);
    if (!packet.adjacent) {
        packing.axes[packet.axis] =
            kernel.is_grid() ? Shape{Shape::Kind::strided, kernel.block[packet.axis] / packet.width, 0} : Shape{};
    }
    return find_lanes(kernel, find_ranges(kernel), packing);
}

bool can_pack(const Kernel& kernel, const Packet& packet) {
    if (kernel.is_grid() && kernel.block[packet.axis] % packet.width != 0) return false;
    return std::ranges::all_of(phases_of(kernel, packet), [](const auto& phase) {
        return can_run_in_step(phase.first, find_lanes(phase.first, phase.second));
    });
}

Value find_fresh_start(const Kernel& kernel, Value before) {
    const Regions regions(kernel.code);
    Value barrier = no_value;
    for (Value value = 0; value < before && kernel[value].op != Op::exit; ++value) {
        if (kernel[value].op == Op::barrier && regions.parent(value) == no_value) barrier = value;
    }
    if (barrier == no_value) return no_value;
    const std::vector<bool> repeatable = find_repeatable(kernel, barrier);
    for (const Instruction& later : std::span(kernel.code).subspan(barrier + 1)) {
        for (const Value input : later.inputs()) {
            if (input < barrier && !repeatable[input]) return no_value;
        }
    }
    return barrier;
}

int consecutive_alignment(const Kernel& kernel, const Lanes& lanes, const Instruction& access) {
    if (is_atomic(access.op) || !has_constant_steps(kernel, lanes, access)) return 0;
    const int size = size_of(accessed_type(kernel, access));
    const int alignment = base_alignment(kernel, lanes, access);
    const bool consecutive = lanes.shapes[access.operands[0]].stride * access.access.scale == size;
    return consecutive && alignment > size && access.access.offset % size == 0 ? alignment : 0;
}

void pack(Kernel& kernel, const Packet& packet) {
    const Kernel source = kernel;
    Rewriter out(kernel);
    if (source.is_grid()) {
        pack_threads(source, packet, out);
    } else {
        pack_items(source, packet, out);
    }
    remove_dead_code(kernel);
}

} // namespace lambent::jit
