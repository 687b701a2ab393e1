#include "jit/src/passes/derivatives/join.hpp"

#include "jit/src/passes/derivatives/crowds.hpp"
#include "jit/src/passes/derivatives/replay.hpp"
#include "jit/src/passes/derivatives/rules.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace lambent::jit::derivatives {
namespace {

constexpr std::size_t most_instructions = 4000;
constexpr std::int64_t most_local_bytes = 16 << 10; ///< So that no kernel outgrows its device by being joined.
constexpr int block_threads = 128;

/// The members of an item go through the regions that they all take alike together, and through the others in turn.
class Joiner {
public:
    Joiner(const Kernel& kernel, const Givens& givens)
        : old_(kernel), givens_(givens), regions_(old_.code), slots_(old_), ancestry_(old_, &givens),
          divergence_(find_divergence(old_)), members_(givens.crowd.members, {std::vector<Value>(old_.code.size())}) {}

    bool is_possible() const {
        const auto is_plain = [&](const Instruction& instruction) {
            const Effect effect = info(instruction.op).effect;
            return instruction.op != Op::exit && instruction.op != Op::report && effect != Effect::syncs;
        };
        const std::vector<bool> written = written_buffers(old_);
        std::int64_t local_bytes = 0;
        for (std::size_t buffer = 0; buffer < written.size(); ++buffer)
            local_bytes += written[buffer] ? old_.buffers[buffer].bytes : 0;
        return std::ranges::all_of(old_.code, is_plain) && local_bytes * std::ssize(members_) <= most_local_bytes;
    }

    bool gains() const {
        for (Value loop = 0; loop < old_.code.size(); ++loop) {
            if (!begins_region(old_[loop].op)) continue;
            const auto body = std::span(old_.code).subspan(loop, regions_.end(loop) - loop);
            const auto is_sum = [&](const Instruction& inner) { return is_common_sum(old_, divergence_, inner); };
            const auto is_own = [&](const Instruction& inner) {
                return is_global_access(old_, inner) && divergence_.varies(inner.operands[0]);
            };
            if (divergence_.parts(loop))
                loop = regions_.end(loop);
            else if (old_[loop].op == Op::begin_loop && std::ranges::any_of(body, is_sum) &&
                     std::ranges::none_of(body, is_own))
                return true;
        }
        return false;
    }

    std::array<std::int64_t, max_rank> fill(Kernel& kernel) {
        Rewriter out(kernel);
        give_own_memory(kernel);
        const std::array<std::int64_t, max_rank> size =
            givens_.crowd.has_warps ? place_in_grid(out) : place_in_extent(out);
        const auto end = static_cast<Value>(old_.code.size());
        for (Value value = 0; value < end;) {
            const Statement statement = statement_at(old_, regions_, {value, end});
            if (must_follow_sums(old_[value])) make_sums(out);
            if (statement.region == no_value || !divergence_.parts(statement.region)) {
                copy_for_all(out, value++);
                continue;
            }
            for (Member& member : members_) {
                for (value = statement.begin; value < statement.end; ++value) copy(out, value, member);
            }
        }
        make_sums(out);
        return size;
    }

private:
    struct Member {
        std::vector<Value> values;
        std::vector<std::uint32_t> buffers{};
        std::uint32_t first_slot = 0;
        std::array<Value, max_rank> item{};
        Value exists = no_value; ///< If it may not, it does as the last item does, but keeps off the adjoints.
    };

    void give_own_memory(Kernel& kernel) {
        kernel.slot_count = 0;
        for (Member& member : members_) {
            member.first_slot = std::exchange(kernel.slot_count, kernel.slot_count + old_.slot_count);
            for (std::uint32_t buffer = 0; buffer < old_.buffers.size(); ++buffer) {
                const bool is_new = old_.buffers[buffer].space == Space::local;
                member.buffers.push_back(is_new ? kernel.buffers.size() : buffer);
                if (is_new) kernel.buffers.push_back(old_.buffers[buffer]);
            }
        }
    }

    static Value extent(Builder& out, int axis) {
        return add_parameter(out, {.type = Type::i64, .source = static_cast<std::uint32_t>(axis)});
    }

    /// An i64 of the kernel, and what it is in this launch.
    struct Length {
        Value value;
        std::int64_t number;
    };

    /// Gives the members the numbers from `first` on, a gap apart, as their first indices.
    void number_members(Builder& out, Value first, Length gap, Length total) {
        for (std::int64_t reach = gap.number; Member& member : members_) {
            member.item[0] = first;
            if (reach > total.number) {
                member.exists = out.compute(Op::less, {first, total.value});
                member.item[0] = out.compute(Op::min, {first, compute_with(out, Op::add, total.value, -1)});
            }
            first = without_overflow(out, Op::add, first, gap.value);
            reach += gap.number;
        }
    }

    std::array<std::int64_t, max_rank> place_in_extent(Builder& out) {
        const std::int64_t count = std::ssize(members_);
        std::array<std::int64_t, max_rank> size = givens_.size;
        size[0] = (size[0] + count - 1) / count;
        const Value rows = extent(out, 0);
        const Value gap = compute_with(out, Op::divide, compute_with(out, Op::add, rows, count - 1), count);
        number_members(out, out.emit(Op::item_index, Type::i64), {gap, size[0]}, {rows, givens_.size[0]});
        for (Member& member : members_) {
            for (int axis = 1; axis < old_.rank; ++axis)
                member.item[axis] = out.emit(Op::item_index, Type::i64, {}, axis);
        }
        return size;
    }

