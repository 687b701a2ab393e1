#include "backends/src/opencl/compiler/compiler.hpp"

#include "jit/src/llvm/arithmetic.hpp"
#include "jit/src/llvm/codegen.hpp"
#include "jit/src/llvm/thread.hpp"

#include <fmt/format.h>
#include <llvm/CodeGen/MachineFunction.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>
#include <set>

namespace lambent::backends::opencl {
namespace {

using namespace jit;
using Kind = Argument::Kind;

// From the SPIR-V specification.
enum Scope : std::uint8_t { device = 1, work_group = 2, sub_group = 3 };
constexpr unsigned all_memory = 0x300; // WorkgroupMemory | CrossWorkgroupMemory
constexpr unsigned acquire_release = 0x8, sequentially_consistent = 0x10;

constexpr unsigned address_space(Space space) {
    constexpr std::array<unsigned, 4> numbers{1, 3, 0, 2};
    return numbers[static_cast<std::size_t>(space)];
}

/// The letter for a type in a mangled name.
char letter(const llvm::Type* type) {
    if (type->isFloatingPointTy()) return type->isFloatTy() ? 'f' : 'd';
    if (type->isIntegerTy(1)) return 'b';
    if (type->isIntegerTy(16)) return 't';
    return type->isIntegerTy(32) ? 'j' : 'm';
}

class SpirvThread final : public ThreadTarget {
public:
    SpirvThread(llvm::IRBuilderBase& builder, llvm::Module& module, const Prepared& prepared, const Target& target)
        : builder_(builder), module_(module), prepared_(prepared), kernel_(prepared.kernel),
          fence_scope_(target.scoped_fence ? device : work_group),
          fence_semantics_(all_memory | (target.scoped_fence ? sequentially_consistent : acquire_release)),
          parameters_(kernel_.parameters.size()), buffers_(kernel_.buffers.size()) {
        define_function();
        take_arguments();
        // The back end keeps the numbers that these had in its first module, so they always come in this order.
        for (const char* scope : {"subgroup", "workgroup", "device"}) module.getContext().getOrInsertSyncScopeID(scope);
    }

    llvm::Function& function() const { return *function_; }

    llvm::Value* buffer(std::uint32_t index) override {
        const Buffer& declared = kernel_.buffers[index];
        if (declared.space == Space::global) return buffers_[index];
        llvm::Value* variable = define_buffer(builder_, declared, address_space(declared.space));
        // PoCL gives each work-group its own copy only of a variable that is named as Clang would name it.
        if (declared.space == Space::shared) variable->setName(fmt::format("{}.shared{}", symbol_name(kernel_), index));
        return variable;
    }

    llvm::SyncScope::ID atomic_scope(Space space) override {
        return module_.getContext().getOrInsertSyncScopeID(space == Space::shared ? "workgroup" : "device");
    }

    std::optional<llvm::Value*> emit(const Instruction& instruction, std::span<llvm::Value* const> operands) override {
        // SPIR-V allows reassociation only together with the promise that there are no infinities or NaNs.
        builder_.getFastMathFlags().setAllowReassoc(false);

        const std::uint64_t immediate = instruction.immediate;
        llvm::Type* type = llvm_type(module_.getContext(), instruction.type);
        const llvm::Align alignment(instruction.access.alignment);
        const auto position = [&](std::string_view function, std::uint64_t dimension) {
            return narrow(call(function, builder_.getInt64Ty(), {number(dimension)}), type);
        };
        switch (instruction.op) {
        case Op::parameter: return parameters_[immediate];
        case Op::item_index: return position("get_global_id", kernel_.rank - 1 - immediate);
        case Op::thread_index: return position("get_local_id", immediate);
        case Op::block_index: return position("get_group_id", immediate);
        case Op::grid_size: return position("get_num_groups", immediate);
        // LLVM's back end makes plain accesses of atomic ones, which a driver would take out of a loop.
        case Op::atomic_load: return builder_.CreateAlignedLoad(type, operands[0], alignment, true);
        case Op::atomic_store: return builder_.CreateAlignedStore(operands[1], operands[0], alignment, true);
        case Op::atomic_compare_exchange: return compare_exchange(instruction, type, operands);
        case Op::fence: return meet("__spirv_MemoryBarrier", type, {number(fence_scope_), number(fence_semantics_)});
        case Op::barrier: return barrier(work_group);
        case Op::warp_barrier: return barrier(sub_group);
        case Op::shuffle:
            return meet("__spirv_GroupNonUniformShuffle", type, {number(sub_group), operands[0], operands[1]});
        case Op::ballot: {
            llvm::Type* words = llvm::FixedVectorType::get(type, 4);
            return builder_.CreateExtractElement(
                meet("__spirv_GroupNonUniformBallot", words, {number(sub_group), operands[0]}), number(0));
        }
        default: return arithmetic(instruction, type, operands);
        }
    }

private:
    void define_function() {
        llvm::LLVMContext& context = module_.getContext();
        std::vector<llvm::Type*> types;
        types.reserve(prepared_.arguments.size());
        for (const Argument& argument : prepared_.arguments) {
            types.push_back(argument.is_pointer() ? builder_.getPtrTy(address_space(Space::global))
                                                  : llvm_type(context, argument.type));
        }
        function_ = llvm::Function::Create(llvm::FunctionType::get(builder_.getVoidTy(), types, false),
                                           llvm::GlobalValue::ExternalLinkage, symbol_name(kernel_), module_);
        function_->setCallingConv(llvm::CallingConv::SPIR_KERNEL);
        builder_.SetInsertPoint(llvm::BasicBlock::Create(context, "", function_));

        const auto require = [&](const char* name, std::span<const int> sizes) {
            std::vector<llvm::Metadata*> items;
            for (const int size : sizes) items.push_back(llvm::ConstantAsMetadata::get(number(size)));
            function_->setMetadata(name, llvm::MDNode::get(context, items));
        };
        if (kernel_.is_grid()) require("reqd_work_group_size", kernel_.block);
        if (prepared_.uses_sub_groups) require("intel_reqd_sub_group_size", {&warp_size, 1});
        // Without this, LLVM gives the kernel the mode ContractionOff.
        if (kernel_.math == Math::fast) module_.getOrInsertNamedMetadata("opencl.enable.FP_CONTRACT");
    }

