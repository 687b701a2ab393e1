#include "backends/src/cuda/compiler/nvptx.hpp"

#include "backends/src/cuda/cuda.hpp"
#include "backends/src/gpu/ptx_repairs.hpp"
#include "jit/src/lanes.hpp"
#include "jit/src/llvm/arithmetic.hpp"
#include "jit/src/llvm/codegen.hpp"
#include "jit/src/llvm/thread.hpp"
#include "jit/src/waits.hpp"

#include <fmt/format.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

namespace lambent::backends::cuda {
namespace {

using jit::Instruction;
using jit::Op;
using jit::Space;
using jit::Type;
namespace intrinsic = llvm::Intrinsic;
using Axes = std::array<intrinsic::ID, 3>;
using Operands = std::span<llvm::Value* const>;

constexpr unsigned generic_space = 0;
constexpr unsigned global_space = 1;
constexpr unsigned shared_space = 3;
constexpr unsigned constant_space = 4;

constexpr Axes thread_index{intrinsic::nvvm_read_ptx_sreg_tid_x, intrinsic::nvvm_read_ptx_sreg_tid_y,
                            intrinsic::nvvm_read_ptx_sreg_tid_z};
constexpr Axes block_size{intrinsic::nvvm_read_ptx_sreg_ntid_x, intrinsic::nvvm_read_ptx_sreg_ntid_y,
                          intrinsic::nvvm_read_ptx_sreg_ntid_z};
constexpr Axes block_index{intrinsic::nvvm_read_ptx_sreg_ctaid_x, intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                           intrinsic::nvvm_read_ptx_sreg_ctaid_z};
constexpr Axes grid_size{intrinsic::nvvm_read_ptx_sreg_nctaid_x, intrinsic::nvvm_read_ptx_sreg_nctaid_y,
                         intrinsic::nvvm_read_ptx_sreg_nctaid_z};

/// The constant buffers that belong in constant memory, which is small, and serves a warp one address at a time.
std::vector<bool> find_broadcast_buffers(const jit::Kernel& kernel) {
    const std::int64_t bytes = jit::bytes_in(kernel, Space::constant);
    std::vector<bool> broadcast(kernel.buffers.size(), bytes > 0 && bytes <= (32 << 10));
    if (broadcast.empty() || !broadcast.front()) return broadcast;
    const jit::Lanes lanes = jit::find_lanes(kernel, jit::find_ranges(kernel), {.width = jit::warp_size});
    for (const Instruction& instruction : kernel.code) {
        if (jit::info(instruction.op).typing != jit::Typing::memory) continue;
        const bool is_uniform = instruction.op == Op::load && lanes.shapes[instruction.operands[0]].is_uniform();
        if (!is_uniform) broadcast[instruction.access.buffer] = false;
    }
    return broadcast;
}

/// The atomic sums of reals that a whole warp is likely to make to one element, and whose results nothing uses. The
/// assembler joins those of integers by itself.
std::set<const Instruction*> find_common_sums(const jit::Kernel& kernel) {
    std::set<const Instruction*> sums;
    for (const Instruction& instruction : kernel.code) {
        if (instruction.op == Op::atomic_add && jit::is_real(instruction.type)) sums.insert(&instruction);
        for (const jit::Value operand : instruction.inputs()) sums.erase(&kernel[operand]);
    }
    if (sums.empty() || kernel.math == Math::strict || jit::may_wait(kernel)) return {};
    const jit::Lanes lanes = jit::find_lanes(kernel, jit::find_ranges(kernel),
                                             jit::Packing::along(std::max(kernel.rank - 1, 0), jit::warp_size));
    std::erase_if(sums, [&](const Instruction* sum) { return lanes.varies(sum->operands[0]); });
    return sums;
}

/// Whether the kernel makes a real number of an integer that may be too large for a half.
bool converts_wide_integers(const jit::Kernel& kernel) {
    return std::ranges::any_of(kernel.code, [&](const Instruction& instruction) {
        if (instruction.op != Op::cast || !jit::is_real(instruction.type)) return false;
        const Type from = kernel[instruction.operands[0]].type;
        return jit::is_integer(from) && jit::size_of(from) > 2;
    });
}

class Nvptx final : public jit::ThreadTarget {
public:
    Nvptx(llvm::Module& module, int capability, const jit::Kernel& kernel, const Machinery& machinery)
        : module_(module), builder_(module.getContext()), capability_(capability), kernel_(kernel),
          machinery_(machinery), broadcast_(find_broadcast_buffers(kernel)), common_sums_(find_common_sums(kernel)),
          has_exits_(jit::uses(kernel, Op::exit)), converts_integers_(converts_wide_integers(kernel)),
          waits_for_lanes_(jit::find_wait_for_neighbour(kernel) != jit::no_value),
          dynamic_shared_(jit::bytes_in(kernel, Space::shared) > most_static_shared_bytes) {}

