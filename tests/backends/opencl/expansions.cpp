// The shared expansions, judged by `check`, which also finds any race or divergent barrier that they bring in.

#include "jit/src/passes/expand.hpp"
#include "jit/src/passes/expand_support.hpp"
#include "jit/src/regions.hpp"
#include "jit/src/text.hpp"
#include "tests/backends/opencl/runner.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <bit>

using namespace lambent;
using namespace lambent::jit;
using namespace lambent::testing;

namespace {

/// The job after the pass, which must not change its results.
template <class Pass>
Job expanded(Job job, Pass pass) {
    const std::vector<Bytes> expected = run(check_driver(), job);
    pass(job.kernel);
    job.parameters.resize(job.kernel.parameters.size());
    CHECK((run(check_driver(), job) == expected));
    return job;
}

std::ptrdiff_t count(const Kernel& kernel, Op op) { return std::ranges::count(kernel.code, op, &Instruction::op); }

/// Makes each exit a jump to the end, so that `check` reports any barrier that a thread does not reach.
void forbid_exits(Kernel& kernel) {
    Rewriter out(kernel);
    const Value body = out.emit(Op::begin_block);
    for (Value value = 0; value < out.old().size(); ++value) {
        if (out.old()[value].op == Op::exit) {
            out.emit(Op::leave, Type::none, {body});
        } else {
            out.keep(value);
        }
    }
    out.emit(Op::end);
}

} // namespace

TEST_CASE("warp operations become barriers that every thread reaches") {
    for (unsigned seed = 0; seed < 200; ++seed) {
        CAPTURE(seed);
        const Job job = expanded(random_cooperation(seed, true), [](Kernel& kernel) {
            expand_warp_operations(kernel);
            forbid_exits(kernel);
        });
        CHECK(count(job.kernel, Op::shuffle) + count(job.kernel, Op::ballot) + count(job.kernel, Op::warp_barrier) ==
              0);
    }
}

TEST_CASE("threads that have exited still reach each barrier") {
    for (unsigned seed = 0; seed < 100; ++seed) {
        CAPTURE(seed);
        expanded(random_cooperation(seed, false), [](Kernel& kernel) {
            unify_control_flow(kernel, Unify::exits);
            forbid_exits(kernel);
        });
    }
}

TEST_CASE("isolating branches leaves no barrier inside one") {
    for (unsigned seed = 0; seed < 100; ++seed) {
        CAPTURE(seed);
        const Job job = expanded(random_cooperation(seed, seed % 2 == 0), [](Kernel& kernel) {
            expand_warp_operations(kernel);
            isolate_branches(kernel);
        });
        const Regions regions(job.kernel.code);
        int inside = 0;
        for (Value value = 0; value < job.kernel.code.size(); ++value) {
            if (job.kernel[value].op != Op::barrier) continue;
            for (Value region = regions.parent(value); region != no_value; region = regions.parent(region))
                inside += job.kernel[region].op == Op::begin_if ? 1 : 0;
        }
        CHECK(inside == 0);
    }
}

TEST_CASE("a flattened block keeps its indices and its warps") {
    const Job job = expanded(random_cooperation(2, true), flatten_block);
    CHECK(job.kernel.block == std::array{96, 1, 1});
}

TEST_CASE("a kernel whose threads never part is left alone") {
    Kernel kernel = every_atomic().kernel;
    const std::string before = print(kernel);
    unify_control_flow(kernel, Unify::warps);
    CHECK(print(kernel) == before);
}

TEST_CASE("threads past a padded extent do nothing, and a part of a launch counts from its own start") {
    const Job whole = number_items({2, 3, 4, 5}, false);
    Job part = whole;
    expand_extent(part.kernel, Cover::padded);
    offset_items(part.kernel);
    part.size = {8, 4, 4, 1, 1, 1};
    for (const std::uint64_t first : {0, 4}) {
        part.parameters = whole.parameters;
        part.parameters.insert(part.parameters.end(), {2, 3, 4, 5, 0, 0, first});
        part.arrays = run(check_driver(), part);
    }
    CHECK((part.arrays == run(check_driver(), whole)));
}

TEST_CASE("atomics on reals and on local memory are expanded") {
    const auto unsupported = [](const Kernel& kernel) {
        return std::ranges::count_if(kernel.code, [&](const Instruction& atomic) {
            return is_atomic(atomic.op) && (is_real(accessed_type(kernel, atomic)) ||
                                            kernel.buffers[atomic.access.buffer].space == Space::local);
        });
    };
    CHECK(unsupported(every_atomic().kernel) > 0);
    CHECK(unsupported(expanded(every_atomic(), expand_atomics).kernel) == 0);
}

TEST_CASE("quotients and square roots of floats are the same when taken in double") {
    const Kernel kernel = expanded(every_operation(Type::f32), expand_single_rounding).kernel;
    for (const Op op : {Op::divide, Op::sqrt}) {
        REQUIRE(count(kernel, op) > 0);
        CHECK(std::ranges::none_of(kernel.code,
                                   [op](const Instruction& made) { return made.op == op && made.type == Type::f32; }));
    }
}

TEST_CASE("each pass for a driver's fault changes some kernel, and no result") {
    for (const auto pass : {vary_merges, vary_across_barriers, vary_loop_tests, expand_relative_shuffles}) {
        int changed = 0;
        for (unsigned seed = 0; seed < 20; ++seed) {
            const Job job = random_cooperation(seed, true);
            changed += print(expanded(job, pass).kernel) != print(job.kernel) ? 1 : 0;
        }
        CHECK(changed > 0);
    }
}

TEST_CASE("reals are rounded to whole numbers by sums") {
    for (const Type type : {Type::f32, Type::f64}) {
        const Job job = expanded(every_operation(type), expand_whole_numbers);
        for (const Op op : {Op::rint, Op::floor, Op::ceil, Op::trunc, Op::round}) CHECK(count(job.kernel, op) == 0);
    }
}

TEST_CASE("every half, and the floats around each, convert on their bits") {
    constexpr std::int64_t halves = 0x7c00;
    Job job = over_extent({halves});
    Builder out(job.kernel);
    const Value item = out.emit(Op::item_index, Type::i64);
    const auto single = [&](std::int64_t step) {
        return out.emit(Op::from_half, Type::f32, {out.cast(Type::u16, compute_with(out, Op::add, item, step))});
    };
    const Value tie = reinterpret(out, Type::u32, scale(out, out.compute(Op::add, {single(0), single(1)}), 0.5));
    Access where = add_global(job, Bytes(halves * 32), Type::f32);
    where.scale = 32;
    out.access(Op::store, Type::f32, where, {item, single(0x8000)});
    for (const int step : {-1, 0, 1}) {
        const Value near =
            reinterpret(out, Type::f32, compute_with(out, Op::min, compute_with(out, Op::add, tie, step), 0x7f800000));
        for (const Op op : {Op::to_half, Op::to_bfloat16}) {
            where.offset += 4;
            out.access(Op::store, Type::u16, where, {item, out.emit(op, Type::u16, {near})});
        }
    }
    CHECK(count(expanded(job, expand_half_conversions).kernel, Op::to_half) == 0);
    expanded(every_operation(Type::f32), expand_half_conversions);
}
