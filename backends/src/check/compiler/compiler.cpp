#include "backends/src/compiler.hpp"

#include "backends/src/backend.hpp"
#include "backends/src/host/host_driver.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/passes/tiles/tiles.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"

#include <lambent/error.hpp>

namespace lambent::backends::check {
namespace {

/// The interpreter's code is the IR itself, as text.
class CheckCompiler final : public Compiler {
public:
    std::string target() const override { return "check"; }
    Schedule guess(const jit::Kernel& /*kernel*/) const override { return {}; }

protected:
    std::vector<Schedule> alternatives(const jit::Kernel& /*kernel*/, const Schedule& /*guess*/) const override {
        return {};
    }

    Executable translate(const jit::Kernel& kernel, const Schedule& /*schedule*/,
                         std::optional<Listing> listing) const override {
        jit::Kernel single = kernel;
        if (has_tiles(kernel)) {
            LAMBENT_RUN(jit::spread_tiles, single, most_host_shared_bytes);
            jit::remove_dead_code(single);
        }
        jit::expand_results(single);
        return {kernel, listing ? "" : jit::print(single)};
    }
};

} // namespace

std::unique_ptr<Compiler> make_compiler(std::string_view target) {
    if (target != "check") {
        throw Error("the check back end has only the target \"check\", not \"" + support::printable(target) + '"');
    }
    return std::make_unique<CheckCompiler>();
}

} // namespace lambent::backends::check
