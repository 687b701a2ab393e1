#include "jit/src/verify.hpp"

#include "jit/src/regions.hpp"
#include "jit/src/text.hpp"
#include "jit/src/tile_forms.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace lambent::jit {
namespace {

constexpr bool is_number(Type type) { return size_of(type) >= 4; }
constexpr bool is_wide_integer(Type type) { return is_number(type) && is_integer(type); }
constexpr bool is_index(Type type) { return type == Type::i32 || type == Type::i64; }

class Verifier {
public:
    Verifier(const Kernel& kernel, std::string_view after) : kernel_(kernel), after_(after) {}

    void run() {
        check_header();
        check_scopes();
        for (at_ = 0; at_ < kernel_.code.size(); ++at_) check_types(kernel_[at_]);
        check_merges();
    }

private:
    void require(bool holds, std::string_view rule) const {
        if (holds) return;
        const std::string where =
            at_ < kernel_.code.size() ? fmt::format("\n  at {}: {}", at_, print(kernel_, at_)) : "";
        throw InternalError(fmt::format("invalid IR after {}: {}{}", after_, rule, where));
    }

    void check_header() const {
        require(kernel_.rank >= 0 && kernel_.rank <= max_rank, "the rank is out of range");
        require(std::ranges::min(kernel_.block) >= 1, "a block has at least one thread along each axis");
        for (const Parameter& parameter : kernel_.parameters) {
            require(is_number(parameter.type), "a parameter has 32 or 64 bits");
            require(parameter.lowest <= parameter.highest && parameter.multiple_of != 0,
                    "a parameter's facts allow no value");
        }
        for (const Buffer& buffer : kernel_.buffers) {
            require(std::has_single_bit(buffer.alignment), "a buffer's alignment is a power of two");
            require(buffer.bytes >= 0, "a buffer's size is not negative");
            require(buffer.space != Space::constant || std::ssize(buffer.contents) == buffer.bytes,
                    "a constant buffer has as many bytes as its contents");
        }
    }

    /// Regions nest, and each operand is visible where it is used.
    void check_scopes() {
        std::vector<bool> visible(kernel_.code.size());
        std::vector<Value> in_scope;
        struct Open {
            Value region;
            bool has_else;
        };
        std::vector<Open> open;
        for (at_ = 0; at_ < kernel_.code.size(); ++at_) {
            const Instruction& instruction = kernel_[at_];
            const Op op = instruction.op;
            for (const Value operand : instruction.inputs()) {
                require(operand < at_ && visible[operand], "an operand is not visible here");
                const Op made_by = kernel_[operand].op;
                require(op == Op::leave ? made_by == Op::begin_loop || made_by == Op::begin_block
                                        : kernel_[operand].type != Type::none,
                        op == Op::leave ? "only a loop or a block can be left" : "an operand has no value");
                require((op == Op::result) == (info(made_by).typing == Typing::several),
                        "only a result uses an operation that has several, and it uses no other");
            }
            const bool ends_arm = op == Op::begin_else || op == Op::end;
            require(at_ == 0 || ends_arm || !is_terminator(kernel_[at_ - 1].op), "nothing follows a leave or an exit");
            if (ends_arm) {
                require(!open.empty(), "no region is open");
                for (; in_scope.back() != open.back().region; in_scope.pop_back()) visible[in_scope.back()] = false;
                if (op == Op::end) {
                    visible[open.back().region] = false;
                    open.pop_back();
                } else {
                    require(kernel_[open.back().region].op == Op::begin_if && !open.back().has_else,
                            "an else belongs to an if, once");
                    open.back().has_else = true;
                }
            } else {
                visible[at_] = true;
                in_scope.push_back(at_);
                if (begins_region(op)) open.push_back({at_, false});
            }
        }
        require(open.empty(), "a region has no end");
    }

    Type operand(std::size_t index) const { return kernel_[kernel_[at_].operands[index]].type; }

    bool operands_are(Type type, std::size_t first = 0) const {
        return std::ranges::all_of(kernel_[at_].inputs().subspan(first),
                                   [&](Value value) { return kernel_[value].type == type; });
    }

    void check_types(const Instruction& instruction) const {
        require(well_typed(instruction), "the types do not fit the operation");
        const Op op = instruction.op;
        require(!instruction.no_overflow || is_check(op) ||
                    (is_signed(instruction.type) && (op == Op::add || op == Op::subtract || op == Op::multiply)),
                "only a check, or a signed sum, difference or product has no_overflow");
    }

