// Built in place of the folder `compiler`, in the library that has no LLVM.

#include "runtime/src/launch/derivation.hpp"
#include "runtime/src/launch/programs.hpp"

#include <lambent/error.hpp>

namespace lambent::detail {

LoadedKernel load_or_compile(const Ingredients& ingredients, const dsl::Hash& /*trace_key*/) {
    throw DeviceError(ingredients.description + " has to be compiled, but this program has only Lambent's runtime; "
                                                "link it with lambent::lambent");
}

Derivation derive(const KeptTrace& trace, const Specifics& /*specifics*/) {
    throw DeviceError(
        "the gradient of the kernel launched at " + dsl::describe(trace.tape.sites.front()) +
        " has to be compiled, but this program has only Lambent's runtime; link it with lambent::lambent");
}

void recall(Promotion& /*promotion*/, const dsl::Tape& /*tape*/, const dsl::BuildOptions& /*options*/) {}
void remember(const Promotion& /*promotion*/) {}

} // namespace lambent::detail