    void run(const gpu::Scheduled& scheduled) {
        const std::size_t maps = next_global_ = machinery_.maps.size() / tensor_map_words;
        std::vector<llvm::Type*> words(maps, builder_.getPtrTy());
        for (const jit::Buffer& buffer : kernel_.buffers) {
            if (buffer.space == Space::global) words.push_back(builder_.getPtrTy(global_space));
        }
        first_parameter_ = words.size();
        words.resize(words.size() + scheduled.numbers.size(), builder_.getInt64Ty());
        in_table_ = words.size() > most_direct_words;
        if (in_table_) words = {builder_.getPtrTy(global_space)};

        function_ = llvm::Function::Create(llvm::FunctionType::get(builder_.getVoidTy(), words, false),
                                           llvm::GlobalValue::ExternalLinkage, jit::symbol_name(kernel_), module_);
        for (unsigned map = 0; map < maps; ++map) {
            llvm::Type* contents = llvm::ArrayType::get(builder_.getInt64Ty(), tensor_map_words);
            function_->addParamAttr(map, llvm::Attribute::getWithByValType(module_.getContext(), contents));
            function_->addParamAttr(map, llvm::Attribute::getWithAlignment(module_.getContext(), llvm::Align(64)));
        }
        function_->setCallingConv(llvm::CallingConv::PTX_Kernel);
        function_->setDoesNotThrow();
        function_->setConvergent();
        if (kernel_.math == Math::fast) function_->addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        const auto [x, y, z] = scheduled.geometry.block;
        if (kernel_.is_grid()) {
            declare_threads("reqntid", kernel_.block);
        } else {
            declare_threads("maxntid", std::array{x * y * z});
        }
        // Without this the assembler saves registers by waiting for each load before it starts the next.
        if (scheduled.groups_loads || machinery_.resident > 0)
            declare_threads("minctasm", std::array{std::max(machinery_.resident, 1)});
        builder_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "", function_));
        jit::emit_thread(builder_, kernel_, *this);
    }

    llvm::Value* buffer(std::uint32_t index) override { return buffers_.emplace_back(define(index)); }

    llvm::SyncScope::ID atomic_scope(Space space) override {
        return module_.getContext().getOrInsertSyncScopeID(space == Space::shared ? "block" : "device");
    }

