#include "runtime/src/launch/guard.hpp"

#include <atomic>

namespace lambent::detail {
namespace {

constinit std::atomic<std::uint64_t> guards = 0;

} // namespace

Guard::Guard(const jit::Executable& executable)
    : serial_(++guards), conditions_(executable.conditions), inputs_(executable.tested) {}

jit::Failures Guard::test(const Arguments& arguments, GuardMemory& memory) const {
    if (inputs_.empty()) return 0;
    // One kernel may take turns at several sizes, as on the levels of a multigrid.
    const auto size = static_cast<std::uint64_t>(arguments.domain.size[0]);
    GuardMemory::Test& test = memory.tests[(serial_ + (size * 0x9e3779b97f4a7c15 >> 32)) % memory.tests.size()];
    bool is_same = test.guard == serial_;
    if (!is_same) {
        test.guard = 0;
        test.inputs.resize(inputs_.size());
    }
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
        const std::uint64_t number = arguments[inputs_[k]];
        is_same &= test.inputs[k] == number;
        test.inputs[k] = number;
    }
    if (is_same) return test.failures;
    test.guard = 0;
    test.failures = conditions_.test(test.inputs, memory.work);
    test.guard = serial_;
    return test.failures;
}

} // namespace lambent::detail
