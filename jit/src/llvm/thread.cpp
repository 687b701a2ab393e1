#include "jit/src/llvm/thread.hpp"

#include "jit/src/llvm/arithmetic.hpp"
#include "jit/src/regions.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

namespace lambent::jit {
namespace {

constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;

llvm::AtomicRMWInst::BinOp atomic_operation(Op op, Type type) {
    using Atomic = llvm::AtomicRMWInst;
    switch (op) {
    case Op::atomic_add: return is_real(type) ? Atomic::FAdd : Atomic::Add;
    case Op::atomic_min: return is_real(type) ? Atomic::FMin : is_signed(type) ? Atomic::Min : Atomic::UMin;
    case Op::atomic_max: return is_real(type) ? Atomic::FMax : is_signed(type) ? Atomic::Max : Atomic::UMax;
    case Op::atomic_and: return Atomic::And;
    case Op::atomic_or: return Atomic::Or;
    case Op::atomic_xor: return Atomic::Xor;
    default: return Atomic::Xchg;
    }
}

/// Tells LLVM which accesses cannot meet.
class Aliasing {
public:
    Aliasing(llvm::LLVMContext& context, const Kernel& kernel) : notes_(kernel.buffers.size()) {
        // Each buffer lists the scopes of all the others, so their number is bounded. The rest share the first.
        constexpr std::size_t most_scopes = 32;
        llvm::MDBuilder metadata(context);
        llvm::MDNode* domain = metadata.createAliasScopeDomain("buffers");
        std::vector<llvm::Metadata*> scopes{metadata.createAliasScope("others", domain)};
        std::vector<std::size_t> scope_of(kernel.buffers.size());
        const std::vector<bool> written = written_buffers(kernel);
        for (std::size_t index = 0; index < kernel.buffers.size(); ++index) {
            const Buffer& buffer = kernel.buffers[index];
            if (buffer.aliased || buffer.space == Space::local) continue;
            notes_[index].invariant = !written[index] && buffer.space != Space::shared;
            if (!written[index] || scopes.size() == most_scopes) continue;
            scope_of[index] = scopes.size();
            scopes.push_back(metadata.createAliasScope(std::to_string(index), domain));
        }
        if (scopes.size() == 1) return;
        for (std::size_t index = 0; index < kernel.buffers.size(); ++index) {
            std::vector<llvm::Metadata*> others = scopes;
            others.erase(others.begin() + static_cast<std::ptrdiff_t>(scope_of[index]));
            notes_[index].scope = llvm::MDNode::get(context, scopes[scope_of[index]]);
            notes_[index].apart_from = llvm::MDNode::get(context, others);
        }
    }

    /// For plain loads and stores only: an atomic operation may be what orders accesses to other buffers.
    llvm::Instruction* annotate(llvm::Instruction* access, std::uint32_t buffer) const {
        const Notes& notes = notes_[buffer];
        access->setMetadata(llvm::LLVMContext::MD_alias_scope, notes.scope);
        access->setMetadata(llvm::LLVMContext::MD_noalias, notes.apart_from);
        if (notes.invariant) {
            access->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(access->getContext(), {}));
        }
        return access;
    }

private:
    struct Notes {
        bool invariant = false;
        llvm::MDNode* scope = nullptr;
        llvm::MDNode* apart_from = nullptr;
    };

    std::vector<Notes> notes_;
};

class ThreadEmitter {
public:
    ThreadEmitter(llvm::IRBuilderBase& builder, const Kernel& kernel, ThreadTarget& target)
        : builder_(builder), context_(builder.getContext()), function_(builder.GetInsertBlock()->getParent()),
          kernel_(kernel), target_(target), regions_(kernel.code), aliasing_(context_, kernel),
          values_(kernel.code.size()) {}

    void run() {
        for (std::uint32_t index = 0; index < kernel_.buffers.size(); ++index) {
            buffers_.push_back(target_.buffer(index));
        }
        builder_.setFastMathFlags(fast_math_flags(kernel_.math));
        for (Value value = 0; value < kernel_.code.size(); ++value) {
            if (info(kernel_[value].op).effect == Effect::control) {
                control(value);
            } else {
                values_[value] = operation(kernel_[value]);
            }
        }
        if (is_open()) builder_.CreateRetVoid();
        connect_phis();
    }

private:
    struct Targets {
        llvm::BasicBlock* second = nullptr; ///< The else arm of an `if`, or the head of a loop.
        llvm::BasicBlock* after = nullptr;
    };

    llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(context_, "", function_); }

    bool is_open() const {
        const llvm::BasicBlock* block = builder_.GetInsertBlock();
        return block->empty() || !block->back().isTerminator();
    }

    void jump(llvm::BasicBlock* to) {
        if (is_open()) builder_.CreateBr(to);
    }

    // Blocks stay in the order of the source, so each comes after those that dominate it.
    void go_on_in(llvm::BasicBlock* block) {
        block->moveAfter(builder_.GetInsertBlock());
        builder_.SetInsertPoint(block);
    }

    void control(Value value) {
        const Instruction& instruction = kernel_[value];
        const auto slot = static_cast<std::uint32_t>(instruction.immediate);
        switch (instruction.op) {
        case Op::begin_if: {
            llvm::BasicBlock* then = new_block();
            llvm::BasicBlock* after = new_block();
            llvm::BasicBlock* otherwise = regions_.middle(value) == regions_.end(value) ? after : new_block();
            targets_[value] = {otherwise, after};
            builder_.CreateCondBr(values_[instruction.operands[0]], then, otherwise);
            return go_on_in(then);
        }
        case Op::begin_else: {
            const Targets targets = targets_[regions_.parent(value)];
            jump(targets.after);
            return go_on_in(targets.second);
        }
        case Op::begin_loop: {
            llvm::BasicBlock* head = new_block();
            targets_[value] = {head, new_block()};
            jump(head);
            return go_on_in(head);
        }
        case Op::begin_block: targets_[value] = {nullptr, new_block()}; return;
        case Op::end: {
            const Value region = regions_.parent(value);
            const Targets targets = targets_[region];
            if (kernel_[region].op != Op::begin_loop) {
                jump(targets.after);
            } else if (is_open()) {
                target_.mark_loop(kernel_[region], *builder_.CreateBr(targets.second));
            }
            return go_on_in(targets.after);
        }
        case Op::leave: return jump(targets_[instruction.operands[0]].after);
        case Op::exit: builder_.CreateRetVoid(); return;
        case Op::feed: feeds_[{slot, builder_.GetInsertBlock()}] = values_[instruction.operands[0]]; return;
        default:
            phis_.emplace_back(slot, builder_.CreatePHI(llvm_type(context_, instruction.type), 2));
            values_[value] = phis_.back().second;
        }
    }

    // Feeds stand directly before a jump, so the block that holds one is the phi's predecessor.
    void connect_phis() {
        for (const auto& [slot, phi] : phis_) {
            for (llvm::BasicBlock* from : llvm::predecessors(phi->getParent())) {
                llvm::Value* fed = feeds_.lookup({slot, from});
                phi->addIncoming(fed != nullptr ? fed : llvm::PoisonValue::get(phi->getType()), from);
            }
        }
    }

    llvm::Value* operation(const Instruction& instruction) {
        const OpInfo& op = info(instruction.op);
        llvm::SmallVector<llvm::Value*, 4> operands;
        for (const Value input : instruction.inputs()) operands.push_back(values_[input]);
        if (op.typing == Typing::memory) operands[0] = address(instruction.access, operands[0]);

        if (const std::optional<llvm::Value*> own = target_.emit(instruction, operands)) return *own;
        if (instruction.op == Op::constant) return llvm_constant(context_, instruction.type, instruction.immediate);
        if (instruction.op == Op::forget) return nullptr;
        if (op.typing == Typing::memory) return access(instruction, operands);
        if (op.effect != Effect::none || operands.empty()) {
            throw InternalError(fmt::format("the target did not emit the operation {}", op.name));
        }
        return emit_arithmetic(builder_, instruction, kernel_[instruction.operands[0]].type, operands);
    }

