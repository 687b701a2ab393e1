#include "tools/src/advice.hpp"

#include <fmt/core.h>

namespace lambent::tools {
namespace {

using Cause = jit::Remark::Cause;

Advice for_stride(const jit::Remark& remark, const std::string& lanes, bool is_grid) {
    const char* verb = remark.writes ? "write" : "read";
    const std::string turn =
        fmt::format("Let {} go along the array's last axis", is_grid ? "thread_idx().x" : "the launch's last index");
    if (remark.figure == 0) {
        return {
            "stride", fmt::format("strided {}", verb),
            fmt::format("Neighbouring {} {} a whole row apart, by a stride that comes with the launch.", lanes, verb),
            turn + ", or keep the array transposed."};
    }
    return {"stride", fmt::format("strided {}, {} bytes", verb, remark.figure),
            fmt::format("Neighbouring {} {} {} bytes apart, and at least half of the bytes that move go unused.", lanes,
                        verb, remark.figure),
            turn + ", or give this member an array of its own."};
}

} // namespace

Advice advice_for(const jit::Remark& remark, const jit::Execution& execution, bool is_grid) {
    const std::string lanes = is_grid ? "threads" : "items";
    const char* group = execution.is_gpu ? "warp" : "vector";
    switch (remark.cause) {
    case Cause::stride: return for_stride(remark, lanes, is_grid);
    case Cause::gather:
        return {"gather", remark.writes ? "scatter" : "gather",
                fmt::format("The index has no even step from one of the {} to the next, so each {} by itself.", lanes,
                            remark.writes ? "writes" : "reads"),
                "Put the data in the order of its use once, or sort the indices so that neighbours stay near."};
    case Cause::bank_conflict:
        return {"bank_conflict", fmt::format("{}-way bank conflict", remark.figure),
                fmt::format("{} threads of a warp {} one bank of shared memory, and take turns.", remark.figure,
                            remark.writes ? "write" : "read"),
                "Make the rows of the shared array one element longer, or let thread_idx().x go along its last axis."};
    case Cause::promotion:
        return {"double", "promoted to double",
                "A double among floats makes this arithmetic double, though its result becomes a float again.",
                "Write 0.5f for 0.5, and capture a float in place of a double."};
    case Cause::long_division:
        return {
            "long_division", "64-bit division",
            "Dividing 64-bit integers by a number that is not a constant takes dozens of instructions.",
            "If the numbers fit, divide them as 32 bits, with cast<unsigned>. For coordinates, launch over more axes."};
    case Cause::contended_atomic:
        return {
            "contended_atomic", "contended atomic",
            fmt::format("The {} of a {} all update {}, and wait for each other there.", lanes, group,
                        remark.figure == 1 ? "one element" : fmt::format("the same {} elements", remark.figure)),
            "Use launch_sum, histogram or copy_if; or block_reduce first, and let one thread of each block update."};
    case Cause::divergent_branch:
        return {"divergent_branch", "lanes diverge",
                fmt::format("The {} of one {} take different arms, so all of them wait through both.", lanes, group),
                fmt::format("Order the work so that runs of {} {} go the same way, or launch once for each arm.",
                            execution.width, lanes)};
    case Cause::divergent_loop:
        return {"divergent_loop", "lanes leave unevenly",
                fmt::format("The {} of one {} may leave this loop in different rounds, and wait for the last.", lanes,
                            group),
                "Order the work so that neighbours take about as many rounds, as by sorting it by length."};
    case Cause::bounds_check:
        return {
            "bounds_check", "bounds check",
            "This index is tested in the kernel, since nothing shows it to be in bounds.",
            "Bound it with a mask, min or a narrower type; or once it is right, launch with {.bounds_check = false}."};
    case Cause::spill: break;
    }
    return {
        "spill", "registers spilled",
        fmt::format("About {} values are alive at once, which is more than the registers hold, so some wait in memory.",
                    remark.figure),
        "Work on fewer values at a time: split the loop, or make a plain loop a range() so that it is not unrolled."};
}

} // namespace lambent::tools