    void mark_loop(const Instruction& loop, llvm::Instruction& repeat) override {
        if (loop.immediate != jit::keep_rolled) return;
        llvm::LLVMContext& context = module_.getContext();
        llvm::MDNode* notes = llvm::MDNode::getDistinct(
            context, {nullptr, llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"))});
        notes->replaceOperandWith(0, notes);
        repeat.setMetadata(llvm::LLVMContext::MD_loop, notes);
    }

    std::optional<llvm::Value*> emit(const Instruction& instruction, Operands operands) override {
        const std::size_t axis = instruction.immediate;
        // The assembler gathers a warp as early as it can, even before the store that frees the lanes that still spin.
        const jit::Effect effect = jit::info(instruction.op).effect;
        if (waits_for_lanes_ && (effect == jit::Effect::syncs || effect == jit::Effect::gathers)) {
            builder_.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder_.getVoidTy(), false),
                                                     ptx::idle_instruction, "~{memory}", true));
        }
        if (capability_ >= 70 && common_sums_.contains(&instruction)) return add_as_warp(instruction, operands);
        switch (instruction.op) {
        case Op::parameter: return parameter(instruction);
        case Op::item_index: return item_index(instruction);
        case Op::thread_index: return read(thread_index[axis], 0, kernel_.block[axis] - 1);
        case Op::block_index: return read(block_index[axis], 0, most_blocks[axis] - 1);
        case Op::grid_size: return read(grid_size[axis], 1, most_blocks[axis]);
        case Op::machine_operand: return machine_operands_.emplace_back(operands[0]);
        case Op::machine:
            machine_results_ = emit_machine(builder_, machinery_.machines.at(instruction.immediate),
                                            std::exchange(machine_operands_, {}), buffers_);
            return nullptr;
        case Op::machine_result: return machine_results_.at(instruction.immediate);
        case Op::fence: return fence();
        case Op::barrier:
            // The aligned form requires a whole warp to arrive together, which one on its way to an exit does not.
            return call(has_exits_ ? any_barrier : aligned_barrier, {builder_.getInt32(0)});
        // Lanes that have exited, or never existed, are not waited for even though the mask names them.
        case Op::warp_barrier: return call(intrinsic::nvvm_bar_warp_sync, {whole_warp()});
        case Op::ballot: return call(intrinsic::nvvm_vote_ballot_sync, {whole_warp(), operands[0]});
        case Op::shuffle: return shuffle(intrinsic::nvvm_shfl_sync_idx_i32, operands, jit::warp_size - 1);
        case Op::shuffle_xor: return shuffle(intrinsic::nvvm_shfl_sync_bfly_i32, operands, jit::warp_size - 1);
        case Op::shuffle_up: return shuffle(intrinsic::nvvm_shfl_sync_up_i32, operands, 0);
        case Op::shuffle_down: return shuffle(intrinsic::nvvm_shfl_sync_down_i32, operands, jit::warp_size - 1);
        case Op::cast: return to_integer(instruction, operands[0]);
        case Op::to_half:
            // LLVM takes an integer with few significant bits to be exact in a half, even one too large for it.
            if (!converts_integers_) return std::nullopt;
            return compute("cvt.rn.f16.f32 $0, $1;", "=h,f", builder_.getInt16Ty(), operands[0]);
        case Op::to_bfloat16:
            if (capability_ < 80) return std::nullopt;
            return builder_.CreateBitCast(builder_.CreateFPTrunc(operands[0], builder_.getBFloatTy()),
                                          builder_.getInt16Ty());
        default: break;
        }
        if (instruction.op == Op::rsqrt && instruction.type == Type::f32) {
            return call(kernel_.math == Math::fast ? intrinsic::nvvm_rsqrt_approx_ftz_f
                                                   : intrinsic::nvvm_rsqrt_approx_f,
                        {operands[0]});
        }
        if (jit::needs_math_library(instruction.op)) return call_library(instruction, operands);
        return std::nullopt;
    }

private:
    llvm::Value* define(std::uint32_t index) {
        const jit::Buffer& buffer = kernel_.buffers[index];
        switch (buffer.space) {
        case Space::global: return word(next_global_++, builder_.getPtrTy(global_space));
        case Space::local: return jit::define_buffer(builder_, buffer, generic_space);
        case Space::constant:
            return jit::define_buffer(builder_, buffer, broadcast_[index] ? constant_space : global_space);
        default: return dynamic_shared_ ? carve_shared(buffer) : jit::define_buffer(builder_, buffer, shared_space);
        }
    }

    llvm::CallInst* call(intrinsic::ID id, llvm::ArrayRef<llvm::Value*> arguments) {
        return builder_.CreateIntrinsic(id, {}, arguments);
    }

