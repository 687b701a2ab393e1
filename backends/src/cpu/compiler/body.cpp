// Control flow. A region whose lanes stay together is plain branches. In one that diverges, the lanes that leave are
// taken out of the mask, and the packet goes on with the rest; when none remain, it jumps to where the innermost
// diverging region has lanes waiting.

#include "backends/src/cpu/compiler/parts.hpp"

#include "jit/src/llvm/arithmetic.hpp"
#include "jit/src/regions.hpp"

#include <llvm/IR/MDBuilder.h>

namespace lambent::backends::cpu {
namespace {

using jit::Op;
using jit::Value;

/// An arm with no more arithmetic than this costs less to run for no lane than to branch around.
constexpr int longest_unguarded_arm = 12;

llvm::Value* emit_effect_free(Emitter& packet, const Surroundings& surroundings, Value value) {
    const jit::Instruction& instruction = packet.kernel[value];
    const std::uint64_t immediate = instruction.immediate;
    switch (instruction.op) {
    case Op::constant: return jit::llvm_constant(packet.code.getContext(), instruction.type, immediate);
    case Op::parameter: return surroundings.parameters[immediate];
    case Op::item_index:
        return packet.code.CreateSExtOrTrunc(surroundings.position[immediate], packet.scalar_type(instruction.type));
    case Op::thread_index: return surroundings.position[immediate];
    case Op::block_index: return surroundings.block_index[immediate];
    case Op::grid_size: return surroundings.grid_size[immediate];
    default: return emit_computation(packet, value);
    }
}

class Body {
public:
    Body(Emitter& packet, const Surroundings& surroundings)
        : packet_(packet), code_(packet.code), kernel_(packet.kernel), surroundings_(surroundings),
          regions_(kernel_.code), slots_(kernel_), variables_(kernel_.slot_count), finish_(packet.new_block()) {}

    std::vector<llvm::BasicBlock*> emit() && {
        for (Value value = 0; value < kernel_.code.size(); ++value) packet_.define(value, emit(value));
        code_.CreateBr(finish_);
        code_.SetInsertPoint(finish_);
        return std::move(resumptions_);
    }

private:
    struct Region {
        Value begin = 0;
        jit::Flow flow{};
        llvm::Value* entered = nullptr;      ///< The lanes that came in.
        llvm::AllocaInst* arrived = nullptr; ///< The lanes that reach its end, if it loses any.
        llvm::BasicBlock* end = nullptr;
        llvm::BasicBlock* waiting = nullptr; ///< Where to go from inside it when no lane is left.

        llvm::BasicBlock* otherwise = nullptr; ///< If: where its else arm starts, until that has been emitted.
        llvm::Value* declined = nullptr;       ///< If: the lanes for the else arm.

        llvm::BasicBlock* header = nullptr;  ///< Loop.
        llvm::AllocaInst* looping = nullptr; ///< Loop: the lanes that start an iteration, if they can change.
    };

    llvm::Value* emit(Value value) {
        const jit::Instruction& instruction = kernel_[value];
        switch (instruction.op) {
        case Op::load:
        case Op::store: return emit_load_or_store(packet_, value, surroundings_.buffers[instruction.access.buffer]);
        case Op::phi: return packet_.read(variable(instruction.immediate));
        case Op::feed: feed(instruction); break;
        case Op::begin_if: begin_if(value); break;
        case Op::begin_else: begin_else(value); break;
        case Op::begin_loop: begin_loop(value); break;
        case Op::begin_block: open(value); break;
        case Op::end: end(); break;
        case Op::leave: leave(instruction.operands[0]); break;
        case Op::exit: jump(waiting()); break;
        case Op::fence: code_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent); break;
        case Op::barrier: continue_in(resumptions_.emplace_back(packet_.new_block())); break;
        case Op::warp_barrier: // Otherwise the lanes of a warp run in step.
            if (packet_.plan.sweeps_warps) stop_for_warp();
            break;
        case Op::forget: break;
        default:
            if (jit::info(instruction.op).typing == jit::Typing::memory) {
                return emit_atomic(packet_, value, surroundings_.buffers[instruction.access.buffer]);
            }
            return jit::info(instruction.op).effect == jit::Effect::gathers
                       ? emit_warp_operation(packet_, value)
                       : emit_effect_free(packet_, surroundings_, value);
        }
        return nullptr;
    }