    void take_arguments() {
        const std::vector<bool> restricted = restricted_buffers(kernel_);
        const auto advance = [this](std::uint32_t buffer, llvm::Value* offset) {
            buffers_[buffer] = builder_.CreatePtrAdd(buffers_[buffer], offset);
        };
        for (llvm::Argument& value : function_->args()) {
            const Argument& argument = prepared_.arguments[value.getArgNo()];
            if (argument.is_pointer()) {
                buffers_[argument.place] = &value;
                if (restricted[argument.place]) value.addAttr(llvm::Attribute::NoAlias);
            } else if (argument.kind == Kind::offset) {
                advance(argument.place, &value);
            } else {
                parameters_[argument.place] = &value;
            }
        }
        llvm::Type* word_type = builder_.getInt64Ty();
        for (std::size_t word = 0; word < prepared_.words.size(); ++word) {
            if (prepared_.words[word].kind != Kind::offset) continue;
            llvm::Value* address = builder_.CreateConstGEP1_64(word_type, buffers_.back(), word);
            advance(prepared_.words[word].place, builder_.CreateAlignedLoad(word_type, address, llvm::Align(8)));
        }
    }

    std::optional<llvm::Value*> arithmetic(const Instruction& instruction, llvm::Type* type,
                                           std::span<llvm::Value* const> operands) {
        const Op op = instruction.op;
        const llvm::ArrayRef arguments(operands.data(), operands.size());
        if (needs_math_library(op) || op == Op::round) return call(info(op).name, type, arguments);
        if (is_real(instruction.type) && op == Op::min) return call("fmin", type, arguments);
        if (is_real(instruction.type) && op == Op::max) return call("fmax", type, arguments);
        if (op == Op::cast && is_integer(instruction.type) && operands[0]->getType()->isIntegerTy() &&
            operands[0]->getType()->getIntegerBitWidth() > type->getIntegerBitWidth()) {
            return narrow(operands[0], type);
        }
        if (is_signed(instruction.type) && op == Op::abs) {
            // Some drivers take their own `abs` of the lowest integer to be undefined.
            return builder_.CreateSelect(builder_.CreateIsNeg(operands[0]), builder_.CreateNeg(operands[0]),
                                         operands[0]);
        }
        return std::nullopt;
    }

    /// LLVM's own `cmpxchg` gives a pair, and its back end can take a member of that at a wild index.
    llvm::Value* compare_exchange(const Instruction& instruction, llvm::Type* type,
                                  std::span<llvm::Value* const> operands) {
        const Space space = kernel_.buffers[instruction.access.buffer].space;
        llvm::Value* relaxed = number(0);
        return call("__spirv_AtomicCompareExchange", type,
                    {operands[0], number(space == Space::shared ? work_group : device), relaxed, relaxed, operands[2],
                     operands[1]});
    }

    /// LLVM's back end merges its own `trunc` with a widening after it, and then gives the result the wrong type.
    llvm::Value* narrow(llvm::Value* value, llvm::Type* type) {
        if (value->getType() == type) return value;
        return call(type->isIntegerTy(8)    ? "convert_uchar"
                    : type->isIntegerTy(16) ? "convert_ushort"
                                            : "convert_uint",
                    type, {value});
    }

