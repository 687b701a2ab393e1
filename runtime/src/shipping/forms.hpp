#pragma once

// A form is one compiled version of a trace. It may run only the launches that keep all that it assumes.

#include "runtime/src/launch/derivation.hpp"
#include "runtime/src/launch/programs.hpp"

namespace lambent::shipping {

/// The bits of the host numbers that something relies on, by their positions.
using Constants = std::map<std::size_t, std::uint64_t>;

struct Assumptions {
    Constants constants;
    dsl::LaunchFacts facts; ///< Its `failures` are none or all, since they count the conditions of no other form.
    bool checks_bounds = true;

    friend bool operator==(const Assumptions&, const Assumptions&) = default;
};

/// What holds for every launch that runs the kernel made from these.
Assumptions assumptions_of(const detail::Ingredients& ingredients);

/// Whether code that assumes `form` is right wherever `launch` holds. Both are of one trace.
bool fits(const Assumptions& form, const Assumptions& launch);

/// How much it assumes. Of the forms that fit, the one with the most is likely to be the fastest.
int strength(const Assumptions& form);

/// What a form needs of a device.
struct Needs {
    std::int64_t shared_bytes = 0, local_bytes = 0;
    bool doubles = false, wide_atomics = false;
};

/// What a derivation may rely on, besides what its key stands for.
struct Reliance {
    std::vector<std::int64_t> sizes; ///< Of the launch and of each array, with whether that is dense; or none.
    Constants constants;

    friend bool operator==(const Reliance&, const Reliance&) = default;
};

Reliance reliance_of(const detail::Specifics& specifics);

/// Whether a derivation is right wherever one that relies on `launch` would be.
bool fits(const Reliance& derivation, const Reliance& launch);

/// Whether nothing that a launch reads varies, so that one derivation serves however its arrays lie.
bool is_passive(std::span<const jit::Givens::Array> arrays);

/// The trace, its tables, its block, and what varies in its arrays. It is the same in every process.
dsl::Hash derivation_key(const detail::KeptTrace& trace, const detail::Specifics& specifics);

} // namespace lambent::shipping
