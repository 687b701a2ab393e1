#include "tools/src/leeway.hpp"

#include "jit/src/regions.hpp"

#include <algorithm>
#include <utility>

namespace lambent::tools {
namespace {

using namespace jit;
using Level = Leeway::Level;

class Spread {
public:
    explicit Spread(const Kernel& kernel)
        : kernel_(kernel), values_(kernel.code.size()), slots_(kernel.slot_count), buffers_(kernel.buffers.size()) {}

    // Levels only rise, so the sweeps end.
    std::vector<Leeway> run() && {
        while (std::exchange(changed_, false)) {
            for (Value value = 0, depth = 0; value < kernel_.code.size(); ++value) {
                if (begins_region(kernel_[value].op) && depth++ == 0) outermost_ = value;
                if (kernel_[value].op == Op::end) --depth;
                visit(value);
            }
        }
        return std::move(buffers_);
    }

private:
    void raise(Leeway& known, Leeway found) {
        if (found.level <= known.level) return;
        known = found;
        changed_ = true;
    }

    /// A last bit can turn a decision, an index or a conversion to an integer.
    static Leeway decisive(Leeway leeway) {
        return leeway.level > Level::sign_of_zero ? Leeway{Level::anything, leeway.cause} : Leeway{};
    }

    Leeway rounding(Value value) const {
        return {kernel_[value].type == Type::f32 ? Level::float_rounding : Level::double_rounding, value};
    }

    void visit(Value value) {
        const Instruction& instruction = kernel_[value];
        const Op op = instruction.op;
        const Typing typing = info(op).typing;
        Leeway& result = values_[value];
        for (const Value operand : instruction.inputs()) {
            const bool decides = typing == Typing::compare ||
                                 (op == Op::cast && is_real(kernel_[operand].type) && !is_real(instruction.type));
            const bool rounds = op >= Op::floor && op <= Op::rint;
            raise(result, decides || rounds ? decisive(values_[operand]) : values_[operand]);
        }
        if (is_real(instruction.type)) {
            const bool computes = typing == Typing::number || typing == Typing::real;
            if (typing == Typing::inexact || op == Op::tile_product || (computes && kernel_.math == Math::fast))
                raise(result, rounding(value));
            if (op == Op::min || op == Op::max || op == Op::tile_reduce) raise(result, {Level::sign_of_zero, value});
        }
        if (op == Op::begin_if && result.level == Level::anything && outermost_ < undecided_from_) {
            undecided_from_ = outermost_;
            control_ = result;
            changed_ = true;
        }
        if (op == Op::feed) raise(slots_[instruction.immediate], value > undecided_from_ ? control_ : result);
        if (op == Op::phi) raise(result, slots_[instruction.immediate]);
        if (is_access(op)) access(value);
    }

    void access(Value value) {
        const Instruction& instruction = kernel_[value];
        const Op op = instruction.op;
        const std::uint32_t number = instruction.access.buffer;
        if (writes_memory(op)) {
            if (value > undecided_from_) raise(buffers_[number], control_);
            for (const Value operand : instruction.inputs()) raise(buffers_[number], values_[operand]);
            if (op == Op::atomic_add && is_real(instruction.type))
                raise(buffers_[number], rounding(value));
            else if (is_combining(op) && is_real(instruction.type))
                raise(buffers_[number], {Level::sign_of_zero, value});
            else if (is_atomic(op) && !is_combining(op))
                raise(buffers_[number], {Level::anything, value});
            for (std::size_t other = 0; kernel_.buffers[number].aliased && other < buffers_.size(); ++other) {
                if (kernel_.buffers[other].aliased) raise(buffers_[other], buffers_[number]);
            }
        }
        raise(values_[value], is_atomic(op) ? Leeway{Level::anything, value} : buffers_[number]);
    }

    const Kernel& kernel_;
    std::vector<Leeway> values_, slots_, buffers_;
    Value outermost_ = 0;
    Value undecided_from_ = no_value; ///< From here on, devices may take different ways.
    Leeway control_;
    bool changed_ = true;
};

} // namespace

std::vector<Leeway> find_leeway(const Kernel& kernel) { return Spread(kernel).run(); }

std::string describe_cause(const Kernel& kernel, const Leeway& leeway) {
    const Op op = kernel[leeway.cause].op;
    if (is_atomic(op)) return "the order of " + std::string(info(op).name);
    if (op == Op::tile_product) return "the order in which mma adds";
    const bool is_own = info(op).typing == Typing::inexact || leeway.level == Level::sign_of_zero;
    return is_own ? std::string(info(op).name) : "Math::fast";
}

} // namespace lambent::tools
