#include "jit/src/passes/passes.hpp"
#include "jit/src/verify.hpp"

namespace lambent::jit {

void optimize(Kernel& kernel) {
    remove_dead_code(kernel);
    remove_unused_arguments(kernel);
    verify(kernel, "optimize");
}

} // namespace lambent::jit
