#include "backends/src/opencl/driver/program.hpp"

#include "backends/src/opencl/driver/device.hpp"
#include "backends/src/opencl/opencl.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace lambent::backends::opencl {
namespace {

using jit::Argument;
using Kind = Argument::Kind;

Owned<cl_mem> read_only_copy(cl_context context, const void* data, std::size_t bytes) {
    return create("copy a kernel's constants", api().clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                  bytes, const_cast<void*>(data));
}

} // namespace

OpenclProgram::OpenclProgram(cl_context context, const Properties& device, const Executable& executable,
                             Owned<cl_program> program)
    : context_(context), device_(device), name_(executable.source.name), geometry_(executable.geometry),
      axes_(geometry_.rank == 0 ? 3 : std::min(geometry_.rank, jit::padded_rank)), arguments_(executable.arguments),
      words_(executable.words), program_(std::move(program)),
      kernel_(create("find a kernel in its program", api().clCreateKernel, program_.get(), executable.symbol.c_str())) {
    for (const jit::BufferUse& use : executable.buffers) {
        forbidden_flags_.push_back((use.reads ? CL_MEM_WRITE_ONLY : 0) | (use.writes ? CL_MEM_READ_ONLY : 0));
    }
    for (const Argument& argument : arguments_) {
        if (argument.kind != Kind::table) continue;
        const std::string& contents = executable.buffers[argument.index].contents;
        tables_[argument.index] = read_only_copy(context, contents.data(), std::max<std::size_t>(contents.size(), 1));
    }

    const std::int64_t local_bytes = executable.figure(figure::local_bytes);
    const auto room = static_cast<std::size_t>(device.group_local_bytes / std::max<std::int64_t>(local_bytes, 1));
    if (const int threads = geometry_.rank != 0 ? 1 : geometry_.block[0] * geometry_.block[1] * geometry_.block[2];
        std::cmp_less(room, threads)) {
        throw LaunchError(fmt::format(
            "{} needs {} bytes of local memory for each of {} threads, but {} has {} for a block",
            describe_kernel(name_), local_bytes, threads, describe(device.target), device.group_local_bytes));
    }
    const auto allowed =
        query<std::size_t>(api().clGetKernelWorkGroupInfo, kernel_.get(), device.id, CL_KERNEL_WORK_GROUP_SIZE);
    limits_.threads = std::min(allowed, room);
    std::ranges::copy(device.info.max_block, limits_.along.begin());
    limits_.compute_units = static_cast<std::size_t>(device.info.compute_units);
}

void OpenclProgram::enqueue(cl_command_queue queue, const Launch& launch) const {
    require_access(launch);
    for (const auto& [shape, event] : enqueue_parts(queue, launch)) {
        check(api().clFlush(queue), "start queued work");
        wait_until_compiled(event.get());
        const std::scoped_lock lock(mutex_);
        compiled_.insert(shape);
    }
}

OpenclProgram::Shape OpenclProgram::shape_of(const Part& part) const {
    constexpr std::size_t least_wide = 65535;
    return {part.group, geometry_.small_extent && part.first != Sizes{}, std::ranges::max(part.threads) >= least_wide};
}

// A buffer of the user's may have such flags, and OpenCL leaves it undefined what a kernel that ignores them does.
void OpenclProgram::require_access(const Launch& launch) const {
    for (const Argument& argument : arguments_) {
        if (argument.kind != Kind::memory) continue;
        auto* const memory = static_cast<cl_mem>(launch.buffers[argument.index].memory);
        if (memory == nullptr) continue;
        const cl_mem_flags clash =
            query<cl_mem_flags>(api().clGetMemObjectInfo, memory, CL_MEM_FLAGS) & forbidden_flags_[argument.index];
        if (clash == 0) continue;
        throw LaunchError(fmt::format("{} {}; make that buffer with CL_MEM_READ_WRITE", jit::describe(*launch.source),
                                      clash == CL_MEM_READ_ONLY ? "writes a buffer that is CL_MEM_READ_ONLY"
                                                                : "reads a buffer that is CL_MEM_WRITE_ONLY"));
    }
}

