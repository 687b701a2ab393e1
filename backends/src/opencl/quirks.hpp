#pragma once

// What each driver gets wrong, or does so slowly that it counts. Other code asks for a quirk, and never for a vendor.

#include "backends/src/opencl/target.hpp"

// X(name, the drivers that have it). docs/opencl.md says which versions were seen to.
// clang-format off
#define LAMBENT_OPENCL_QUIRKS(X)                                                                                       \
    /* It miscompiles a barrier that shares a way in or out with a branch. */                                          \
    X(barriers_in_branches, pocl)                                                                                      \
    /* With rows of one thread, it runs the first thread twice where it peels that off. */                             \
    X(repeats_first_thread, pocl)                                                                                      \
    /* After a barrier, all threads share what some set in a branch. */                                                \
    X(shares_across_barriers, pocl)                                                                                    \
    /* It drops every way that could lead to an endless loop. */                                                       \
    X(drops_endless_loops, pocl)                                                                                       \
    /* It adds barriers to a loop that all threads go round alike, so a lock's holder would wait for the others. */    \
    X(adds_barriers_to_loops, pocl)                                                                                    \
    /* Its math functions make any number of a NaN that they can see, and its rounding to whole numbers merges bits. */ \
    X(folds_nans, pocl)                                                                                                \
    /* On AVX-512, its LLVM gives a masked merge of bits the wrong truth table. */                                     \
    X(masks_bit_merges, pocl_on_cpu)                                                                                   \
    /* It compiles at a launch, on a thread of its own, anew for each size of work-group, and keeps its own cache. */  \
    X(compiles_at_launch, pocl)                                                                                        \
    /* It spends most of a small build on the declarations of its built-in functions. */                               \
    X(slow_header, pocl)                                                                                               \
    /* It takes memory at the first use, and ends the process if there is none. */                                     \
    X(aborts_without_memory, pocl_on_cpu)                                                                              \
    /* Threads of a work-group may run in step, so one that spins keeps a lock's holder from going on. */              \
    X(runs_in_step, !pocl_on_cpu)                                                                                      \
    /* After a branch that holds a loop or a choice, all items of a vector get the value of one. */                    \
    X(shares_after_merges, intel_on_cpu)                                                                               \
    /* After a barrier, it takes a negated real to be the same in all threads. */                                      \
    X(shares_negations, intel_on_cpu)                                                                                  \
    /* Nested ?: become branches, which can crash it near a barrier; and it calls fma out of line. */                  \
    X(needs_helper_functions, intel_on_cpu)                                                                            \
    /* Its vectoriser of loops, unlike that of items, can crash or give the last turn a wrong counter. */              \
    X(breaks_vectorised_loops, intel_on_cpu)                                                                           \
    /* Its binary is PTX, whose assembler has the faults that gpu/ptx_repairs.hpp mends. */                                \
    X(needs_ptx_repairs, nvidia)                                                                                       \
    /* It takes at most 65,535 work-groups along y and z. */                                                           \
    X(short_grids, nvidia)
// clang-format on

namespace lambent::backends::opencl {

enum class Quirk : std::uint8_t {
#define LAMBENT_NAME(name, drivers) name,
    LAMBENT_OPENCL_QUIRKS(LAMBENT_NAME)
#undef LAMBENT_NAME
};

inline bool has(const Target& target, Quirk quirk) {
    const bool pocl = target.pocl;
    const bool pocl_on_cpu = pocl && target.cpu;
    const bool intel_on_cpu = !pocl && target.cpu; // Any other driver for CPUs gets the code that suits Intel's.
    const bool nvidia = target.ptx;
#define LAMBENT_DRIVERS(name, drivers) drivers,
    const bool table[] = {LAMBENT_OPENCL_QUIRKS(LAMBENT_DRIVERS)};
#undef LAMBENT_DRIVERS
    return table[static_cast<int>(quirk)];
}

} // namespace lambent::backends::opencl