#if LLVM_VERSION_MAJOR >= 21
    static constexpr intrinsic::ID any_barrier = intrinsic::nvvm_barrier_cta_sync_all;
    static constexpr intrinsic::ID aligned_barrier = intrinsic::nvvm_barrier_cta_sync_aligned_all;

    llvm::Value* fence() {
        return builder_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, atomic_scope(Space::global));
    }

    void declare_threads(const std::string& directive, std::span<const int> counts) {
        function_->addFnAttr("nvvm." + directive, fmt::format("{}", fmt::join(counts, ",")));
    }
#else
    static constexpr intrinsic::ID any_barrier = intrinsic::nvvm_barrier_sync;
    static constexpr intrinsic::ID aligned_barrier = intrinsic::nvvm_bar_sync;

    llvm::Value* fence() { return call(intrinsic::nvvm_membar_gl, {}); }

    void declare_threads(const std::string& directive, std::span<const int> counts) {
        llvm::LLVMContext& context = module_.getContext();
        for (std::size_t axis = 0; axis < counts.size(); ++axis) {
            module_.getOrInsertNamedMetadata("nvvm.annotations")
                ->addOperand(llvm::MDNode::get(
                    context,
                    {llvm::ValueAsMetadata::get(function_),
                     llvm::MDString::get(context, directive.ends_with("ntid") ? directive + "xyz"[axis] : directive),
                     llvm::ValueAsMetadata::get(builder_.getInt32(counts[axis]))}));
        }
    }
