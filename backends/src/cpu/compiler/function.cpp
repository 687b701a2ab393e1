// The loops around a kernel's body: over the rows of a box, and over the packets of a row or of a block.
//
// A block with barriers runs in sweeps. In each, every packet goes from where it last stopped to its next barrier or to
// its end, and the sweeps repeat until no packet is waiting. Packets that disagree about their barriers therefore
// neither hang nor crash. Where each lane is a packet, a warp is swept on its own until none is at a warp barrier.

#include "backends/src/cpu/compiler/keeper.hpp"
#include "backends/src/cpu/compiler/parts.hpp"
#include "backends/src/cpu/entry.hpp"
#include "jit/src/llvm/arithmetic.hpp"
#include "jit/src/llvm/long_functions.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <algorithm>

namespace lambent::backends::cpu {
namespace {

using jit::Op;
using jit::Space;
using jit::Type;

enum Argument : std::uint8_t { box, size, parameters, buffers, part, argument_count };

llvm::Function* declare(llvm::Module& module, const Target& target) {
    llvm::LLVMContext& context = module.getContext();
    llvm::SmallVector<llvm::Type*> types(argument_count, llvm::PointerType::get(context, 0));
    llvm::Function* function =
        llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), types, false),
                               llvm::Function::ExternalLinkage, entry_symbol, module);
    function->setDoesNotThrow();
    function->addFnAttr("no-builtins");
    function->addFnAttr("probe-stack", "inline-asm");
    function->addFnAttr("tune-cpu", target.processor);
    function->addFnAttr("prefer-vector-width", std::to_string(8 * target.vector_bytes()));
    function->addFnAttr("min-legal-vector-width", std::to_string(8 * target.vector_bytes()));
    return function;
}

class Function {
public:
    Function(llvm::Module& module, const jit::Kernel& kernel, Plan& plan, const Target& target)
        : function_(*declare(module, target)), kernel_(kernel), plan_(plan),
          code_(llvm::BasicBlock::Create(module.getContext(), "", &function_)), packet_(code_, kernel, plan, target) {
        code_.setFastMathFlags(jit::fast_math_flags(kernel.math));
    }

    llvm::Function& emit() && {
        packet_.scratch = field(code_.getPtrTy(), part, offsetof(Part, scratch));
        packet_.streamed_offset = code_.CreateSExt(code_.CreateNot(flag(offsetof(Part, streams))), code_.getInt64Ty());
        load_parameters();
        load_buffers();
        if (plan_.tallies > 0) emit_tallies();
        if (kernel_.is_grid()) {
            emit_grid();
        } else {
            emit_extent();
        }
        if (std::ranges::any_of(plan_.placements, &Placement::may_stream)) {
            code_.CreateIntrinsic(code_.getVoidTy(), llvm::Intrinsic::x86_sse_sfence, {}); // orders streamed stores
        }
        code_.CreateRetVoid();

        std::vector<llvm::WeakVH> resumptions(resumptions_.begin(), resumptions_.end());
        llvm::EliminateUnreachableBlocks(function_);
        Keeper keeper(function_, plan_, packet_.scratch, plan_.has_barriers ? packet_number_ : nullptr);
        std::vector<llvm::AllocaInst*> variables = packet_.variables();
        for (llvm::AllocaInst* variable : jit::take_crowded_variables(function_, variables))
            keeper.keep_variable(variable);
        jit::promote_variables(function_, variables);
        if (plan_.has_barriers) {
            llvm::DominatorTree dominators(function_);
            if (!plan_.has_many_barriers) hoist_out_of_sweeps(dominators);
            stop_at_barriers(resumptions);
            if (plan_.has_many_barriers) dispatch_in_groups();
            dominators.recalculate(function_);
            keeper.keep_across_barriers(dominators);
        }
        for (const jit::LateUses& late : jit::crowded_values(function_)) keeper.keep_value(late);
        return function_;
    }

private:
    llvm::Value* field(llvm::Type* type, Argument argument, std::size_t offset) {
        return code_.CreateLoad(type, code_.CreatePtrAdd(function_.getArg(argument), code_.getInt64(offset)));
    }

    llvm::Value* flag(std::size_t offset) { return code_.CreateIsNotNull(field(code_.getInt8Ty(), part, offset)); }

    llvm::Value* word(llvm::Type* type, Argument argument, std::size_t number) {
        return code_.CreateTrunc(field(code_.getInt64Ty(), argument, 8 * number), type);
    }

