#include "jit/src/passes/lowering.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/verify.hpp"

namespace lambent::jit {

void lower(Kernel& kernel, Source& source, bool check_bounds) {
    // A use that nothing needs must not keep a load from being guarded, nor an unneeded load be checked.
    remove_dead_code(kernel);
    guard_loads(kernel);
    lower_subscripts(kernel, source, check_bounds);
    lower_liveness(kernel);
    lower_reports(kernel, source);
    remove_dead_code(kernel);
    remove_unused_arguments(kernel);
    verify(kernel, "lowering");
}

} // namespace lambent::jit