    bool well_typed(const Instruction& instruction) const {
        const Type type = instruction.type;
        switch (info(instruction.op).typing) {
        case Typing::number: return is_number(type) && operands_are(type);
        case Typing::several:
        case Typing::integer: return is_wide_integer(type) && operands_are(type);
        case Typing::bits: return (is_wide_integer(type) || type == Type::boolean) && operands_are(type);
        case Typing::real:
        case Typing::inexact: return is_real(type) && operands_are(type);
        case Typing::compare: return type == Type::boolean && is_number(operand(0)) && operands_are(operand(0));
        case Typing::memory: return well_typed_access(instruction);
        case Typing::shuffle: return is_number(type) && operand(0) == type && operand(1) == Type::i32;
        case Typing::special: return well_typed_special(instruction);
        }
        return false;
    }

    const Buffer& buffer_of(const Instruction& instruction) const {
        require(instruction.access.buffer < kernel_.buffers.size(), "there is no such buffer");
        return kernel_.buffers[instruction.access.buffer];
    }

    bool well_typed_access(const Instruction& instruction) const {
        const Op op = instruction.op;
        const bool stores = op == Op::store || op == Op::atomic_store;
        const Type type = stores ? operand(1) : instruction.type;
        const std::uint32_t alignment = instruction.access.alignment;
        require(buffer_of(instruction).space != Space::constant || info(op).effect == Effect::reads,
                "a constant buffer is never written");
        require(std::has_single_bit(alignment) && alignment >= static_cast<std::uint32_t>(size_of(type)),
                "an access is aligned to a power of two, at least its size");
        if (!is_index(operand(0)) || !operands_are(type, 1) || stores != (instruction.type == Type::none)) return false;
        switch (op) {
        case Op::load:
        case Op::store: return type != Type::boolean;
        case Op::atomic_and:
        case Op::atomic_or:
        case Op::atomic_xor:
        case Op::atomic_exchange:
        case Op::atomic_compare_exchange: return is_wide_integer(type);
        default: return is_number(type);
        }
    }

    bool well_typed_special(const Instruction& instruction) const {
        const Type type = instruction.type;
        const std::uint64_t immediate = instruction.immediate;
        switch (instruction.op) {
        case Op::constant: return type != Type::none && truncate(type, immediate) == immediate;
        case Op::parameter:
            require(immediate < kernel_.parameters.size(), "there is no such parameter");
            return type == kernel_.parameters[immediate].type;
        case Op::item_index:
            require(immediate < static_cast<std::uint64_t>(kernel_.rank), "the extent has no such axis");
            return type == Type::i64 || (type == Type::i32 && kernel_.small_extent);
        case Op::thread_index:
        case Op::block_index:
        case Op::grid_size:
            require(kernel_.is_grid() && immediate < 3, "it needs a Grid, and an axis below 3");
            return type == Type::i32;
        case Op::select: return operand(0) == Type::boolean && operands_are(type, 1);
        case Op::result: return immediate < 2 && operands_are(type);
        case Op::cast:
        case Op::phi: return type != Type::none;
        case Op::bit_cast:
            return size_of(type) == size_of(operand(0)) && type != Type::boolean && operand(0) != Type::boolean;
        case Op::from_half: return type == Type::f32 && operand(0) == Type::u16;
        case Op::to_half:
        case Op::to_bfloat16: return type == Type::u16 && operand(0) == Type::f32;
        case Op::forget:
            require(buffer_of(instruction).space == Space::local, "only a local buffer can be forgotten");
            return type == Type::none;
        case Op::ballot: return type == Type::u32 && operand(0) == Type::boolean;
        case Op::begin_if: return type == Type::none && operand(0) == Type::boolean;
        case Op::checked_index:
        case Op::checked_place:
        case Op::subscript: return type == Type::i64 && operands_are(type);
        case Op::slope_by: return is_real(type) && is_real(operand(0)) && operand(1) == type;
        case Op::all_live: return type == Type::boolean;
        case Op::machine_result: return type != Type::none;
        default: return is_tile_operation(instruction.op) ? well_typed_tile(instruction) : type == Type::none;
        }
    }

