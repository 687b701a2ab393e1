#include "backends/src/opencl/compiler/prepare.hpp"

#include "jit/src/passes/passes.hpp"
#include "jit/src/verify.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent::backends::opencl {
namespace {

using namespace jit;
using Kind = Argument::Kind;

constexpr std::int64_t argument_size = 8; ///< The most that one takes, padding included.

void require_features(const Kernel& kernel, const Target& target) {
    const auto refuse = [&](std::string_view feature, std::string_view extension) {
        throw DeviceError(fmt::format("{} uses {}, which {} lacks (it has no {}); use 32 bits, or choose another "
                                      "device, as with LAMBENT_DEVICE=cpu",
                                      describe_kernel(kernel.name), feature, describe(target), extension));
    };
    if (!target.doubles && uses(kernel, Type::f64)) refuse("double", "cl_khr_fp64");
    if (!target.wide_atomics && uses_wide_atomics(kernel)) refuse("64-bit atomics", "cl_khr_int64_extended_atomics");
}

/// On a CPU, a test of the extent in each item masks every access, which can take several times as long. So the
/// work-groups at the edges get sizes of their own, unless the driver compiles a kernel again for each size.
Cover choose_cover(const Target& target) {
    if (!target.cpu) return Cover::padded;
    return has(target, Quirk::compiles_at_launch) ? Cover::runs : Cover::exact;
}

/// Whether threads may wait for each other, which a driver for CPUs does by splitting its loop over them.
bool has_meetings(const Kernel& kernel) {
    return uses(kernel, Op::barrier) || std::ranges::any_of(kernel.code, is_warp_operation, &Instruction::op);
}

/// Whether Math::fast would let the driver undo a repair that the kernel needs.
bool needs_standard_math(const Kernel& kernel, const Target& target) {
    if (has(target, Quirk::shares_negations)) return has_meetings(kernel);
    constexpr std::array whole_numbers{Op::rint, Op::floor, Op::ceil, Op::trunc, Op::round};
    return has(target, Quirk::masks_bit_merges) &&
           std::ranges::any_of(whole_numbers, [&](Op op) { return uses(kernel, op); });
}

/// Makes each barrier one that the whole work-group reaches, and gives the kernel warps.
void expand_cooperation(Prepared& prepared, const Target& target) {
    Kernel& kernel = prepared.kernel;
    const std::int64_t declared = bytes_in(kernel, Space::shared);
    const bool has_warps = std::ranges::any_of(kernel.code, is_warp_operation, &Instruction::op);
    prepared.uses_sub_groups = has_warps && target.sub_groups;
    if (has_warps && !target.sub_groups) {
        LAMBENT_RUN(expand_warp_operations, kernel);
    } else {
        LAMBENT_RUN(unify_control_flow, kernel,
                    has(target, Quirk::barriers_in_branches) ? Unify::barriers : Unify::exits);
    }
    if (has(target, Quirk::barriers_in_branches)) LAMBENT_RUN(isolate_branches, kernel);
    if (has(target, Quirk::repeats_first_thread) && kernel.block[0] == 1) LAMBENT_RUN(flatten_block, kernel);
    if (prepared.uses_sub_groups) {
        LAMBENT_RUN(expand_relative_shuffles, kernel);
        // A sub-group need not run on from one row of a work-group to the next, and a GPU may take rows in tiles.
        if (!target.cpu || kernel.block[0] % warp_size != 0) LAMBENT_RUN(flatten_block, kernel);
    }

    const std::int64_t needed = bytes_in(kernel, Space::shared);
    if (needed <= target.shared_bytes) return;
    const std::string added =
        needed == declared ? "" : fmt::format(", {} of them for its warp operations and barriers", needed - declared);
    throw LaunchError(fmt::format("{} needs {} bytes of shared memory{}, but {} has {}", describe_kernel(kernel.name),
                                  needed, added, describe(target), target.shared_bytes));
}

/// Adds the arguments for memory, and gives those for the offsets into it. There are no sub-buffers, whose offsets must
/// be aligned, so each array arrives as its whole allocation and an offset.
std::vector<Argument> add_buffers(Prepared& prepared) {
    // OpenCL promises 8 constant buffers. A table that is large would also be slow to compile as text.
    int tables_left = 8;
    std::int64_t table_bytes_left = 16384;
    std::vector<Argument> offsets;
    for (std::uint32_t index = 0; index < prepared.kernel.buffers.size(); ++index) {
        Buffer& buffer = prepared.kernel.buffers[index];
        if (buffer.space == Space::global) {
            prepared.arguments.push_back({Kind::memory, index, Type::none, index});
            offsets.push_back({Kind::offset, index, Type::i64, index});
        } else if (buffer.space == Space::constant && (tables_left == 0 || buffer.bytes > table_bytes_left)) {
            buffer.space = Space::global;
            prepared.arguments.push_back({Kind::table, index, Type::none, index});
        } else if (buffer.space == Space::constant) {
            --tables_left;
            table_bytes_left -= buffer.bytes;
        }
    }
    return offsets;
}

void add_arguments(Prepared& prepared, std::vector<Argument> numbers, const Target& target) {
    const std::vector<Argument> offsets = add_buffers(prepared);
    numbers.insert(numbers.end(), offsets.begin(), offsets.end());
    const std::int64_t most = target.argument_bytes / argument_size;
    const std::int64_t arrays = std::ssize(prepared.arguments);
    if (arrays + std::ssize(numbers) <= most) {
        prepared.arguments.insert(prepared.arguments.end(), numbers.begin(), numbers.end());
        return;
    }
    if (arrays >= most) {
        throw LaunchError(fmt::format("{} uses {} arrays, but {} takes at most {} in one kernel",
                                      describe_kernel(prepared.kernel.name), arrays, describe(target), most - 1));
    }
    const auto place = static_cast<std::uint32_t>(prepared.kernel.buffers.size());
    LAMBENT_RUN(expand_parameters, prepared.kernel);
    prepared.arguments.push_back({Kind::words, 0, Type::none, place});
    prepared.words = std::move(numbers);
}

} // namespace