    llvm::AllocaInst* variable(std::uint64_t slot) {
        if (variables_[slot] == nullptr) {
            const Value phi = slots_.phi(slot);
            const jit::Type type = kernel_[phi].type;
            variables_[slot] = packet_.new_variable(packet_.shape(phi).is_strided() ? packet_.scalar_type(type)
                                                                                    : packet_.vector_type(type));
        }
        return variables_[slot];
    }

    void feed(const jit::Instruction& instruction) {
        const std::uint64_t slot = instruction.immediate;
        if (slots_.phi(slot) == jit::no_value) return;
        const Value fed = instruction.operands[0];
        llvm::Value* value = packet_.shape(slots_.phi(slot)).is_strided() ? packet_.held(fed) : packet_.vector(fed);

        // Lanes that have reached a merge earlier keep what they brought. None has before the then arm of an if ends.
        const Value point = slots_.point(slot);
        if (kernel_[point].op == Op::end) {
            const Value region = regions_.parent(point);
            const bool is_first = kernel_[region].op == Op::begin_if && open_.back().otherwise != nullptr;
            if (packet_.path->lanes.flows[region].diverges && !is_first) {
                value = packet_.blend(value, packet_.read(variable(slot)));
            }
        }
        code_.CreateStore(value, variable(slot));
    }

    void stop_for_warp() {
        code_.CreateStore(code_.getInt8(1), surroundings_.warp_is_waiting);
        continue_in(resumptions_.emplace_back(packet_.new_block()));
    }

    llvm::BasicBlock* waiting() const { return open_.empty() ? finish_ : open_.back().waiting; }

    void continue_in(llvm::BasicBlock* block) {
        code_.CreateBr(block);
        code_.SetInsertPoint(block);
    }

    /// What is emitted after a jump, until the next merge, is unreachable.
    void jump(llvm::BasicBlock* block) {
        code_.CreateBr(block);
        code_.SetInsertPoint(packet_.new_block());
    }

    void go_on_if_any(llvm::BasicBlock* if_none) {
        llvm::BasicBlock* next = packet_.new_block();
        code_.CreateCondBr(packet_.any(packet_.mask), next, if_none);
        code_.SetInsertPoint(next);
    }

    Region& open(Value begin) {
        Region region{.begin = begin, .flow = packet_.path->lanes.flows[begin], .entered = packet_.mask};
        region.end = packet_.new_block();
        region.waiting = region.flow.diverges ? region.end : waiting();
        if (region.flow.loses) {
            region.arrived = packet_.new_variable(packet_.mask->getType());
            code_.CreateStore(packet_.no_lanes(), region.arrived);
        }
        if (region.flow.diverges) {
            for (Value phi = regions_.end(begin) + 1; phi < kernel_.code.size() && kernel_[phi].op == Op::phi; ++phi) {
                llvm::AllocaInst* merged = variable(kernel_[phi].immediate);
                code_.CreateStore(llvm::Constant::getNullValue(merged->getAllocatedType()), merged);
            }
        }
        return open_.emplace_back(region);
    }

    /// Whether the instructions between two others are few, and harmless when no lane is active.
    bool can_run_empty(Value before, Value after) const {
        int work = 0;
        for (Value value = before + 1; value < after; ++value) {
            const Op op = kernel_[value].op;
            if (op == Op::feed || op == Op::leave || op == Op::exit || op == Op::constant) continue;
            const bool slow = jit::needs_math_library(op) || op == Op::divide || op == Op::modulo || op == Op::sqrt;
            if (jit::info(op).effect != jit::Effect::none || slow || ++work > longest_unguarded_arm) return false;
        }
        return true;
    }

    void begin_if(Value value) {
        const Value condition = kernel_[value].operands[0];
        Region& region = open(value);
        region.otherwise = packet_.new_block();
        if (!region.flow.diverges) {
            region.declined = region.entered;
            return enter_arm(value, packet_.held(condition), region.otherwise);
        }
        // Or else LLVM would compare a second time for the lanes that decline.
        llvm::Value* taken = code_.CreateFreeze(packet_.active(packet_.vector(condition)));
        region.declined = packet_.is_full() ? code_.CreateNot(taken) : code_.CreateXor(packet_.mask, taken);
        region.waiting = region.otherwise;
        packet_.mask = taken;
        if (!can_run_empty(value, regions_.middle(value)))
            enter_arm(value, packet_.any(packet_.mask), region.otherwise);
    }

