#include "jit/src/lanes.hpp"

#include "jit/src/regions.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>
#include <utility>

namespace lambent::jit {
namespace {

using Kind = Shape::Kind;

constexpr int most_zero_bits = 31;

/// Nothing is assumed about edges that lie fewer packets apart than this.
constexpr std::int64_t fewest_packets_between_edges = 8;

int zero_bits_of(std::uint64_t bits) { return std::min(std::countr_zero(bits), most_zero_bits); }

Shape make_shape(Kind kind, std::int64_t stride, int zero_bits) {
    if (kind == Kind::varying || std::abs(stride) > longest_stride) return {};
    return {kind, stride, kind == Kind::strided ? std::min(zero_bits, most_zero_bits) : 0};
}

Shape only_likely(Shape shape) { return make_shape(std::max(shape.kind, Kind::likely), shape.stride, 0); }

/// The shape of a value that is one of two, where every lane makes the same choice.
Shape either(Shape a, Shape b) {
    const Kind kind = std::max(a.kind, b.kind);
    if (a.stride == b.stride) return make_shape(kind, a.stride, std::min(a.zero_bits, b.zero_bits));
    if (a.stride != 0 && b.stride != 0) return {};
    return only_likely({kind, a.stride + b.stride});
}

/// The shape of a value for which each lane chooses among values of this shape.
Shape mixed(Shape shape) { return shape.stride == 0 ? Shape{} : only_likely(shape); }

class Analysis {
public:
    Analysis(const Kernel& kernel, std::span<const Range> ranges, const Packing& packing)
        : kernel_(kernel), ranges_(ranges), packing_(packing), regions_(kernel.code), slots_(kernel.slot_count),
          origins_(kernel.code.size()), written_(written_buffers(kernel)),
          lanes_{std::vector<Shape>(kernel.code.size()), std::vector<Flow>(kernel.code.size())} {}

    // Slots and flows start at their best and only get worse, so the sweeps end.
    Lanes run() && {
        while (std::exchange(changed_, false)) sweep();
        return std::move(lanes_);
    }

private:
    struct Slot {
        std::optional<Shape> shape;
        bool read = false; ///< Its phi has been visited, so a change calls for another sweep.
    };

    /// What an integer or boolean is computed from. A value has the last of its operands' origins.
    enum class Origin : std::uint8_t { launch, place, other };

    void sweep() {
        lanes_.assumptions.clear();
        for (Slot& slot : slots_) slot.read = false;
        bool divergent_merge = false;
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            const Instruction& instruction = kernel_[value];
            origins_[value] = origin_of(instruction);
            switch (instruction.op) {
            case Op::begin_if: lanes_.flows[value].diverges |= !shape(instruction, 0).is_uniform(); break;
            case Op::begin_loop: divergent_merge = !packing_.in_step && lanes_.parts(value); break;
            case Op::end: {
                const Flow flow = lanes_.flows[regions_.parent(value)];
                divergent_merge = flow.diverges || (flow.loses && !packing_.in_step);
                break;
            }
            case Op::leave: escape(value, instruction.operands[0]); break;
            case Op::exit: escape(value, no_value); break;
            case Op::feed: feed(slots_[instruction.immediate], shape(instruction, 0)); break;
            case Op::phi: {
                Slot& slot = slots_[instruction.immediate];
                slot.read = true;
                const Shape fed = slot.shape.value_or(Shape{});
                lanes_.shapes[value] = divergent_merge ? mixed(fed) : fed;
                break;
            }
            default:
                lanes_.shapes[value] = find_shape(instruction);
                if (packing_.may_assume && origins_[value] == Origin::place) try_assuming(value);
            }
        }
    }

    Origin origin_of(const Instruction& instruction) const {
        if (info(instruction.op).effect != Effect::none || is_real(instruction.type)) return Origin::other;
        Origin origin =
            instruction.op == Op::item_index || instruction.op == Op::block_index ? Origin::place : Origin::launch;
        for (const Value operand : instruction.inputs()) origin = std::max(origin, origins_[operand]);
        return origin;
    }