    llvm::Constant* number(std::uint64_t value) { return builder_.getInt32(static_cast<std::uint32_t>(value)); }

    /// LLVM's back end knows a built-in function by its mangled name. A pointer leads to the result's type.
    llvm::CallInst* call(std::string_view name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
        std::string symbol = fmt::format("_Z{}{}", name.size(), name);
        std::vector<llvm::Type*> types;
        for (const llvm::Value* argument : arguments) {
            types.push_back(argument->getType());
            symbol += types.back()->isPointerTy()
                          ? fmt::format("PU3AS{}{}", types.back()->getPointerAddressSpace(), letter(result))
                          : std::string{letter(types.back())};
        }
        llvm::FunctionCallee callee =
            module_.getOrInsertFunction(symbol, llvm::FunctionType::get(result, types, false));
        llvm::cast<llvm::Function>(callee.getCallee())->setCallingConv(llvm::CallingConv::SPIR_FUNC);
        llvm::CallInst* made = builder_.CreateCall(callee, arguments);
        made->setCallingConv(llvm::CallingConv::SPIR_FUNC);
        return made;
    }

    llvm::Value* meet(std::string_view name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments) {
        llvm::CallInst* made = call(name, result, arguments);
        made->setConvergent();
        return made;
    }

    llvm::Value* barrier(Scope scope) {
        return meet("__spirv_ControlBarrier", builder_.getVoidTy(),
                    {number(scope), number(scope), number(fence_semantics_)});
    }

    llvm::IRBuilderBase& builder_;
    llvm::Module& module_;
    const Prepared& prepared_;
    const Kernel& kernel_;
    /// Every device that takes SPIR-V can acquire and release within a work-group, and some can do no more.
    Scope fence_scope_;
    unsigned fence_semantics_;
    llvm::Function* function_ = nullptr;
    std::vector<llvm::Value*> parameters_, buffers_;
};

std::unique_ptr<llvm::TargetMachine> make_machine(const Target& target) {
    static std::once_flag once;
    std::call_once(once, [] {
        initialize_llvm();
        LLVMInitializeSPIRVTargetInfo();
        LLVMInitializeSPIRVTarget();
        LLVMInitializeSPIRVTargetMC();
        LLVMInitializeSPIRVAsmPrinter();
    });
    // The driver optimises, so doing it here as well would only take time.
    const std::string_view triple = target.spirv_1_4 ? "spirv64v1.4-unknown-unknown" : "spirv64v1.0-unknown-unknown";
    return make_target_machine(triple, "", "", llvm::CodeGenOptLevel::None);
}

/// LLVM's SPIR-V back end keeps the id of each label for good, under the address of its machine function. A later one
/// at that address would get those ids, which by then stand for other things. So no address serves twice.
void* unused_address() {
    static auto* used = new std::set<void*>;
    for (;;) {
        void* address = ::operator new(sizeof(llvm::MachineFunction));
        if (used->insert(address).second) return address;
    }
}

std::string emit_spirv(llvm::Function& kernel, llvm::TargetMachine& machine, llvm::CodeGenFileType kind) {
    // The back end keeps some of its state in static variables.
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    auto functions = std::make_unique<llvm::MachineModuleInfoWrapperPass>(&machine);
    const llvm::TargetSubtargetInfo& subtarget = *machine.getSubtargetImpl(kernel);
    std::unique_ptr<llvm::MachineFunction> code(
        new (unused_address()) llvm::MachineFunction(kernel, machine, subtarget, functions->getMMI().getContext(), 0));
    code->initTargetMachineFunctionInfo(subtarget);
    functions->getMMI().insertFunction(kernel, std::move(code));
    return emit_code(*kernel.getParent(), machine, kind, {}, functions.release());
}

} // namespace

bool can_make_spirv() { return true; }

std::string spirv(const Prepared& prepared, const Target& target, SpirvForm form) {
    const std::unique_ptr<llvm::TargetMachine> machine = make_machine(target);
    llvm::LLVMContext context;
    llvm::Module module("lambent", context);
    set_target(module, *machine);
    llvm::IRBuilder<> builder(context);
    SpirvThread thread(builder, module, prepared, target);
    emit_thread(builder, prepared.kernel, thread);
    verify_module(module);
    run_passes(module, *machine, "function(sroa,unreachableblockelim),globaldce");
    if (form == SpirvForm::llvm) return print_module(module);
    using File = llvm::CodeGenFileType;
    return emit_spirv(thread.function(), *machine, form == SpirvForm::text ? File::AssemblyFile : File::ObjectFile);
}

} // namespace lambent::backends::opencl
