#pragma once

// Tests, at each launch, the conditions on which a kernel's indices are in bounds.

#include "dsl/src/tape.hpp"
#include "jit/src/executable.hpp"
#include "runtime/src/launch/facts.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/memory/layout.hpp"

#include <lambent/launch.hpp>

namespace lambent::detail {

/// The numbers that one launch gives a kernel.
struct Arguments {
    const Domain& domain;
    std::span<const Strided* const> arrays;
    std::span<const std::uint64_t> numbers;

    std::uint64_t operator[](jit::Binding binding) const {
        using From = jit::Binding::From;
        switch (binding.from) {
        case From::launch_extent: return domain.size[binding.axis];
        case From::serial: return 0;
        case From::number: return numbers[binding.index];
        case From::extent: return arrays[binding.index]->layout.shape[binding.axis];
        case From::stride: return stride_of(arrays[binding.index]->layout, binding.axis);
        case From::misalignment: return address_of(*arrays[binding.index]) % dsl::full_alignment;
        }
        return 0;
    }
};

/// One thread's latest tests. Most launches repeat the numbers of an earlier one, and then only compare them.
struct GuardMemory {
    struct Test {
        std::uint64_t guard = 0;
        std::vector<std::uint64_t> inputs;
        jit::Failures failures = 0;
    };

    std::array<Test, 64> tests;
    std::vector<jit::Bounds> work;
};

class Guard {
public:
    Guard() = default;
    explicit Guard(const jit::Executable& executable);

    jit::Failures test(const Arguments& arguments, GuardMemory& memory) const;

private:
    std::uint64_t serial_ = 0; ///< No other guard of the process has it.
    jit::Conditions conditions_;
    std::vector<jit::Binding> inputs_;
};

} // namespace lambent::detail