    void try_assuming(Value value) {
        if (lanes_.shapes[value].is_strided()) return;
        const Instruction& instruction = kernel_[value];
        const auto moves = [this](Value operand) { return !lanes_.shapes[operand].is_uniform(); };
        if (std::ranges::count_if(instruction.inputs(), moves) != 1) return;
        const auto number =
            static_cast<int>(std::ranges::find_if(instruction.inputs(), moves) - instruction.inputs().begin());
        const Value position = instruction.operands[number];
        const Shape moving = lanes_.shapes[position];
        const std::int64_t spacing = fewest_packets_between_edges * packing_.width;
        const std::int64_t far = spacing * std::abs(moving.stride);
        if (!moving.is_strided() || ranges_[position].within(-far, far) || size_of(kernel_[position].type) < 4) return;

        const std::optional<std::int64_t> stride =
            stride_between_edges(kernel_, instruction, number, moving.stride, spacing);
        if (!stride) return;
        lanes_.shapes[value] = {Kind::strided, *stride, 0};
        lanes_.assumptions.push_back(value);
    }

    void feed(Slot& slot, Shape shape) {
        const Shape merged = slot.shape ? either(*slot.shape, shape) : shape;
        changed_ |= slot.read && merged != slot.shape;
        slot.shape = merged;
    }

    void escape(Value from, Value target) {
        bool parted = false;
        for (Value region = regions_.parent(from); region != target; region = regions_.parent(region)) {
            parted |= lanes_.flows[region].diverges;
            if (parted && !std::exchange(lanes_.flows[region].loses, true)) changed_ |= !packing_.in_step;
        }
        if (parted && target != no_value && !std::exchange(lanes_.flows[target].diverges, true)) changed_ = true;
    }

    Shape shape(const Instruction& instruction, int operand) const {
        return lanes_.shapes[instruction.operands[operand]];
    }

    /// A constant operand, read as signed.
    std::optional<std::int64_t> constant(const Instruction& instruction, int operand) const {
        const Instruction& source = kernel_[instruction.operands[operand]];
        if (source.op != Op::constant) return std::nullopt;
        return integer_value(source.type == Type::u32 ? Type::i32 : source.type, source.immediate);
    }

    /// A number of low bits, all zero in the base, outside which the lanes agree; if there is one.
    std::optional<int> lane_bits(Shape shape) const {
        if (!shape.is_strided() || shape.stride < 0) return std::nullopt;
        const int bits = std::bit_width(static_cast<std::uint64_t>(shape.stride * (packing_.width - 1)));
        return bits <= shape.zero_bits ? std::optional(bits) : std::nullopt;
    }

    Shape find_shape(const Instruction& instruction) const {
        switch (instruction.op) {
        case Op::constant: return Shape::uniform(zero_bits_of(instruction.immediate));
        case Op::parameter: return Shape::uniform(zero_bits_of(kernel_.parameters[instruction.immediate].multiple_of));
        case Op::item_index:
        case Op::thread_index: return packing_.axes[instruction.immediate];
        case Op::load:
        case Op::atomic_load: {
            const Buffer& buffer = kernel_.buffers[instruction.access.buffer];
            const bool may_change = written_[instruction.access.buffer] || buffer.aliased || instruction.op != Op::load;
            const bool is_own = packing_.in_step ? buffer.space == Space::local : may_change;
            return !is_own && shape(instruction, 0).is_uniform() ? Shape::uniform() : Shape{};
        }
        case Op::checked_index:
        case Op::checked_place: return shape(instruction, 2);
        case Op::ballot: return packing_.is_warp ? Shape::uniform() : Shape{};
        case Op::shuffle: return packing_.is_warp && shape(instruction, 1).is_uniform() ? Shape::uniform() : Shape{};
        default: break;
        }
        if (info(instruction.op).effect != Effect::none) return {};
        if (instruction.op == Op::less || instruction.op == Op::less_equal) {
            // Both `i < n` and `n <= i` change their answer at n, which may be known to lie between two packets.
            const int index = instruction.op == Op::less ? 0 : 1;
            if (never_straddles(shape(instruction, index), shape(instruction, 1 - index))) return Shape::uniform();
        }

        Shape result = is_integer(instruction.type) ? integer_shape(instruction) : Shape{};
        const auto is_uniform = [this](Value operand) { return lanes_.shapes[operand].is_uniform(); };
        if (!result.is_uniform() && std::ranges::all_of(instruction.inputs(), is_uniform)) result = Shape::uniform();
        return result;
    }