std::vector<OpenclProgram::FirstLaunch> OpenclProgram::enqueue_parts(cl_command_queue queue,
                                                                     const Launch& launch) const {
    std::vector<FirstLaunch> firsts;
    const gpu::Threads threads(launch.size, geometry_);
    const std::scoped_lock lock(mutex_);
    const auto enqueue_stretches = [&](Stretch x, Stretch y, Stretch z, std::size_t run) {
        const Part part{
            {x.first, y.first, z.first}, {x.threads, y.threads, z.threads}, {x.group, y.group, z.group}, run, threads};
        const bool is_first = has(device_.target, Quirk::compiles_at_launch) && !compiled_.contains(shape_of(part));
        cl_event event = nullptr;
        enqueue_part(queue, launch, part, is_first ? &event : nullptr);
        if (is_first) firsts.push_back({shape_of(part), Owned<cl_event>(event)});
    };
    if (geometry_.rank != 0) {
        const Tiling tiling(threads, geometry_, limits_);
        tiling.for_each([&](Stretch x, Stretch y, Stretch z) { enqueue_stretches(x, y, z, tiling.run()); });
        return firsts;
    }
    const auto whole = [&](std::size_t axis) {
        const auto group = static_cast<std::size_t>(geometry_.block[axis]);
        return Stretch{0, group * static_cast<std::size_t>(launch.size[axis]), group};
    };
    enqueue_stretches(whole(0), whole(1), whole(2), 1);
    return firsts;
}

std::uint64_t OpenclProgram::bits_of(const Argument& number, const Launch& launch, const Part& part) const {
    switch (number.kind) {
    case Kind::offset: return static_cast<std::uint64_t>(launch.buffers[number.index].offset);
    case Kind::first: return part.first[axes_ - 1 - number.index];
    case Kind::run: return part.run;
    default: return part.all.bits_of(number, launch);
    }
}

Owned<cl_mem> OpenclProgram::set_arguments(const Launch& launch, const Part& part) const {
    Owned<cl_mem> words;
    if (!words_.empty()) {
        std::vector<std::uint64_t> bits;
        bits.reserve(words_.size());
        for (const Argument& number : words_) bits.push_back(bits_of(number, launch, part));
        words = read_only_copy(context_, bits.data(), bits.size() * sizeof(std::uint64_t));
    }

    cl_uint position = 0;
    const auto set = [&, set_argument = api().clSetKernelArg]<class Value>(const Value value) {
        check(set_argument(kernel_.get(), position++, sizeof(Value), static_cast<const void*>(&value)),
              "set a kernel's argument");
    };
    const auto set_memory = [&](void* memory) { set(reinterpret_cast<std::uintptr_t>(memory)); };
    for (const Argument& argument : arguments_) {
        if (argument.kind == Kind::memory) {
            set_memory(launch.buffers[argument.index].memory);
        } else if (argument.is_pointer()) {
            set_memory(argument.kind == Kind::table ? tables_.at(argument.index).get() : words.get());
        } else if (jit::size_of(argument.type) == 4) {
            set(static_cast<std::uint32_t>(bits_of(argument, launch, part)));
        } else {
            set(bits_of(argument, launch, part));
        }
    }
    return words;
}

void OpenclProgram::enqueue_part(cl_command_queue queue, const Launch& launch, const Part& part,
                                 cl_event* event) const {
    const Owned<cl_mem> words = set_arguments(launch, part);
    const Sizes& group = part.group;
    const cl_int status =
        api().clEnqueueNDRangeKernel(queue, kernel_.get(), axes_, geometry_.small_extent ? part.first.data() : nullptr,
                                     part.threads.data(), group.data(), 0, nullptr, event);
    if (status == CL_INVALID_WORK_GROUP_SIZE || status == CL_OUT_OF_RESOURCES) {
        throw LaunchError(fmt::format(
            "{} has too few registers or too little memory to run {} in blocks of {} threads: {}",
            describe(device_.target), describe_kernel(name_), group[0] * group[1] * group[2], describe_status(status)));
    }
    check(status, "launch a kernel");
}

} // namespace lambent::backends::opencl