    llvm::Value* box_begin(llvm::Type* type, int axis) { return word(type, box, axis); }
    llvm::Value* box_end(llvm::Type* type, int axis) { return word(type, box, jit::max_rank + axis); }

    llvm::Value* in_scratch(std::int64_t offset) { return code_.CreatePtrAdd(packet_.scratch, code_.getInt64(offset)); }

    void continue_in(llvm::BasicBlock* block) {
        code_.CreateBr(block);
        code_.SetInsertPoint(block);
    }

    /// Goes to `target` if the condition holds, and emits what follows for when it does not.
    void go_if(llvm::Value* condition, llvm::BasicBlock* target) {
        llvm::BasicBlock* next = packet_.new_block();
        code_.CreateCondBr(condition, target, next);
        code_.SetInsertPoint(next);
    }

    void load_parameters() {
        for (const jit::Parameter& parameter : kernel_.parameters) {
            llvm::Value* bits =
                word(code_.getIntNTy(8 * jit::size_of(parameter.type)), parameters, around_.parameters.size());
            around_.parameters.push_back(code_.CreateBitCast(bits, packet_.scalar_type(parameter.type)));
        }
    }

    llvm::Value* address_of(std::size_t number) {
        const jit::Buffer& buffer = kernel_.buffers[number];
        if (buffer.space == Space::global) {
            const std::size_t at = number * sizeof(Pointer);
            llvm::Value* memory = field(code_.getPtrTy(), buffers, at + offsetof(Pointer, memory));
            return code_.CreatePtrAdd(memory, field(code_.getInt64Ty(), buffers, at + offsetof(Pointer, offset)));
        }
        if (buffer.space != Space::constant) return in_scratch(plan_.placements[number].offset);
        llvm::GlobalVariable* table = code_.CreateGlobalString(buffer.contents);
        table->setAlignment(llvm::Align(cache_line));
        table->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::None);
        return table;
    }

    void load_buffers() {
        for (std::size_t number = 0; number < kernel_.buffers.size(); ++number) {
            const std::string name = kernel_.buffers[number].aliased ? "aliased" : std::to_string(number);
            around_.buffers.push_back({address_of(number), alias_tag(code_.getContext(), name)});
        }
    }

    void for_each_tally(llvm::function_ref<void(Emitter&, std::uint32_t, Base&)> work) {
        for (std::uint32_t number = 0; number < kernel_.buffers.size(); ++number) {
            if (plan_.placements[number].tallied != jit::no_value) work(packet_, number, around_.buffers[number]);
        }
    }

    void emit_tallies() {
        for_each_tally([&](Emitter&, std::uint32_t number, Base& base) {
            llvm::Value* most = field(code_.getInt64Ty(), part, offsetof(Part, tally_bytes));
            llvm::Value* room =
                field(code_.getInt64Ty(), buffers, (number * sizeof(Pointer)) + offsetof(Pointer, room));
            llvm::Value* whole = code_.CreateAdd(code_.CreateOr(room, tally_unit - 1), code_.getInt64(1));
            base.tally_bytes = code_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, most, whole);
            base.tally = code_.CreatePtrAdd(field(code_.getPtrTy(), part, offsetof(Part, tallies)),
                                            code_.CreateMul(most, code_.getInt64(plan_.placements[number].tally)));
        });
        llvm::BasicBlock* has_box = packet_.new_block();
        go_if(code_.CreateIsNotNull(function_.getArg(box)), has_box);
        for_each_tally(close_tally);
        code_.CreateRetVoid();
        code_.SetInsertPoint(has_box);
        llvm::BasicBlock* open = packet_.new_block();
        go_if(code_.CreateNot(flag(offsetof(Part, is_first))), open);
        for_each_tally(open_tally);
        continue_in(open);
    }

    /// Emits `inside` in a loop over some axes of the box. It gets the position along each, by axis.
    using Position = std::array<llvm::Value*, jit::max_rank>;
    void for_each_position(llvm::Type* type, int first_axis, int axes,
                           llvm::function_ref<void(const Position&)> inside) {
        Position begins{};
        Position ends{};
        Position position{};
        if (first_axis == axes) return inside(position);
        for (int axis = first_axis; axis < axes; ++axis) {
            begins[axis] = box_begin(type, axis);
            ends[axis] = box_end(type, axis);
        }
        llvm::BasicBlock* before = code_.GetInsertBlock();
        llvm::BasicBlock* header = packet_.new_block();
        continue_in(header);
        for (int axis = first_axis; axis < axes; ++axis) position[axis] = code_.CreatePHI(type, 2);
        inside(position);

        llvm::Value* carry = code_.getTrue();
        for (int axis = first_axis; axis < axes; ++axis) {
            llvm::Value* next = code_.CreateAdd(position[axis], code_.CreateZExt(carry, type));
            carry = code_.CreateICmpEQ(next, ends[axis]);
            auto* phi = llvm::cast<llvm::PHINode>(position[axis]);
            phi->addIncoming(begins[axis], before);
            phi->addIncoming(axis + 1 == axes ? next : code_.CreateSelect(carry, begins[axis], next),
                             code_.GetInsertBlock());
        }
        go_if(code_.CreateNot(carry), header);
    }

    /// The lanes below `count`, which is an i32.
    llvm::Value* first_lanes(llvm::Value* count) {
        llvm::Value* lanes = packet_.ramp(code_.getInt32(0), 1);
        return packet_.to_mask(code_.CreateICmpSLT(lanes, packet_.splat(count)));
    }

    void emit_extent() {
        const bool narrow = std::ranges::any_of(kernel_.code, [](const jit::Instruction& instruction) {
            return instruction.op == Op::item_index && instruction.type == Type::i32;
        });
        llvm::Type* type = narrow ? code_.getInt32Ty() : code_.getInt64Ty();
        llvm::Value* begin = box_begin(type, 0);
        llvm::Value* end = box_end(type, 0);
        for_each_position(type, 1, kernel_.rank, [&](const Position& position) {
            for (int axis = 1; axis < kernel_.rank; ++axis) around_.position[kernel_.rank - 1 - axis] = position[axis];
            emit_row(begin, end);
        });
    }

    void emit_row(llvm::Value* begin, llvm::Value* end) {
        llvm::Value* width = llvm::ConstantInt::get(begin->getType(), plan_.width);
        llvm::AllocaInst* next = packet_.new_variable(begin->getType());
        code_.CreateStore(begin, next);
        const auto take_packet = [&] { return around_.position[kernel_.rank - 1] = packet_.read(next); };
        llvm::BasicBlock* header = packet_.new_block();
        llvm::BasicBlock* done = packet_.new_block();
        llvm::Value* full_end = code_.CreateAnd(end, code_.CreateNeg(width));
        continue_in(header);

        if (plan_.usual) {
            llvm::BasicBlock* full = packet_.new_block();
            llvm::BasicBlock* rest = packet_.new_block();
            llvm::BasicBlock* general = packet_.new_block();
            code_.CreateCondBr(code_.CreateICmpSLT(packet_.read(next), full_end), full, general);
            code_.SetInsertPoint(full);
            llvm::Value* first = take_packet();
            packet_.mask = packet_.all_lanes();
            emit_usual(general);
            code_.CreateStore(code_.CreateNSWAdd(first, width), next);
            code_.CreateCondBr(code_.CreateICmpSLT(packet_.read(next), full_end), full, rest);
            code_.SetInsertPoint(rest);
            code_.CreateCondBr(code_.CreateICmpEQ(full_end, end), done, general);
            code_.SetInsertPoint(general);
        }

        llvm::Value* first = take_packet();
        llvm::Value* count = code_.CreateBinaryIntrinsic(llvm::Intrinsic::smin, code_.CreateSub(end, first), width);
        packet_.mask = first_lanes(code_.CreateTrunc(count, code_.getInt32Ty()));
        emit_general();
        code_.CreateStore(code_.CreateNSWAdd(first, width), next);
        const bool was_last = plan_.usual && plan_.usual->lanes.assumptions.empty();
        if (!was_last) go_if(code_.CreateICmpSLT(packet_.read(next), end), header);
        continue_in(done);
    }

    void emit_usual(llvm::BasicBlock* otherwise) {
        packet_.path = &*plan_.usual;
        emit_assumptions(packet_, around_, otherwise);
        emit_body(packet_, around_);
    }

    void emit_general() {
        packet_.path = &plan_.general;
        resumptions_ = emit_body(packet_, around_);
    }

    void emit_grid() {
        for (int axis = 0; axis < 3; ++axis) around_.grid_size[axis] = word(code_.getInt32Ty(), size, axis);
        if (plan_.has_barriers) stops_ = in_scratch(plan_.reserve(std::int64_t{4} * (plan_.block_packets + 1)));
        if (plan_.sweeps_warps) {
            around_.warp_is_waiting = in_scratch(plan_.reserve(1));
            code_.CreateStore(code_.getInt8(0), around_.warp_is_waiting);
        }
        for_each_position(code_.getInt32Ty(), 0, 3, [&](const Position& position) {
            std::copy_n(position.begin(), 3, around_.block_index.begin());
            emit_block();
        });
    }

    /// Sets the thread indices, the local buffers and the mask for the packet `packet_number_`.
    void enter_packet() {
        const int axis = plan_.lane_axis;
        llvm::Value* row_packets = code_.getInt32(plan_.row_packets);
        const bool one_row = plan_.row_packets == plan_.block_packets;
        llvm::Value* first = code_.CreateNSWMul(
            one_row ? packet_number_ : code_.CreateURem(packet_number_, row_packets), code_.getInt32(plan_.width));
        const int row = axis < 0 ? kernel_.block_threads() : kernel_.block[axis];
        packet_.mask =
            row % plan_.width == 0 ? packet_.all_lanes() : first_lanes(code_.CreateSub(code_.getInt32(row), first));

        llvm::Value* rest = axis < 0 ? packet_.ramp(first, 1) : code_.CreateUDiv(packet_number_, row_packets);
        for (int other = 0; other < 3; ++other) {
            llvm::Value* extent = llvm::ConstantInt::get(rest->getType(), kernel_.block[other]);
            if (kernel_.block[other] == 1) {
                around_.position[other] = code_.getInt32(0);
            } else if (other == axis) {
                around_.position[other] = first;
            } else {
                around_.position[other] = code_.CreateURem(rest, extent);
                rest = code_.CreateUDiv(rest, extent);
            }
        }
        for (std::size_t number = 0; number < kernel_.buffers.size(); ++number) {
            const std::int64_t apart = plan_.placements[number].packet_bytes;
            if (apart != 0) around_.buffers[number].address = own_copy(around_.buffers[number].address, apart);
        }
    }

    /// The current packet's element of an array.
    llvm::Value* own_copy(llvm::Value* array, std::int64_t element_bytes) {
        return code_.CreateGEP(llvm::ArrayType::get(code_.getInt8Ty(), element_bytes), array,
                               code_.CreateZExt(packet_number_, code_.getInt64Ty()));
    }

    // `stops_` holds, for each packet, 0 before it starts, the number of the barrier that it waits at, or `finished`.
    // One more element says whether any packet has stopped at a barrier in this sweep.
    static constexpr std::uint32_t finished = ~0U;

    llvm::Value* any_waiting() { return code_.CreateConstGEP1_32(code_.getInt32Ty(), stops_, plan_.block_packets); }

    void emit_block() {
        llvm::BasicBlock* sweep = packet_.new_block();
        if (plan_.has_barriers) {
            code_.CreateMemSetInline(stops_, llvm::Align(4), code_.getInt8(0), code_.getInt64(4 * plan_.block_packets));
        }
        before_sweeps_ = code_.GetInsertBlock();
        continue_in(sweep);
        if (plan_.has_barriers) code_.CreateStore(code_.getInt32(0), any_waiting());

        llvm::BasicBlock* header = packet_.new_block();
        continue_in(header);
        packet_number_ = code_.CreatePHI(code_.getInt32Ty(), 2);
        enter_packet();
        next_packet_ = packet_.new_block();
        if (plan_.has_barriers) {
            dispatch_ = code_.CreateSwitch(code_.CreateLoad(code_.getInt32Ty(), own_copy(stops_, 4)), next_packet_);
            code_.SetInsertPoint(packet_.new_block());
            dispatch_->addCase(code_.getInt32(0), code_.GetInsertBlock());
        }
        if (plan_.usual) {
            llvm::Value* present = packet_.mask;
            llvm::BasicBlock* general = packet_.new_block();
            emit_usual(general);
            code_.CreateBr(next_packet_);
            code_.SetInsertPoint(general);
            packet_.mask = present;
        }
        emit_general();
        if (plan_.has_barriers) code_.CreateStore(code_.getInt32(finished), own_copy(stops_, 4));
        continue_in(next_packet_);

        llvm::Value* next = code_.CreateAdd(packet_number_, code_.getInt32(1), "", true, true);
        if (plan_.sweeps_warps) next = repeat_waiting_warp(next);
        packet_number_->addIncoming(code_.getInt32(0), sweep);
        packet_number_->addIncoming(next, next_packet_);
        go_if(code_.CreateICmpNE(next, code_.getInt32(plan_.block_packets)), header);
        if (plan_.has_barriers)
            go_if(code_.CreateIsNotNull(code_.CreateLoad(code_.getInt32Ty(), any_waiting())), sweep);
    }

    /// `next`, or after the last lane of a warp that is at a warp barrier, its first lane again.
    llvm::Value* repeat_waiting_warp(llvm::Value* next) {
        llvm::Value* first = code_.CreateAnd(packet_number_, -jit::warp_size);
        llvm::Value* is_last = code_.CreateOr(code_.CreateICmpEQ(next, code_.getInt32(plan_.block_packets)),
                                              code_.CreateIsNull(code_.CreateAnd(next, jit::warp_size - 1)));
        llvm::Value* waits = code_.CreateLoad(code_.getInt8Ty(), around_.warp_is_waiting);
        code_.CreateStore(code_.CreateSelect(is_last, code_.getInt8(0), waits), around_.warp_is_waiting);
        return code_.CreateSelect(code_.CreateAnd(is_last, code_.CreateIsNotNull(waits)), first, next);
    }

    /// What is the same for the whole block is computed before its sweeps, so that no packet has to keep it.
    void hoist_out_of_sweeps(const llvm::DominatorTree& dominators) {
        const auto is_outside = [&](const llvm::Value* operand) {
            const auto* source = llvm::dyn_cast<llvm::Instruction>(operand);
            return source == nullptr || dominators.dominates(source->getParent(), before_sweeps_);
        };
        for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function_)) {
            if (!dominators.dominates(dispatch_->getParent(), block)) continue;
            for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block)) {
                if (!instruction.mayReadOrWriteMemory() && llvm::isSafeToSpeculativelyExecute(&instruction) &&
                    std::ranges::all_of(instruction.operand_values(), is_outside)) {
                    instruction.moveBefore(*before_sweeps_, before_sweeps_->getTerminator()->getIterator());
                }
            }
        }
    }

    /// Turns the jump at each barrier into the end of the packet's turn, and a way back in.
    void stop_at_barriers(const std::vector<llvm::WeakVH>& resumptions) {
        for (llvm::Value* handle : resumptions) {
            if (handle == nullptr) continue;
            auto* resumption = llvm::cast<llvm::BasicBlock>(handle);
            llvm::Instruction* jump = resumption->getSinglePredecessor()->getTerminator();
            llvm::ConstantInt* number = code_.getInt32(dispatch_->getNumCases());
            code_.SetInsertPoint(jump);
            code_.CreateStore(number, own_copy(stops_, 4));
            code_.CreateStore(code_.getInt32(1), any_waiting());
            jump->setSuccessor(0, next_packet_);
            dispatch_->addCase(number, resumption);
        }
    }

    /// LLVM is quadratic in the cases of one switch. A group of cases also has one way in, so it can be outlined.
    void dispatch_in_groups() {
        constexpr unsigned group_size = 64;
        llvm::Value* stop = dispatch_->getCondition();
        code_.SetInsertPoint(dispatch_);
        llvm::SwitchInst* groups = code_.CreateSwitch(code_.CreateUDiv(stop, code_.getInt32(group_size)), next_packet_);
        llvm::SwitchInst* group = nullptr;
        for (const auto& way : dispatch_->cases()) {
            if (way.getCaseIndex() % group_size == 0) {
                code_.SetInsertPoint(packet_.new_block());
                groups->addCase(code_.getInt32(way.getCaseIndex() / group_size), code_.GetInsertBlock());
                group = code_.CreateSwitch(stop, way.getCaseSuccessor());
            } else {
                group->addCase(way.getCaseValue(), way.getCaseSuccessor());
            }
        }
        std::exchange(dispatch_, groups)->eraseFromParent();
    }

    llvm::Function& function_;
    const jit::Kernel& kernel_;
    Plan& plan_;
    llvm::IRBuilder<> code_;
    Emitter packet_;
    Surroundings around_;

    llvm::Value* stops_ = nullptr;
    llvm::BasicBlock* before_sweeps_ = nullptr;
    llvm::PHINode* packet_number_ = nullptr;
    llvm::SwitchInst* dispatch_ = nullptr;
    llvm::BasicBlock* next_packet_ = nullptr;
    std::vector<llvm::BasicBlock*> resumptions_;
};

} // namespace

llvm::Function& emit_function(llvm::Module& module, const jit::Kernel& kernel, Plan& plan, const Target& target) {
    return Function(module, kernel, plan, target).emit();
}

} // namespace lambent::backends::cpu