    Shape integer_shape(const Instruction& instruction) const {
        if (instruction.inputs().empty()) return {};
        const Shape a = shape(instruction, 0);
        const Shape b = instruction.inputs().size() > 1 ? shape(instruction, 1) : Shape::uniform();
        const Kind kind = std::max(a.kind, b.kind);
        switch (instruction.op) {
        case Op::add: return make_shape(kind, a.stride + b.stride, std::min(a.zero_bits, b.zero_bits));
        case Op::subtract: return make_shape(kind, a.stride - b.stride, std::min(a.zero_bits, b.zero_bits));
        case Op::negate: return make_shape(kind, -a.stride, a.zero_bits);
        case Op::bit_not: return make_shape(kind, -a.stride, 0);
        case Op::multiply:
            if (const auto factor = constant(instruction, 1)) return scaled(a, *factor);
            if (const auto factor = constant(instruction, 0)) return scaled(b, *factor);
            return a.stride == 0 && b.stride == 0 ? make_shape(kind, 0, a.zero_bits + b.zero_bits) : Shape{};
        case Op::shift_left: {
            const auto count = constant(instruction, 1);
            return count && *count >= 0 && *count < 32 ? scaled(a, std::int64_t{1} << *count) : Shape{};
        }
        case Op::shift_right: {
            const auto count = constant(instruction, 1);
            if (!count || *count < 0 || *count >= 32) return {};
            return quotient(a, Shape::uniform(static_cast<int>(*count)), std::int64_t{1} << *count, true);
        }
        case Op::divide: return quotient(a, b, constant(instruction, 1), is_natural(instruction, 0));
        case Op::modulo: return rest(a, b, constant(instruction, 1), is_natural(instruction, 0));
        case Op::bit_and:
            return a.is_uniform() ? masked(b, a, constant(instruction, 0)) : masked(a, b, constant(instruction, 1));
        case Op::min:
        case Op::max: return mixed(either(a, b));
        case Op::select: {
            const Shape chosen = either(b, shape(instruction, 2));
            return a.is_uniform() ? chosen : mixed(chosen);
        }
        case Op::cast:
        case Op::bit_cast: return converted(instruction);
        default: return {};
        }
    }

    static Shape scaled(Shape shape, std::int64_t factor) {
        if (shape.stride != 0 && (factor > longest_stride || factor < -longest_stride)) return {};
        return make_shape(shape.kind, shape.stride * factor,
                          shape.zero_bits + zero_bits_of(static_cast<std::uint64_t>(factor)));
    }

    bool is_natural(const Instruction& instruction, int operand) const {
        return !is_signed(instruction.type) || ranges_[instruction.operands[operand]].lowest >= 0;
    }

    /// Whether a multiple of `divisor` never falls strictly inside a packet of `dividend`.
    bool never_straddles(Shape dividend, Shape divisor) const {
        const std::optional<int> bits = lane_bits(dividend);
        return bits && divisor.is_uniform() && divisor.zero_bits >= *bits;
    }

    /// Whether packets of `dividend` usually lie between two multiples of `divisor`.
    bool seldom_straddles(Shape dividend, Shape divisor, std::optional<std::int64_t> known) const {
        const std::int64_t span = std::abs(dividend.stride) * packing_.width;
        return dividend.kind != Kind::varying && divisor.is_uniform() && (!known || *known >= span);
    }

    Shape quotient(Shape dividend, Shape divisor, std::optional<std::int64_t> known, bool rounds_down) const {
        if (rounds_down && never_straddles(dividend, divisor)) return Shape::uniform();
        return seldom_straddles(dividend, divisor, known) ? only_likely(Shape::uniform()) : Shape{};
    }

    Shape rest(Shape dividend, Shape divisor, std::optional<std::int64_t> known, bool rounds_down) const {
        if (rounds_down && never_straddles(dividend, divisor)) {
            return make_shape(Kind::strided, dividend.stride, std::min(dividend.zero_bits, divisor.zero_bits));
        }
        return seldom_straddles(dividend, divisor, known) ? only_likely(dividend) : Shape{};
    }

