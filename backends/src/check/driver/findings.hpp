#pragma once

#include "backends/src/check/driver/access_history.hpp"
#include "backends/src/driver.hpp"

#include <lambent/error.hpp>

namespace lambent::backends::check {

/// The words for what is found in one launch. A Stamp says which thread stands where.
class Findings {
public:
    Findings(const jit::Kernel& kernel, const Launch& launch) : kernel_(&kernel), launch_(&launch) {}

    KernelError race(jit::Space space, std::int64_t byte, const Conflict& access, const Conflict& earlier) const;
    KernelError unwritten(jit::Space space, std::int64_t byte, const Stamp& reader) const;
    KernelError stray(jit::Space space, std::int64_t byte, const Conflict& access) const;
    KernelError overflow(const jit::Instruction& instruction, std::uint64_t a, std::uint64_t b,
                         const Stamp& where) const;
    KernelError endless_loop(const Stamp& where) const;

    /// Where a live thread is, when it should be with one that waits.
    enum class Absence : std::uint8_t { elsewhere, other_iteration, finished };
    KernelError divergence(jit::Op op, const Stamp& waiting, const Stamp& absent, Absence absence) const;

private:
    std::string place(std::uint32_t site) const;
    std::string line(std::uint32_t site) const;
    std::string who(const Stamp& stamp) const;

    const jit::Kernel* kernel_;
    const Launch* launch_;
};

} // namespace lambent::backends::check
