#include "backends/src/compiler.hpp"

#include "backends/src/check/check.hpp"
#include "jit/src/text.hpp"

#include <lambent/error.hpp>

namespace lambent::backends::check {
namespace {

/// The interpreter's code is the IR itself, as text.
class CheckCompiler final : public Compiler {
public:
    std::string target() const override { return "check"; }
    Executable compile(const jit::Kernel& kernel) const override { return {kernel, jit::print(kernel)}; }
    std::string list(const jit::Kernel& /*kernel*/, Listing /*listing*/) const override { return {}; }
};

} // namespace

std::unique_ptr<Compiler> make_compiler(std::string_view target) {
    if (target != "check") {
        throw Error("the check back end has only the target \"check\", not \"" + support::printable(target) + '"');
    }
    return std::make_unique<CheckCompiler>();
}

} // namespace lambent::backends::check
