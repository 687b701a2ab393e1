// From a launch on a GradientTape to the exported derivation that fits it.

#include "runtime/src/compiler_absent/shelf.hpp"
#include "runtime/src/launch/family.hpp"
#include "runtime/src/shipping/records.hpp"

namespace lambent::detail {
namespace {

using namespace shipping;

/// Gives its traces this program's sites.
Derivation opened(Derivation derivation, dsl::Tape original) {
    merge_sites(original);
    for (KeptTrace* trace : traces_of(derivation)) {
        trace->tape.sites = original.sites;
        trace->shape = shape_of(trace->tape, trace->options());
    }
    derivation.deepest_log = first_log_depth(derivation.known_log_depth);
    return derivation;
}

} // namespace

Derivation derive(const KeptTrace& trace, const Specifics& specifics) {
    const dsl::Hash key = derivation_key(trace, specifics);
    const auto strength = [](const Reliance& reliance) {
        return std::pair(!reliance.sizes.empty(), reliance.constants.size());
    };
    const Reliance given = reliance_of(specifics);
    std::optional<StoredDerivation> best;
    for (const Export* kernels : shelved_exports()) {
        const auto found = kernels->derivations.find(key);
        if (found == kernels->derivations.end()) continue;
        for (const std::string& bytes : found->second) {
            auto stored = unpack<StoredDerivation>(bytes);
            if (fits(stored.reliance, given) && (!best || strength(stored.reliance) > strength(best->reliance)))
                best = std::move(stored);
        }
    }
    if (!best) {
        fail_as_absent("the gradient of the kernel launched at " + dsl::describe(trace.tape.sites.front()),
                       "no GradientTape saw it with these inputs in the run that they were exported from");
    }
    return opened(std::move(best->derivation), trace.tape);
}

void note_derivation(const KeptTrace& /*trace*/, const Specifics& /*specifics*/) {}

} // namespace lambent::detail