#endif

    llvm::Value* whole_warp() { return builder_.getInt32(~0U); }

    llvm::Value* read(intrinsic::ID id, std::int64_t lowest, std::int64_t highest) {
        llvm::CallInst* value = call(id, {});
        value->addRangeRetAttr({llvm::APInt(32, lowest), llvm::APInt(32, highest + 1)});
        return value;
    }

    llvm::Value* word(std::size_t index, llvm::Type* type) {
        if (!in_table_) return function_->getArg(index);
        llvm::LoadInst* loaded = builder_.CreateAlignedLoad(
            type, builder_.CreateConstGEP1_64(builder_.getInt64Ty(), function_->getArg(0), index), llvm::Align(8));
        loaded->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(module_.getContext(), {}));
        return loaded;
    }

    llvm::Value* parameter(const Instruction& instruction) {
        llvm::Value* bits = builder_.CreateTrunc(word(first_parameter_ + instruction.immediate, builder_.getInt64Ty()),
                                                 builder_.getIntNTy(8 * jit::size_of(instruction.type)));
        return builder_.CreateBitCast(bits, jit::llvm_type(module_.getContext(), instruction.type));
    }

    llvm::Value* item_index(const Instruction& instruction) {
        const std::size_t axis = kernel_.rank - 1 - instruction.immediate;
        llvm::Type* type = jit::llvm_type(module_.getContext(), instruction.type);
        const auto number = [&](llvm::Value* value) { return builder_.CreateZExtOrTrunc(value, type); };
        llvm::Value* block = number(read(block_index[axis], 0, most_blocks[axis] - 1));
        if (axis != 0 || !kernel_.small_extent) {
            llvm::Value* first = word(first_parameter_ + kernel_.parameters.size() + axis, builder_.getInt64Ty());
            block = builder_.CreateNSWAdd(block, number(first));
        }
        llvm::Value* start = builder_.CreateNSWMul(block, number(call(block_size[axis], {})));
        return builder_.CreateNSWAdd(start, number(call(thread_index[axis], {})));
    }

    llvm::Value* carve_shared(const jit::Buffer& buffer) {
        if (all_shared_ == nullptr) {
            all_shared_ = new llvm::GlobalVariable(module_, llvm::ArrayType::get(builder_.getInt8Ty(), 0), false,
                                                   llvm::GlobalValue::ExternalLinkage, nullptr, "tiles", nullptr,
                                                   llvm::GlobalValue::NotThreadLocal, shared_space);
        }
        const llvm::Align alignment(std::max(buffer.alignment, 16U));
        all_shared_->setAlignment(std::max(all_shared_->getAlign().valueOrOne(), alignment));
        shared_bytes_ = llvm::alignTo(shared_bytes_, alignment);
        const std::uint64_t offset = std::exchange(shared_bytes_, shared_bytes_ + llvm::alignTo(buffer.bytes, 16));
        return builder_.CreatePtrAdd(all_shared_, builder_.getInt64(offset));
    }

    /// Moves 32 bits at a time. `limit` is the last lane that may be read in the shuffle's direction.
    llvm::Value* shuffle(intrinsic::ID id, Operands operands, int limit) {
        llvm::Type* type = operands[0]->getType();
        const unsigned parts = type->getScalarSizeInBits() / 32;
        const auto move = [&](llvm::Value* part) {
            return call(id, {whole_warp(), part, operands[1], builder_.getInt32(limit)});
        };
        if (parts == 1) {
            return builder_.CreateBitCast(move(builder_.CreateBitCast(operands[0], builder_.getInt32Ty())), type);
        }
        llvm::Value* bits = builder_.CreateBitCast(operands[0], builder_.getInt64Ty());
        llvm::Value* result = builder_.getInt64(0);
        for (const std::uint64_t shift : {0, 32}) {
            llvm::Value* part = move(builder_.CreateTrunc(builder_.CreateLShr(bits, shift), builder_.getInt32Ty()));
            result = builder_.CreateOr(builder_.CreateShl(builder_.CreateZExt(part, bits->getType()), shift), result);
        }
        return builder_.CreateBitCast(result, type);
    }

    /// If all lanes are here and name one element, the first adds their total. If not, each adds its own term.
    llvm::Value* add_as_warp(const Instruction& sum, Operands operands) {
        const auto new_block = [&] { return llvm::BasicBlock::Create(module_.getContext(), "", function_); };
        llvm::BasicBlock *before = builder_.GetInsertBlock(), *joins = new_block(), *adds = new_block(),
                         *after = new_block();
        llvm::Value* lanes = call(intrinsic::nvvm_activemask, {});
        llvm::Value* match = call(intrinsic::nvvm_match_all_sync_i64p,
                                  {lanes, builder_.CreatePtrToInt(operands[0], builder_.getInt64Ty())});
        builder_.CreateCondBr(builder_.CreateICmpEQ(builder_.CreateExtractValue(match, 0), whole_warp()), joins, adds);

        builder_.SetInsertPoint(joins);
        llvm::Value* total = operands[1];
        for (int distance = jit::warp_size / 2; distance > 0; distance /= 2) {
            const std::array<llvm::Value*, 2> moved{total, builder_.getInt32(distance)};
            total = builder_.CreateFAdd(total, shuffle(intrinsic::nvvm_shfl_sync_bfly_i32, moved, jit::warp_size - 1));
        }
        builder_.CreateCondBr(builder_.CreateIsNull(call(intrinsic::nvvm_read_ptx_sreg_laneid, {})), adds, after);

        builder_.SetInsertPoint(adds);
        llvm::PHINode* term = builder_.CreatePHI(total->getType(), 2);
        term->addIncoming(operands[1], before);
        term->addIncoming(total, joins);
        builder_.CreateAtomicRMW(llvm::AtomicRMWInst::FAdd, operands[0], term, llvm::Align(sum.access.alignment),
                                 llvm::AtomicOrdering::Monotonic,
                                 atomic_scope(kernel_.buffers[sum.access.buffer].space));
        builder_.CreateBr(after);
        builder_.SetInsertPoint(after);
        return nullptr;
    }

    /// A line of PTX that does nothing but give a result.
    llvm::Value* compute(const std::string& line, const std::string& registers, llvm::Type* type,
                         llvm::Value* operand) {
        llvm::CallInst* result = builder_.CreateCall(
            llvm::InlineAsm::get(llvm::FunctionType::get(type, {operand->getType()}, false), line, registers, false),
            {operand});
        result->setDoesNotAccessMemory();
        result->setDoesNotThrow();
        result->addFnAttr(llvm::Attribute::WillReturn);
        return result;
    }

    /// PTX's own conversion saturates. It gives 0 for a NaN only from 32 bits to 32 bits.
    std::optional<llvm::Value*> to_integer(const Instruction& instruction, llvm::Value* real) {
        const int to_bits = 8 * jit::size_of(instruction.type);
        if (!real->getType()->isFloatingPointTy() || !jit::is_integer(instruction.type) || to_bits < 32) {
            return std::nullopt;
        }
        const bool from_single = real->getType()->isFloatTy();
        llvm::Type* type = builder_.getIntNTy(to_bits);
        llvm::Value* converted =
            compute(fmt::format("cvt.rzi.{}{}.f{} $0, $1;", jit::is_signed(instruction.type) ? 's' : 'u', to_bits,
                                from_single ? 32 : 64),
                    fmt::format("={},{}", to_bits == 32 ? 'r' : 'l', from_single ? 'f' : 'd'), type, real);
        if (from_single && to_bits == 32) return converted;
        return builder_.CreateSelect(builder_.CreateFCmpUNO(real, real), llvm::ConstantInt::get(type, 0), converted);
    }

    llvm::Value* call_library(const Instruction& instruction, Operands operands) {
        constexpr std::array approximated{Op::exp, Op::log, Op::log2, Op::log10, Op::sin, Op::cos, Op::tan};
        const bool single = instruction.type == Type::f32;
        const bool fast = single && kernel_.math == Math::fast && std::ranges::count(approximated, instruction.op) != 0;
        llvm::Type* type = operands[0]->getType();
        llvm::FunctionCallee callee = module_.getOrInsertFunction(
            fmt::format("__nv_{}{}{}", fast ? "fast_" : "", jit::info(instruction.op).name, single ? "f" : ""),
            llvm::FunctionType::get(type, std::vector(operands.size(), type), false));
        auto* function = llvm::cast<llvm::Function>(callee.getCallee());
        function->setDoesNotAccessMemory();
        function->setDoesNotThrow();
        function->setWillReturn();
        return builder_.CreateCall(callee, {operands.data(), operands.size()});
    }

    llvm::Module& module_;
    llvm::IRBuilder<> builder_;
    int capability_;
    const jit::Kernel& kernel_;
    const Machinery& machinery_;
    std::vector<llvm::Value*> buffers_, machine_operands_, machine_results_;
    std::vector<bool> broadcast_;
    std::set<const Instruction*> common_sums_;
    bool has_exits_;
    bool converts_integers_;
    bool waits_for_lanes_;
    bool dynamic_shared_;
    llvm::Function* function_ = nullptr;
    bool in_table_ = false;
    std::size_t first_parameter_ = 0;
    std::size_t next_global_ = 0;
    llvm::GlobalVariable* all_shared_ = nullptr;
    std::uint64_t shared_bytes_ = 0;
};

} // namespace

std::unique_ptr<llvm::Module> emit_module(llvm::LLVMContext& context, const llvm::TargetMachine& machine,
                                          int capability, const gpu::Scheduled& scheduled, const Machinery& machinery) {
    auto module = std::make_unique<llvm::Module>("lambent", context);
    jit::set_target(*module, machine);
    Nvptx(*module, capability, scheduled.kernel, machinery).run(scheduled);
    return module;
}

} // namespace lambent::backends::cuda
