#include "backends/src/cuda/compiler/tiles/expansion.hpp"

#include "jit/src/passes/tiles/tiles.hpp"

#include <algorithm>

namespace lambent::backends::cuda {

using namespace jit;
using tiles::round_up;

std::optional<Factors> factors_of(const Kernel& kernel, Value product) {
    if (kernel[product].op != Op::tile_product || kernel.block_threads() % warp_size != 0) return std::nullopt;
    switch (kernel[kernel[product].operands[1]].type) {
    case Type::u16: return TileForm::of(kernel[product]).is_bfloat16 ? Factors::bfloat16 : Factors::half;
    case Type::i8: return Factors::int8;
    case Type::f64: return Factors::f64;
    default: return kernel.math == Math::fast ? std::optional(Factors::tf32) : std::nullopt;
    }
}

bool suits_groups(const Kernel& kernel, int warps_across) {
    const int warps_down = kernel.block_threads() / warp_size / warps_across;
    bool has_use = false;
    for (Value value = 0; value < kernel.code.size(); ++value) {
        if (factors_of(kernel, value).value_or(Factors::f64) > Factors::int8) continue;
        if (2 * TileForm::of(kernel[value]).extents[0] <= tiles::Deal::chunk * warps_down) return false;
        has_use = true;
    }
    return has_use && warps_down % group_warps == 0;
}

CoreExpansion::CoreExpansion(Kernel& kernel, int capability, const Schedule& schedule, std::int64_t shared_bytes,
                             Cores& cores)
    : Spread(kernel, schedule.warps_across, shared_bytes), capability_(capability), schedule_(schedule), cores_(cores),
      ranges_(find_ranges(original)), loops_(original, ranges_) {
    for (Value value = 0; value < original.code.size(); ++value) {
        if (original[value].op == Op::tile_product) plan_product(value);
    }
    for (auto& [loop, pipeline] : pipelines_) plan_pipeline(loop, pipeline);
}

bool CoreExpansion::is_pipelined() const {
    return std::ranges::any_of(pipelines_, [](const auto& entry) { return !entry.second.streams.empty(); });
}

void CoreExpansion::plan_product(Value product) {
    constexpr std::int64_t register_bytes = 256 << 10;
    const auto [rows, columns] = TileForm::of(original[product]).extents;
    if (const std::int64_t bytes = std::int64_t{rows} * columns * size_of(original[product].type);
        bytes > register_bytes)
        throw TilesTooLarge(original[product].site, bytes, register_bytes, "registers");
    const std::optional<Factors> factors = factors_of(original, product);
    if (!factors || capability_ < first_with_cores) return;

    Product& plan = products_[product] = {.factors = *factors};
    plan.is_by_groups = capability_ == hopper && *factors <= Factors::int8 && suits_groups(original, layout[1].warps);
    for (int side = 0; side < 2; ++side) {
        const Supply& supply = plan.supplies[side] = plan_supply(product, side, *factors);
        // Groups transpose only factors of 16 bits.
        plan.is_by_groups &= *factors != Factors::int8 || supply.staged.major == supply.factor.inner;
    }
    for (int side = 0; side < 2; ++side) shape_supply(plan.supplies[side], plan.is_by_groups, side);
    if (const Value loop = shapes.loop_around(product); loop != no_value) pipelines_.try_emplace(loop);
}

CoreExpansion::Supply CoreExpansion::plan_supply(Value product, int side, Factors factors) const {
    Supply supply{factor_of(product, side)};
    Factor& factor = supply.factor;
    const Instruction& made = original[factor.tile];
    const int outer = 1 - factor.inner, depth = factor.extents[factor.inner];
    Staged& staged = supply.staged;
    staged = {.type = made.type, .major = factors == Factors::int8 ? factor.inner : 1, .is_swizzled = true};
    staged.extents[outer] = layout[side].padded(factor.extents[outer]);
    staged.extents[factor.inner] = round_up(depth, depth_of(factors));

    const bool is_held = shapes.is_tile(factor.tile) && !is_lazy(factor.tile);
    if (is_held && side == 0 && factor.inner == 1 && layout[1].warps == 1 && factors != Factors::int8) {
        supply.way = Way::registers;
    } else if (factor.extents[outer] == 1) {
        factor.extents[outer] = staged.extents[outer]; // Every thread is to get the product's one line.
    } else if (made.op == Op::tile_load && !is_held) {
        const std::optional<int> axis = direct_axis(factor.tile);
        supply.is_direct = axis && depth % depth_of(factors) == 0 && shapes.extents(factor.tile) == factor.extents;
        if (supply.is_direct)
            staged.major = *axis;
        else if (factors != Factors::int8 && original[axis_of(factor.tile, 1)[2]].op != Op::constant)
            staged.major = 0; // Most likely it is a transposed array.
    }
    return supply;
}

void CoreExpansion::shape_supply(Supply& supply, bool is_by_groups, int side) const {
    constexpr int narrowest = 32, widest = 128;
    Staged& staged = supply.staged;
    const int size = size_of(staged.type);
    int& width = staged.extents[staged.major];
    // The part that a group reads must start a panel.
    const bool is_parted = is_by_groups && staged.major != supply.factor.inner;
    const int part = !is_parted ? width : side == 0 ? group_warps * tiles::Deal::chunk : width / layout[1].warps;
    width = round_up(width, narrowest / size);
    for (staged.span = widest; staged.span > narrowest && part * size % staged.span != 0;) staged.span /= 2;
}

void CoreExpansion::begin() {
    if (capability_ >= first_with_cores) cores_.open(*this, arena);
    if (std::ranges::any_of(products_, [](const auto& entry) { return entry.second.is_by_groups; })) {
        const Term warp = term(emit(Op::shuffle, Type::i32, {thread / warp_size, number(0)})) & (warp_size - 1);
        warp_ = {warp % layout[0].warps, warp / layout[0].warps};
    }
    if (schedule_.band == 1) return;
    const auto read = [&](Op op, std::uint64_t axis) { return term(emit(op, Type::i32, {}, axis)); };
    const Term across = read(Op::grid_size, 0), down = read(Op::grid_size, 1);
    const Term order = (read(Op::block_index, 1) * across) + read(Op::block_index, 0);
    const Term top = order / (across * schedule_.band) * schedule_.band, within = order % (across * schedule_.band);
    const Term height = (down - top).with(Op::min, schedule_.band);
    const auto bounded = [&](Term index) {
        return index.with(Op::max, 0).with(Op::min, (small_limit / original.block_threads()) - 1);
    };
    block_ = {bounded(within / height), bounded(top + (within % height))};
}

void CoreExpansion::pass_on(Value value) {
    const Instruction& instruction = original[value];
    if (instruction.op == Op::block_index && instruction.immediate < 2 && schedule_.band > 1)
        map(value, block_[instruction.immediate]);
    else
        keep(value);
}

Value CoreExpansion::fold_pair(Fold fold, Value a, Value b) {
    const bool has_instruction = fold != Fold::sum && type_of(a) == Type::f32 && capability_ >= first_with_cores;
    return has_instruction ? cores_.extreme(fold, a, b) : combine(fold, a, b);
}

} // namespace lambent::backends::cuda