    Shape masked(Shape shape, Shape mask, std::optional<std::int64_t> known) const {
        if (!mask.is_uniform()) return {};
        const int zero_bits = std::max(shape.zero_bits, mask.zero_bits);
        if (never_straddles(shape, mask)) return Shape::uniform(zero_bits);
        if (!known) return only_likely(shape);
        const int kept = std::countr_one(static_cast<std::uint64_t>(*known));
        if (const auto bits = lane_bits(shape); bits && kept >= *bits) return {Kind::strided, shape.stride, zero_bits};
        const std::int64_t period = std::int64_t{1} << std::min(kept, most_zero_bits);
        return seldom_straddles(shape, mask, period) ? only_likely(shape) : Shape{};
    }

    Shape converted(const Instruction& instruction) const {
        const Value operand = instruction.operands[0];
        const Type from = kernel_[operand].type;
        const Shape source = lanes_.shapes[operand];
        if (!is_integer(from) || size_of(from) < 4 || size_of(instruction.type) < 4) return {};
        if (size_of(instruction.type) <= size_of(from) || lane_bits(source)) return source;

        // Widening keeps the stride only if no lane, active or not, can lie across a wrap from an active one.
        const std::int64_t span = source.stride * (packing_.width - 1);
        const std::int64_t lowest = is_signed(from) ? std::numeric_limits<std::int32_t>::min() : 0;
        const std::int64_t highest = lowest + std::numeric_limits<std::uint32_t>::max();
        const bool apart = ranges_[operand].within(lowest + std::max<std::int64_t>(span, 0),
                                                   highest + std::min<std::int64_t>(span, 0));
        return apart ? source : only_likely(source);
    }

    const Kernel& kernel_;
    std::span<const Range> ranges_;
    const Packing& packing_;
    Regions regions_;
    std::vector<Slot> slots_;
    std::vector<Origin> origins_;
    std::vector<bool> written_;
    Lanes lanes_;
    bool changed_ = true;
};

} // namespace

Packing Packing::along(int axis, int width) {
    Packing packing{.width = width};
    packing.axes.fill(Shape::uniform());
    packing.axes[axis] = {Kind::strided, 1, std::countr_zero(static_cast<unsigned>(width))};
    return packing;
}

std::optional<std::int64_t> stride_between_edges(const Kernel& kernel, const Instruction& instruction, int moving,
                                                 std::int64_t stride, std::int64_t spacing) {
    const Op op = instruction.op;
    if (info(op).typing == Typing::compare) return 0;
    if (op == Op::min || op == Op::max || op == Op::select) return stride;
    if (op == Op::cast && size_of(instruction.type) == 8) return stride;
    if (instruction.inputs().size() != 2 || moving != 0) return std::nullopt;

    const std::int64_t far = spacing * std::abs(stride);
    const Instruction& other = kernel[instruction.operands[1]];
    const bool is_known = other.op == Op::constant;
    const std::int64_t known = integer_value(other.type, other.immediate);
    if ((op == Op::divide || op == Op::modulo) && (!is_known || known >= far)) return op == Op::divide ? 0 : stride;
    if (!is_known || known < 0) return std::nullopt;
    if (op == Op::bit_and && std::has_single_bit(other.immediate + 1) && known >= far - 1) return stride;
    if (op == Op::shift_right && known < 32 && (std::int64_t{1} << known) >= far) return 0;
    return std::nullopt;
}

Lanes find_lanes(const Kernel& kernel, std::span<const Range> ranges, const Packing& packing) {
    const std::size_t count = kernel.code.size();
    if (packing.width == 1) return {std::vector(count, Shape::uniform()), std::vector<Flow>(count)};
    return Analysis(kernel, ranges, packing).run();
}

Lanes find_divergence(const Kernel& kernel) {
    Packing threads{.width = warp_size, .in_step = false};
    for (int axis = 0; axis < 3 && kernel.is_grid(); ++axis) {
        if (kernel.block[axis] == 1) threads.axes[axis] = Shape::uniform();
    }
    return find_lanes(kernel, std::vector<Range>(kernel.code.size()), threads);
}

} // namespace lambent::jit