Prepared prepare(const Kernel& kernel, const Schedule& schedule, const Target& target) {
    auto [scheduled, geometry, numbers, groups_loads] = gpu::apply_schedule(kernel, schedule);
    Prepared prepared{.kernel = std::move(scheduled), .arguments = {}, .words = {}, .geometry = geometry};
    Kernel& code = prepared.kernel;
    prepared.local_bytes = bytes_in(kernel, Space::local);

    LAMBENT_RUN(expand_atomics, code);
    LAMBENT_RUN(expand_half_conversions, code);
    require_features(code, target);
    if (code.math == Math::fast && needs_standard_math(code, target)) code.math = Math::standard;
    if (code.math != Math::fast) {
        if (!target.exact_division && target.doubles) LAMBENT_RUN(expand_single_rounding, code);
        if (has(target, Quirk::folds_nans)) LAMBENT_RUN(expand_whole_numbers, code);
        LAMBENT_RUN(hide_inexact_operands, code, has(target, Quirk::folds_nans));
        name_new_parameters(code, Kind::zero, numbers);
    }
    if (code.is_grid()) {
        expand_cooperation(prepared, target);
        prepared.geometry.block = code.block;
    } else {
        prepared.geometry.cover = choose_cover(target);
        LAMBENT_RUN(expand_extent, code, prepared.geometry.cover);
        LAMBENT_RUN(expand_results, code);
        name_new_parameters(code, Kind::extent, numbers);
        if (prepared.geometry.cover == Cover::runs) numbers.back().kind = Kind::run;
        if (!code.small_extent)
            LAMBENT_RUN(offset_items, code); // NVIDIA's driver loses a global offset of 2^31 or more
        name_new_parameters(code, Kind::first, numbers);
    }
    admit_waits(kernel, code, target);
    if (has(target, Quirk::masks_bit_merges)) LAMBENT_RUN(hide_bit_merges, code);
    if (has(target, Quirk::shares_negations) && has_meetings(code)) LAMBENT_RUN(hide_negations, code);
    if (has(target, Quirk::drops_endless_loops)) LAMBENT_RUN(vary_turns, code);
    if (has(target, Quirk::shares_across_barriers)) LAMBENT_RUN(vary_across_barriers, code);
    if (has(target, Quirk::shares_after_merges)) LAMBENT_RUN(vary_merges, code);
    name_new_parameters(code, Kind::zero, numbers);
    add_arguments(prepared, std::move(numbers), target);
    remove_dead_code(code);
    verify(code, "the expansions for OpenCL");
    return prepared;
}

bool uses(const Kernel& kernel, Type type) {
    return std::ranges::any_of(kernel.code,
                               [type](const Instruction& instruction) { return instruction.type == type; });
}

bool uses_wide_atomics(const Kernel& kernel) {
    return std::ranges::any_of(kernel.code, [&](const Instruction& instruction) {
        return is_atomic(instruction.op) && size_of(accessed_type(kernel, instruction)) == 8;
    });
}

std::vector<bool> restricted_buffers(const Kernel& kernel) {
    // `restrict` would let a compiler keep a value in a register while another thread is meant to change it.
    const bool communicates = std::ranges::any_of(kernel.code, [](const Instruction& instruction) {
        return info(instruction.op).effect == Effect::syncs || instruction.op == Op::atomic_load;
    });
    const std::vector<bool> written = written_buffers(kernel);
    std::vector<bool> restricted(written.size());
    for (std::size_t index = 0; index < written.size(); ++index) {
        restricted[index] = !kernel.buffers[index].aliased && !(communicates && written[index]);
    }
    return restricted;
}

} // namespace lambent::backends::opencl
