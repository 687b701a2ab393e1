#include "backends/src/cpu/driver/loader.hpp"

#include "backends/src/cpu/compiler/target.hpp"
#include "jit/src/evaluate.hpp"

#include <lambent/error.hpp>

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#if LLVM_VERSION_MAJOR >= 20
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif
#if LLVM_VERSION_MAJOR >= 21
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#endif

#include <dlfcn.h>

namespace lambent::backends::cpu {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
    if (error) throw DeviceError("cannot load a kernel on cpu: " + llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
    check(result.takeError());
    return std::move(*result);
}

void* find_function(const std::string& name) {
    if (name.starts_with("_ZGV")) return find_vector_function(name);
    for (std::size_t row = 0; row < jit::op_table.size(); ++row) {
        for (const jit::Type type : {jit::Type::f32, jit::Type::f64}) {
            const auto op = static_cast<jit::Op>(row);
            if (name == evaluator_symbol(op, type)) return reinterpret_cast<void*>(jit::evaluator(op, type, type));
        }
    }
    return dlsym(RTLD_DEFAULT, name.c_str()); // what LLVM calls where the processor lacks an instruction, such as fmaf
}

class HostFunctions final : public orc::DefinitionGenerator {
public:
    llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/, orc::JITDylib& library,
                              orc::JITDylibLookupFlags /*flags*/, const orc::SymbolLookupSet& wanted) override {
        orc::SymbolMap found;
        for (const auto& symbol : wanted) {
            if (void* address = find_function((*symbol.first).str())) {
                found[symbol.first] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
            }
        }
        return found.empty() ? llvm::Error::success() : library.define(orc::absoluteSymbols(std::move(found)));
    }
};

} // namespace

/// Each kernel has a session of its own, so that loads share no lock and no name.
class LoadedCode::Session {
public:
    Session() : session_(checked(orc::SelfExecutorProcessControl::Create())), linker_(session_) {
        session_.setErrorReporter([this](llvm::Error error) { cause_ = llvm::toString(std::move(error)); });
    }
    ~Session() { llvm::consumeError(session_.endSession()); }
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    Entry link(std::string_view object) {
        orc::JITDylib& library = session_.createBareJITDylib("kernel");
        library.addGenerator(std::make_unique<HostFunctions>());
        check(linker_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
        auto symbol = session_.lookup({&library}, entry_symbol);
        if (!symbol && !cause_.empty()) {
            llvm::consumeError(symbol.takeError());
            check(llvm::createStringError(cause_));
        }
        return checked(std::move(symbol)).getAddress().toPtr<Entry>();
    }

private:
    std::string cause_; ///< Why linking failed; the lookup itself only says that it did.
    orc::ExecutionSession session_;
    orc::ObjectLinkingLayer linker_;
};

LoadedCode::LoadedCode(std::string_view object)
    : session_(std::make_unique<Session>()), entry_(session_->link(object)) {}

LoadedCode::~LoadedCode() = default;

} // namespace lambent::backends::cpu
