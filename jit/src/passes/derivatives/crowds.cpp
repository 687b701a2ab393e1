#include "jit/src/passes/derivatives/crowds.hpp"

#include "jit/src/passes/derivatives/addresses.hpp"
#include "jit/src/passes/derivatives/emit.hpp"
#include "jit/src/passes/derivatives/traffic.hpp"

namespace lambent::jit::derivatives {
namespace {

/// The buffers that get only sums of one type, of which some are common.
std::set<std::uint32_t> crowded_buffers(const Kernel& kernel, const Givens& givens) {
    const Lanes divergence = find_divergence(kernel);
    std::map<std::uint32_t, Type> types;
    for (const Instruction& sum : kernel.code) {
        if (!is_common_sum(kernel, divergence, sum)) continue;
        const Givens::Array* array = array_given(kernel.buffers[sum.access.buffer], &givens);
        if (array != nullptr && array->is_dense && !array->is_tangled && array->bytes > 0 &&
            array->bytes % size_of(sum.type) == 0 && array->bytes <= givens.crowd.most_bytes)
            types.emplace(sum.access.buffer, sum.type);
    }
    for (const Instruction& access : kernel.code) {
        const auto found = is_global_access(kernel, access) ? types.find(access.access.buffer) : types.end();
        if (found != types.end() &&
            (access.op != Op::atomic_add || access.type != found->second ||
             access.access.scale % size_of(access.type) != 0 || access.access.offset % size_of(access.type) != 0))
            types.erase(found);
    }
    std::set<std::uint32_t> buffers;
    for (const auto& [buffer, type] : types) buffers.insert(buffer);
    return buffers;
}

/// A number that rises by one from an item or thread to its neighbour.
Value neighbourly_number(Builder& out) {
    const Kernel& kernel = out.kernel();
    if (kernel.rank == 1) return out.emit(Op::item_index, Type::i64);
    // Rows and blocks start apart, since short ones would leave most columns idle.
    const auto combine = [&](Value row, std::int64_t length, Value place) {
        return out.compute(
            Op::add, {out.cast(Type::i64, place), compute_with(out, Op::multiply, out.cast(Type::i64, row), length)});
    };
    const Value row = kernel.is_grid() ? out.emit(Op::block_index, Type::i32)
                                       : out.emit(Op::item_index, Type::i64, {}, kernel.rank - 2);
    return kernel.is_grid() ? combine(row, kernel.block_threads(), thread_number(out))
                            : combine(row, warp_size, out.emit(Op::item_index, Type::i64, {}, kernel.rank - 1));
}

} // namespace

bool is_global_access(const Kernel& kernel, const Instruction& instruction) {
    return info(instruction.op).typing == Typing::memory &&
           kernel.buffers[instruction.access.buffer].space == Space::global;
}

bool is_common_sum(const Kernel& kernel, const Lanes& divergence, const Instruction& instruction) {
    return instruction.op == Op::atomic_add && is_global_access(kernel, instruction) &&
           !divergence.varies(instruction.operands[0]);
}

// At each step, half of the lanes take over one sum of a pair, and half the other. So one shuffle serves both.
void add_as_warp(Builder& out, std::span<const Instruction> sums) {
    struct Share {
        Value term, place; ///< The place counts in reals from the first of the index's element.
        Value is_own;      ///< Other lanes may end with the same total.
    };
    Instruction joint = sums.front();
    const int size = size_of(joint.type);
    const Value lane = thread_number(out);
    std::vector<Share> shares;
    for (const Instruction& sum : sums)
        shares.push_back(
            {sum.operands[1], out.integer(Type::i64, sum.access.offset / size), out.constant(Type::boolean, 1)});
    for (int distance = warp_size / 2; distance > 0; distance /= 2) {
        const Value is_low = compute_with(out, Op::equal, compute_with(out, Op::bit_and, lane, distance), 0);
        std::vector<Share> halved;
        for (std::size_t k = 0; k < shares.size(); k += 2) {
            const Share low = shares[k];
            const Share high =
                k + 1 < shares.size() ? shares[k + 1] : Share{low.term, low.place, out.constant(Type::boolean, 0)};
            const Value kept = out.select(is_low, low.term, high.term), sent = out.select(is_low, high.term, low.term);
            const Value received = out.compute(Op::shuffle_xor, {sent, out.integer(Type::i32, distance)});
            halved.push_back({out.compute(Op::add, {kept, received}), out.select(is_low, low.place, high.place),
                              out.select(is_low, low.is_own, high.is_own)});
        }
        shares = std::move(halved);
    }
    const Value element =
        compute_with(out, Op::multiply, out.cast(Type::i64, joint.operands[0]), joint.access.scale / size);
    joint.operands = {out.compute(Op::add, {element, shares.front().place}), shares.front().term, no_value, no_value};
    joint.access = {joint.access.buffer, static_cast<std::uint32_t>(size), size};
    when(out, shares.front().is_own, [&] { out.append(joint); });
}

void spread_sums(Kernel& kernel, const Givens& givens) {
    const std::int64_t columns = givens.crowd.columns;
    const std::set<std::uint32_t> crowded = columns > 1 ? crowded_buffers(kernel, givens) : std::set<std::uint32_t>{};
    if (crowded.empty()) return;
    for (const std::uint32_t buffer : crowded) {
        std::uint32_t& source = kernel.buffers[buffer].source;
        source = source_for(Part::columns, array_of(source) + 1);
    }
    Rewriter out(kernel);
    const Value column = compute_with(out, Op::bit_and, neighbourly_number(out), columns - 1);
    for (Value value = 0; value < out.old().size(); ++value) {
        Instruction sum = out.translate(value);
        if (sum.op == Op::atomic_add && crowded.contains(sum.access.buffer)) {
            const int size = size_of(sum.type);
            const Value row = compute_with(out, Op::multiply, out.cast(Type::i64, sum.operands[0]),
                                           sum.access.scale / size * columns);
            sum.operands[0] = out.compute(Op::add, {row, column});
            sum.access = {sum.access.buffer, static_cast<std::uint32_t>(size), size, sum.access.offset * columns};
        }
        out.map(value, out.append(sum));
    }
    place_addresses(kernel);
}

} // namespace lambent::jit::derivatives
