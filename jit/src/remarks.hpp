#pragma once

// What is likely to slow a kernel down, read from the analyses that its compiler works from.

#include "jit/src/lanes.hpp"

namespace lambent::jit {

/// How a compiler sees a kernel run.
struct Execution {
    Lanes lanes{};
    int width = 1; ///< Of a warp or a vector, as `lanes` has it.
    bool is_gpu = false;
    bool runs_singly = false;    ///< Its schedule has given up the lanes, so none waits for another.
    int registers = 0;           ///< For one lane's values, or 0 if that is not known.
    std::vector<bool> tallied{}; ///< For each buffer, if any: threads gather their atomic updates of it in private.
};

struct Remark {
    enum class Cause : std::uint8_t {
        stride,           ///< `figure`: the bytes from one lane to the next, or 0 if each launch gives them.
        gather,           ///< Or a scatter.
        bank_conflict,    ///< `figure`: the turns that a warp takes.
        promotion,        ///< Floats go through `double` and back.
        long_division,    ///< Of 64-bit integers, by no constant.
        contended_atomic, ///< `figure`: the elements that all lanes share.
        divergent_branch,
        divergent_loop,
        bounds_check,
        spill, ///< `figure`: the values that are alive at once.
    };

    Cause cause = Cause::stride;
    std::uint32_t site = 0;
    bool writes = false; ///< For an access.
    std::int64_t figure = 0;
    int element_bytes = 0; ///< Of a strided access.
    double weight = 0;     ///< Its share of a rough count of the kernel's work. It serves only to rank remarks.
};

/// One for each cause at each line, the heaviest first. `spills` is the assembler's word on that, where there is one.
std::vector<Remark> find_remarks(const Kernel& kernel, const Execution& execution, std::optional<bool> spills);

} // namespace lambent::jit