    std::array<std::int64_t, max_rank> place_in_grid(Builder& out) {
        out.kernel().rank = 0;
        out.kernel().block = {block_threads, 1, 1};
        Length total{out.integer(Type::i64, 1), 1};
        for (int axis = 0; axis < old_.rank; ++axis)
            total = {without_overflow(out, Op::multiply, total.value, extent(out, axis)),
                     total.number * givens_.size[axis]};
        const std::int64_t each = block_threads * std::ssize(members_), blocks = (total.number + each - 1) / each;
        const auto threads_in = [&](Op blocks_before) {
            const Value count = out.cast(Type::i64, out.emit(blocks_before, Type::i32));
            return without_overflow(out, Op::multiply, count, out.integer(Type::i64, block_threads));
        };
        const Value before = threads_in(Op::block_index);
        const Value first = without_overflow(out, Op::add, before, out.cast(Type::i64, thread_number(out)));
        number_members(out, first, {threads_in(Op::grid_size), blocks * block_threads}, total);
        for (Member& member : members_) {
            for (int axis = old_.rank - 1; axis > 0; --axis) {
                const Value length = extent(out, axis);
                member.item[axis] = out.compute(Op::modulo, {member.item[0], length});
                member.item[0] = out.compute(Op::divide, {member.item[0], length});
            }
        }
        return {blocks, 1, 1, 1, 1, 1};
    }

    bool touches_adjoint(const Instruction& instruction) const {
        return is_global_access(old_, instruction) &&
               part_of(old_.buffers[instruction.access.buffer].source) == Part::adjoint;
    }

    bool must_follow_sums(const Instruction& instruction) const {
        return info(instruction.op).effect == Effect::control ||
               (touches_adjoint(instruction) && instruction.op != Op::atomic_add);
    }

    Instruction translate(Builder& out, Value value, const Member& member) const {
        Instruction instruction = old_[value];
        out.set_site(instruction.site);
        for (Value& operand : instruction.inputs()) operand = member.values[operand];
        if (instruction.op == Op::feed || instruction.op == Op::phi) instruction.immediate += member.first_slot;
        if (info(instruction.op).typing == Typing::memory || instruction.op == Op::forget)
            instruction.access.buffer = member.buffers[instruction.access.buffer];
        return instruction;
    }

    void copy(Builder& out, Value value, Member& member) const {
        const Instruction instruction = translate(out, value, member);
        const auto append = [&] { return out.append(instruction); };
        Value& made = member.values[value];
        if (instruction.op == Op::item_index)
            made = member.item[instruction.immediate];
        else if (member.exists == no_value || !touches_adjoint(old_[value]))
            made = append();
        else if (instruction.type == Type::none)
            when(out, member.exists, append);
        else
            made = out.branch(member.exists, out.constant(old_[value].type, 0), append);
    }

    void copy_for_all(Builder& out, Value value) {
        const Instruction& old = old_[value];
        if (is_common_sum(old_, divergence_, old)) return add_together(out, value);
        const bool merges = old.op == Op::feed || old.op == Op::phi;
        const bool is_shared =
            merges ? !divergence_.varies(slots_.phi(old.immediate)) : info(old.op).effect == Effect::control;
        for (Member& member : members_) {
            if (is_shared && &member != &members_.front())
                member.values[value] = members_.front().values[value];
            else
                copy(out, value, member);
        }
    }

    void add_together(Builder& out, Value value) {
        Instruction sum = translate(out, value, members_.front());
        sum.operands[1] = no_change(out, sum.type);
        for (const Member& member : members_) {
            const Value added = out.compute(Op::add, {sum.operands[1], member.values[old_[value].operands[1]]});
            sum.operands[1] = member.exists == no_value ? added : out.select(member.exists, added, sum.operands[1]);
        }
        const Access& where = sum.access;
        const bool may_group =
            givens_.crowd.has_warps && where.scale % size_of(sum.type) == 0 && where.offset % size_of(sum.type) == 0;
        if (!may_group) {
            out.append(sum);
            return;
        }
        std::vector<Instruction>& group =
            waiting_[{where.buffer, ancestry_.name(old_[value].operands[0]), where.scale, sum.type}];
        group.push_back(sum);
        if (group.size() == warp_size) make_sums(out);
    }

    /// A back end that has warps adds up a lone sum over them by itself.
    void make_sums(Builder& out) {
        for (const auto& [element, group] : std::exchange(waiting_, {})) {
            if (group.size() == 1)
                out.append(group.front());
            else
                add_as_warp(out, group);
        }
    }

    const Kernel old_;
    const Givens& givens_;
    const Regions regions_;
    const Slots slots_;
    const Ancestry ancestry_;
    const Lanes divergence_;
    std::vector<Member> members_;
    /// The common sums since the last branch, by buffer, index, scale and type.
    std::map<std::tuple<std::uint32_t, std::uint32_t, std::int64_t, Type>, std::vector<Instruction>> waiting_;
};

} // namespace

std::optional<std::array<std::int64_t, max_rank>> join_items(Kernel& kernel, const Givens& givens) {
    const Givens::Crowd& crowd = givens.crowd;
    if (kernel.is_grid() || (crowd.members == 1 && !crowd.has_warps) ||
        kernel.code.size() * crowd.members > most_instructions) {
        return std::nullopt;
    }
    Joiner joiner(kernel, givens);
    if (!joiner.is_possible() || !(crowd.is_eager || joiner.gains())) return std::nullopt;
    const std::array<std::int64_t, max_rank> size = joiner.fill(kernel);
    tidy(kernel);
    return size;
}

} // namespace lambent::jit::derivatives