    bool well_typed_tile(const Instruction& instruction) const {
        const Type type = instruction.type;
        const TileForm form = TileForm::of(instruction);
        require(kernel_.is_grid(), "a tile needs a Grid");
        require(std::ranges::min(form.extents) >= 1 && form.depth >= 1 && form.fold <= Fold::greatest,
                "a tile's form is out of range");
        switch (instruction.op) {
        case Op::tile_index: return type == Type::i32;
        case Op::tile_axis: return type == Type::i64 && operands_are(type);
        case Op::tile_transpose: return operands_are(type);
        case Op::tile_reduce: return is_number(type) && operands_are(type);
        case Op::tile_product:
            return operand(0) == type && type == product_type(operand(1)) && operand(2) == operand(1);
        default: break;
        }
        const bool stores = instruction.op == Op::tile_store;
        const Space space = buffer_of(instruction).space;
        require(space != Space::local && (space != Space::constant || !stores), "no tile goes to such a buffer");
        return operand(0) == Type::i64 && kernel_[instruction.operands[1]].op == Op::tile_axis &&
               kernel_[instruction.operands[2]].op == Op::tile_axis && stores == (type == Type::none) &&
               accessed_type(kernel_, instruction) != Type::boolean;
    }

    /// Each edge into a merge point, which is a `begin_loop` or an `end`, feeds each of that point's phis once.
    void check_merges() {
        const Regions regions(kernel_.code);
        slots_.resize(kernel_.slot_count);
        phi_counts_.resize(kernel_.code.size());
        Value point = no_value;
        for (at_ = 0; at_ < kernel_.code.size(); ++at_) {
            const Op op = kernel_[at_].op;
            if (op != Op::phi) {
                point = op == Op::begin_loop || op == Op::end ? at_ : no_value;
                continue;
            }
            require(point != no_value, "a phi stands directly after a begin_loop or an end");
            require(slot_of(at_).phi == no_value, "a slot has one phi");
            slot_of(at_) = {.phi = at_, .point = point};
            ++phi_counts_[point];
        }

        for (at_ = 0; at_ < kernel_.code.size(); ++at_) {
            const Instruction& instruction = kernel_[at_];
            const Value region = regions.parent(at_);
            const bool reached = at_ == 0 || !is_terminator(kernel_[at_ - 1].op);
            switch (instruction.op) {
            case Op::feed: break;
            case Op::begin_loop: check_edge(at_); break;
            case Op::leave: check_edge(regions.end(instruction.operands[0])); break;
            case Op::begin_else:
            case Op::end:
                if (reached) check_edge(kernel_[region].op == Op::begin_loop ? region : regions.end(region));
                require(kernel_[region].op != Op::begin_if || regions.middle(region) != regions.end(region) ||
                            phi_counts_[at_] == 0,
                        "an if with phis has an else arm");
                break;
            default: require(at_ == 0 || kernel_[at_ - 1].op != Op::feed, "a feed stands directly before an edge");
            }
        }
        require(kernel_.code.empty() || kernel_.code.back().op != Op::feed, "a feed stands directly before an edge");
    }

    void check_edge(Value point) {
        std::uint32_t feeds = 0;
        for (Value feed = at_; feed-- > 0 && kernel_[feed].op == Op::feed; ++feeds) {
            Slot& slot = slot_of(feed);
            require(slot.point == point, "a feed on this edge is for a slot whose phi is elsewhere");
            require(slot.last_edge != at_, "this edge feeds a slot twice");
            require(kernel_[kernel_[feed].operands[0]].type == kernel_[slot.phi].type,
                    "a feed on this edge differs in type from its phi");
            slot.last_edge = at_;
        }
        require(feeds == phi_counts_[point], "this edge does not feed every phi");
    }

    struct Slot {
        Value phi = no_value;
        Value point = no_value;
        Value last_edge = no_value;
    };

    Slot& slot_of(Value value) {
        require(kernel_[value].immediate < slots_.size(), "there is no such slot");
        return slots_[kernel_[value].immediate];
    }

    const Kernel& kernel_;
    std::string_view after_;
    Value at_ = no_value;
    std::vector<Slot> slots_;
    std::vector<std::uint32_t> phi_counts_;
};

} // namespace

void verify(const Kernel& kernel, std::string_view after) { Verifier(kernel, after).run(); }

void verify_if_asked(const Kernel& kernel, std::string_view after) {
    static const bool is_asked = support::flag_setting("LAMBENT_VERIFY");
    if (is_asked) verify(kernel, after);
}

} // namespace lambent::jit