    void enter_arm(Value begin, llvm::Value* condition, llvm::BasicBlock* otherwise) {
        llvm::BasicBlock* then = packet_.new_block();
        llvm::MDBuilder metadata(code_.getContext());
        code_.CreateCondBr(condition, then, otherwise,
                           packet_.plan.failing[begin] ? metadata.createUnlikelyBranchWeights() : nullptr);
        code_.SetInsertPoint(then);
    }

    /// `middle` is the region's `begin_else`, or its `end` if it has none.
    void begin_else(Value middle) {
        Region& region = open_.back();
        arrive(region);
        code_.SetInsertPoint(std::exchange(region.otherwise, nullptr));
        packet_.mask = region.declined;
        if (!region.flow.diverges) return;
        region.waiting = region.end;
        if (!can_run_empty(middle, regions_.end(region.begin))) go_on_if_any(region.end);
    }

    void begin_loop(Value value) {
        Region& region = open(value);
        if (region.flow.diverges || region.flow.loses) {
            region.looping = packet_.new_variable(packet_.mask->getType());
            code_.CreateStore(packet_.mask, region.looping);
        }
        region.header = packet_.new_block();
        continue_in(region.header);
        if (region.looping != nullptr) packet_.mask = packet_.read(region.looping);
    }

    /// Ends the current block by taking the active lanes to the end of a region.
    void arrive(const Region& region) {
        if (region.arrived != nullptr) {
            code_.CreateStore(region.flow.diverges ? code_.CreateOr(packet_.read(region.arrived), packet_.mask)
                                                   : packet_.mask,
                              region.arrived);
        }
        code_.CreateBr(region.flow.diverges ? waiting() : region.end);
    }

    void leave(Value target) {
        auto region = open_.rbegin();
        while (region->begin != target) ++region;
        arrive(*region);
        code_.SetInsertPoint(packet_.new_block());
    }

    void end() {
        Region& region = open_.back();
        if (region.otherwise != nullptr) begin_else(regions_.end(region.begin));
        if (region.header == nullptr) {
            arrive(region);
        } else {
            if (region.looping != nullptr) code_.CreateStore(packet_.mask, region.looping);
            code_.CreateBr(region.header);
        }
        code_.SetInsertPoint(region.end);
        packet_.mask = region.flow.loses ? packet_.read(region.arrived) : region.entered;
        const bool may_be_empty = region.flow.loses && region.flow.diverges;
        open_.pop_back();
        if (may_be_empty) go_on_if_any(waiting());
    }

    Emitter& packet_;
    llvm::IRBuilder<>& code_;
    const jit::Kernel& kernel_;
    const Surroundings& surroundings_;
    jit::Regions regions_;
    jit::Slots slots_;
    std::vector<llvm::AllocaInst*> variables_; ///< For each slot.
    std::vector<Region> open_;
    llvm::BasicBlock* finish_;
    std::vector<llvm::BasicBlock*> resumptions_;
};

} // namespace

void emit_assumptions(Emitter& packet, const Surroundings& surroundings, llvm::BasicBlock* otherwise) {
    const std::vector<Value>& assumptions = packet.path->lanes.assumptions;
    std::vector<bool> needed(packet.kernel.code.size());
    for (const Value value : assumptions) needed[value] = true;
    for (auto value = static_cast<Value>(needed.size()); value-- > 0;) {
        if (!needed[value]) continue;
        for (const Value operand : packet.kernel[value].inputs()) needed[operand] = true;
    }

    bool is_guarded = false; // and so may overflow here, where the kernel would not have computed it
    for (Value value = 0; value < needed.size(); ++value) {
        is_guarded |= jit::begins_region(packet.kernel[value].op);
        if (!needed[value]) continue;
        packet.define(value, emit_effect_free(packet, surroundings, value));
        auto* made = llvm::dyn_cast<llvm::Instruction>(packet.held(value));
        if (is_guarded && made != nullptr && packet.kernel[value].no_overflow) made->dropPoisonGeneratingFlags();
        if (std::ranges::binary_search(assumptions, value)) packet.expect(test_assumption(packet, value), otherwise);
    }
}

std::vector<llvm::BasicBlock*> emit_body(Emitter& packet, const Surroundings& surroundings) {
    return Body(packet, surroundings).emit();
}

} // namespace lambent::backends::cpu
