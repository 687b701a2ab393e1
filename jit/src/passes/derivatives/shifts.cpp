// An index is a straight line between two coordinates at which each operation takes the same way. So a few halvings
// find its pieces, however long the axis is.

#include "jit/src/passes/derivatives/shifts.hpp"

#include "jit/src/evaluate.hpp"

#include <algorithm>
#include <map>

namespace lambent::jit::derivatives {
namespace {

constexpr std::size_t most_distances = 8, most_operations = 64;

class Function {
public:
    Function(const Kernel& kernel, const Ancestry& ancestry) : kernel_(kernel), ancestry_(ancestry) {}

    /// Gathers the operations of a value, and says whether they are all of those that keep lines straight.
    bool take(Value value) {
        if (ancestry_.bits(value) || operations_.contains(value)) return true;
        const Instruction& made = kernel_[value];
        operations_.insert(value);
        if (is_real(made.type) || operations_.size() > most_operations || !is_piecewise(made)) return false;
        return std::ranges::all_of(made.inputs(), [&](Value operand) { return take(operand); });
    }

    struct Point {
        std::int64_t coordinate, index;
        std::vector<std::uint64_t> ways;
    };

    Point at(std::int64_t coordinate) const {
        Point point{coordinate, 0, {}};
        std::map<Value, std::uint64_t> bits;
        for (const Value value : operations_) {
            const Instruction& made = kernel_[value];
            std::array<std::uint64_t, 3> given{};
            std::array<std::int64_t, 3> numbers{};
            for (std::size_t k = 0; k < made.inputs().size(); ++k) {
                const Value operand = made.operands[k];
                given[k] = ancestry_.bits(operand) ? *ancestry_.bits(operand) : bits.at(operand);
                numbers[k] = integer_value(kernel_[operand].type, given[k]);
            }
            bits[value] =
                made.op == Op::item_index
                    ? coordinate
                    : evaluator(made.op, made.type, kernel_[made.operands[0]].type)(given[0], given[1], given[2]);
            point.index = integer_value(made.type, bits[value]);
            point.ways.push_back(made.type == Type::boolean ? bits[value] : 0);
            point.ways.push_back(way_of(made.op, numbers[0], numbers[1], point.index));
            point.ways.push_back(point.index < 0 && !is_signed(made.type) ? 1 : 0);
        }
        return point;
    }

private:
    bool is_piecewise(const Instruction& made) const {
        const auto known = [&](int k) { return ancestry_.bits(made.operands[k]); };
        switch (made.op) {
        case Op::multiply: return known(0) || known(1);
        case Op::divide:
        case Op::modulo:
        case Op::shift_right: return known(1).has_value();
        case Op::bit_and: return made.type == Type::boolean || (known(1) && std::has_single_bit(*known(1) + 1));
        case Op::bit_or:
        case Op::bit_xor:
        case Op::bit_not: return made.type == Type::boolean;
        case Op::cast: return made.type != Type::boolean;
        default:
            return made.op == Op::item_index || made.op == Op::select || info(made.op).typing == Typing::number ||
                   info(made.op).typing == Typing::compare;
        }
    }

    /// A number that changes wherever the result bends or jumps.
    static std::uint64_t way_of(Op op, std::int64_t a, std::int64_t b, std::int64_t result) {
        const std::uint64_t x = a, y = b, z = result;
        switch (op) {
        case Op::item_index:
        case Op::select: return 0;
        case Op::add: return z - (x + y);
        case Op::subtract: return z - (x - y);
        case Op::multiply: return z - (x * y);
        case Op::negate: return z + x;
        case Op::divide:
        case Op::shift_right: return z;
        case Op::modulo:
        case Op::bit_and:
        case Op::cast: return x - z;
        default: return a < b ? 1 : a > b ? 2 : 0;
        }
    }

    const Kernel& kernel_;
    const Ancestry& ancestry_;
    std::set<Value> operations_;
};

} // namespace

std::optional<Shifts> find_shifts(const Kernel& kernel, const Ancestry& ancestry, Value index, std::int64_t extent) {
    Function function(kernel, ancestry);
    if (!function.take(index)) return std::nullopt;
    Shifts shifts{{}, small_limit, -small_limit};
    std::vector<std::pair<std::int64_t, std::int64_t>> pending{{0, extent - 1}}, images;
    for (int budget = 1000; !pending.empty(); --budget) {
        const Function::Point first = function.at(pending.back().first), last = function.at(pending.back().second);
        pending.pop_back();
        if (budget == 0 || std::max(first.index, last.index) > small_limit ||
            std::min(first.index, last.index) < -small_limit)
            return std::nullopt;
        shifts.distances.insert({first.index - first.coordinate, last.index - last.coordinate});
        shifts.lowest = std::min({shifts.lowest, first.index, last.index});
        shifts.highest = std::max({shifts.highest, first.index, last.index});
        if (shifts.distances.size() > most_distances) return std::nullopt;
        if (first.ways == last.ways && last.index - first.index == last.coordinate - first.coordinate) {
            images.emplace_back(first.index, last.index);
            continue;
        }
        const std::int64_t middle = (first.coordinate + last.coordinate) / 2;
        pending.insert(pending.end(), {{first.coordinate, middle}, {middle + 1, last.coordinate}});
    }
    std::ranges::sort(images);
    const auto meet = [](const auto& a, const auto& b) { return a.second >= b.first; };
    shifts.is_one_to_one = std::ranges::adjacent_find(images, meet) == images.end();
    return shifts;
}

} // namespace lambent::jit::derivatives
