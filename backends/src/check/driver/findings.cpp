#include "backends/src/check/driver/findings.hpp"

#include <fmt/format.h>

namespace lambent::backends::check {
namespace {

std::string_view name_of(jit::Space space) {
    constexpr std::array<std::string_view, 4> names{"global", "shared", "local", "constant"};
    return names[static_cast<std::size_t>(space)];
}

std::string_view name_of(AccessKind kind) {
    constexpr std::array<std::string_view, 4> names{"read", "write", "atomic read", "atomic write"};
    return names[static_cast<std::size_t>(kind)];
}

} // namespace

KernelError Findings::race(jit::Space space, std::int64_t byte, const Conflict& access, const Conflict& earlier) const {
    const int threads = kernel_->block_threads();
    const bool one_block = kernel_->is_grid() && access.stamp.thread / threads == earlier.stamp.thread / threads;
    return KernelError(fmt::format(
        "race on {} memory {}\n  {} of byte {} of an array, by {}\n  conflicts with the {} at {}, by {}\n  {}",
        name_of(space), place(access.stamp.site), name_of(access.kind), byte, who(access.stamp), name_of(earlier.kind),
        line(earlier.stamp.site), who(earlier.stamp),
        one_block ? "no sync_threads() lies between them"
                  : "they may run in either order: use atomics, a second array or a second launch"));
}

KernelError Findings::unwritten(jit::Space space, std::int64_t byte, const Stamp& reader) const {
    return KernelError(fmt::format("read of uninitialized {} memory {}\n  nothing has written byte {} of the array, "
                                   "read by {}",
                                   name_of(space), place(reader.site), byte, who(reader)));
}

KernelError Findings::stray(jit::Space space, std::int64_t byte, const Conflict& access) const {
    return KernelError(fmt::format(
        "out-of-bounds {} {}\n  a view reaches byte {} of a {} array, outside its memory or misaligned, by {}",
        name_of(access.kind), place(access.stamp.site), byte, name_of(space), who(access.stamp)));
}

KernelError Findings::overflow(const jit::Instruction& instruction, std::uint64_t a, std::uint64_t b,
                               const Stamp& where) const {
    const char sign = instruction.op == jit::Op::add ? '+' : instruction.op == jit::Op::subtract ? '-' : '*';
    return KernelError(fmt::format("index overflow {}\n  {} {} {} does not fit in {} bits, by {}", place(where.site),
                                   jit::integer_value(instruction.type, a), sign,
                                   jit::integer_value(instruction.type, b), 8 * jit::size_of(instruction.type),
                                   who(where)));
}

KernelError Findings::endless_loop(const Stamp& where) const {
    return KernelError(
        fmt::format("endless loop {}\n  {} goes round it and nothing changes\n  a thread can wait only for "
                    "a write by an earlier one, with no barrier or warp operation in the way",
                    place(where.site), who(where)));
}

KernelError Findings::divergence(jit::Op op, const Stamp& waiting, const Stamp& absent, Absence absence) const {
    std::string instead = "goes past it to the end of the kernel; to leave early, use $exit";
    if (absence == Absence::elsewhere) instead = "waits at " + line(absent.site);
    if (absence == Absence::other_iteration) instead = "reaches it in another iteration of a loop";
    return KernelError(fmt::format("divergent {} {}\n  {} waits there, but {} {}",
                                   op == jit::Op::barrier ? "barrier" : "warp operation", place(waiting.site),
                                   who(waiting), who(absent), instead));
}

std::string Findings::place(std::uint32_t site) const { return jit::describe(*launch_->source, site); }

std::string Findings::line(std::uint32_t site) const { return jit::describe(launch_->source->sites[site]); }

std::string Findings::who(const Stamp& stamp) const {
    const std::span size(launch_->size);
    if (kernel_->is_grid()) return jit::describe_thread(size.first<3>(), kernel_->block, stamp.thread);
    return jit::describe_item(size.first(kernel_->rank), stamp.thread);
}

} // namespace lambent::backends::check