    // Not `inbounds`: with the offset taken out of it, the index alone may point outside the buffer.
    llvm::Value* address(const Access& where, llvm::Value* index) {
        llvm::Value* pointer = buffers_[where.buffer];
        llvm::Type* distance = function_->getDataLayout().getIndexType(pointer->getType());
        const auto bytes = [distance](std::int64_t count) { return llvm::ConstantInt::getSigned(distance, count); };
        llvm::Value* steps = builder_.CreateSExtOrTrunc(index, distance);
        if (where.scale > 0) {
            pointer = builder_.CreateGEP(llvm::ArrayType::get(builder_.getInt8Ty(), where.scale), pointer, steps);
        } else if (where.scale < 0) {
            pointer = builder_.CreatePtrAdd(pointer, builder_.CreateMul(steps, bytes(where.scale)));
        }
        return where.offset == 0 ? pointer : builder_.CreatePtrAdd(pointer, bytes(where.offset));
    }

    llvm::Value* access(const Instruction& instruction, std::span<llvm::Value* const> operands) {
        const std::uint32_t buffer = instruction.access.buffer;
        const llvm::Align alignment(instruction.access.alignment);
        const auto load = [&] {
            return builder_.CreateAlignedLoad(llvm_type(context_, instruction.type), operands[0], alignment);
        };
        const auto store = [&] { return builder_.CreateAlignedStore(operands[1], operands[0], alignment); };
        if (instruction.op == Op::load) return aliasing_.annotate(load(), buffer);
        if (instruction.op == Op::store) return aliasing_.annotate(store(), buffer);

        const llvm::SyncScope::ID scope = target_.atomic_scope(kernel_.buffers[buffer].space);
        switch (instruction.op) {
        case Op::atomic_load: {
            llvm::LoadInst* loaded = load();
            loaded->setAtomic(relaxed, scope);
            return loaded;
        }
        case Op::atomic_store: store()->setAtomic(relaxed, scope); return nullptr;
        case Op::atomic_compare_exchange:
            return builder_.CreateExtractValue(
                builder_.CreateAtomicCmpXchg(operands[0], operands[1], operands[2], alignment, relaxed, relaxed, scope),
                0);
        default:
            return builder_.CreateAtomicRMW(atomic_operation(instruction.op, instruction.type), operands[0],
                                            operands[1], alignment, relaxed, scope);
        }
    }

    llvm::IRBuilderBase& builder_;
    llvm::LLVMContext& context_;
    llvm::Function* function_;
    const Kernel& kernel_;
    ThreadTarget& target_;
    Regions regions_;
    Aliasing aliasing_;
    std::vector<llvm::Value*> values_;
    std::vector<llvm::Value*> buffers_;
    llvm::DenseMap<Value, Targets> targets_;
    llvm::DenseMap<std::pair<std::uint32_t, llvm::BasicBlock*>, llvm::Value*> feeds_;
    std::vector<std::pair<std::uint32_t, llvm::PHINode*>> phis_;
};

} // namespace

void emit_thread(llvm::IRBuilderBase& builder, const Kernel& kernel, ThreadTarget& target) {
    ThreadEmitter(builder, kernel, target).run();
}

llvm::Value* define_buffer(llvm::IRBuilderBase& builder, const Buffer& buffer, unsigned address_space) {
    const llvm::Align alignment(std::max(buffer.alignment, 16U));
    const auto bytes = static_cast<std::size_t>(std::max<std::int64_t>(buffer.bytes, 1));
    llvm::Type* type = llvm::ArrayType::get(builder.getInt8Ty(), bytes);
    if (buffer.space == Space::local) {
        llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
        return new llvm::AllocaInst(type, address_space, nullptr, alignment, "local", entry.begin());
    }

    const bool is_constant = buffer.space == Space::constant;
    llvm::Constant* contents = llvm::UndefValue::get(type);
    if (is_constant) {
        std::string padded = buffer.contents;
        padded.resize(bytes);
        contents = llvm::ConstantDataArray::getString(builder.getContext(), padded, false);
    }
    auto* variable = new llvm::GlobalVariable(
        *builder.GetInsertBlock()->getModule(), type, is_constant, llvm::GlobalValue::InternalLinkage, contents,
        is_constant ? "table" : "tile", nullptr, llvm::GlobalValue::NotThreadLocal, address_space);
    variable->setAlignment(alignment);
    return variable;
}

} // namespace lambent::jit
