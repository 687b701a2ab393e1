#include "backends/src/opencl/driver/program.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace lambent::backends::opencl {
namespace {

using Kind = Argument::Kind;

constexpr std::size_t usual_group_items = 256;

/// Enough for whole cache lines and vectors, and little to waste at the end of a row.
constexpr std::size_t widest_tile = 64;

/// Some drivers count the items of a launch along one axis in 32 bits.
constexpr std::size_t most_items_along = std::size_t{1} << 31;

Owned<cl_mem> read_only_copy(cl_context context, const void* data, std::size_t bytes) {
    return create("copy a kernel's constants", api().clCreateBuffer, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                  bytes, const_cast<void*>(data));
}

std::uint64_t bits_of(const Argument& number, const Launch& launch) {
    switch (number.kind) {
    case Kind::offset: return static_cast<std::uint64_t>(launch.buffers[number.index].offset);
    case Kind::parameter: return launch.parameters[number.index];
    case Kind::extent: return static_cast<std::uint64_t>(launch.size[number.index]);
    default: return 0;
    }
}

} // namespace

OpenclProgram::OpenclProgram(cl_context context, const Properties& device, Prepared prepared, Owned<cl_program> program)
    : context_(context), device_(device), prepared_(std::move(prepared)), program_(std::move(program)),
      kernel_(create("find a kernel in its program", api().clCreateKernel, program_.get(),
                     symbol_name(prepared_.kernel).c_str())) {
    jit::Kernel& kernel = prepared_.kernel;
    for (const Argument& argument : prepared_.arguments) {
        if (argument.kind != Kind::table) continue;
        const std::string& contents = kernel.buffers[argument.index].contents;
        tables_[argument.index] = read_only_copy(context, contents.data(), std::max<std::size_t>(contents.size(), 1));
    }

    const std::int64_t local_bytes = bytes_in(kernel, jit::Space::local);
    const auto room = static_cast<std::size_t>(device.group_local_bytes / std::max<std::int64_t>(local_bytes, 1));
    if (std::cmp_less(room, kernel.block_threads())) {
        throw LaunchError(fmt::format(
            "{} needs {} bytes of local memory for each of {} threads, but {} has {} for a block", describe(kernel),
            local_bytes, kernel.block_threads(), describe(device.target), device.group_local_bytes));
    }
    const auto allowed =
        query<std::size_t>(api().clGetKernelWorkGroupInfo, kernel_.get(), device.id, CL_KERNEL_WORK_GROUP_SIZE);
    group_items_ = std::bit_floor(std::min({usual_group_items, allowed, room}));
    kernel.code = std::vector<jit::Instruction>();
}

void OpenclProgram::enqueue(cl_command_queue queue, const Launch& launch) const {
    const std::scoped_lock lock(mutex_);
    const Owned<cl_mem> words = set_arguments(launch);
    if (!prepared_.kernel.is_grid()) return enqueue_extent(queue, launch);

    Sizes items{};
    Sizes group{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        group[axis] = static_cast<std::size_t>(prepared_.kernel.block[axis]);
        items[axis] = group[axis] * static_cast<std::size_t>(launch.size[axis]);
    }
    enqueue_range(queue, {}, items, group);
}

Owned<cl_mem> OpenclProgram::set_arguments(const Launch& launch) const {
    Owned<cl_mem> words;
    if (!prepared_.words.empty()) {
        std::vector<std::uint64_t> bits;
        bits.reserve(prepared_.words.size());
        for (const Argument& number : prepared_.words) bits.push_back(bits_of(number, launch));
        words = read_only_copy(context_, bits.data(), bits.size() * sizeof(std::uint64_t));
    }

    cl_uint position = 0;
    const auto set = [&, set_argument = api().clSetKernelArg]<class Value>(const Value value) {
        check(set_argument(kernel_.get(), position++, sizeof(Value), static_cast<const void*>(&value)),
              "set a kernel's argument");
    };
    const auto set_memory = [&](void* memory) { set(reinterpret_cast<std::uintptr_t>(memory)); };
    for (const Argument& argument : prepared_.arguments) {
        if (argument.kind == Kind::memory) {
            set_memory(launch.buffers[argument.index].memory);
        } else if (argument.is_pointer()) {
            set_memory(argument.kind == Kind::table ? tables_.at(argument.index).get() : words.get());
        } else if (jit::size_of(argument.type) == 4) {
            set(static_cast<std::uint32_t>(bits_of(argument, launch)));
        } else {
            set(bits_of(argument, launch));
        }
    }
    return words;
}

// Some drivers compile a kernel again for each shape of work-group, so there are few shapes.
OpenclProgram::Sizes OpenclProgram::choose_group(const Sizes& items) const {
    const int rank = prepared_.kernel.rank;
    Sizes group{1, 1, 1};
    std::size_t left = group_items_;
    for (int axis = 0; axis < rank; ++axis) {
        const std::size_t most = std::min(left, std::bit_floor(static_cast<std::size_t>(device_.info.max_block[axis])));
        const bool has_rows = items[1] * items[2] > 1;
        const std::size_t wanted = axis == 0 && has_rows ? std::min(items[0], widest_tile) : items[axis];
        group[axis] = axis == rank - 1 ? most : std::min(most, std::bit_ceil(wanted));
        left /= group[axis];
    }
    return group;
}

void OpenclProgram::enqueue_extent(cl_command_queue queue, const Launch& launch) const {
    // As expand_extent has it, the axes past the fastest two are one. The sizes past the kernel's rank are 1.
    const auto rank = static_cast<std::size_t>(std::ranges::count(
        prepared_.words.empty() ? prepared_.arguments : prepared_.words, Kind::extent, &Argument::kind));
    Sizes items{1, 1, 1};
    for (std::size_t axis = 0; axis < rank; ++axis) {
        items[std::min<std::size_t>(rank - 1 - axis, 2)] *= static_cast<std::size_t>(launch.size[axis]);
    }

    const Sizes group = choose_group(items);
    const Sizes piece{most_items_along, most_groups_across * group[1], most_groups_across * group[2]};
    Sizes first{};
    for (first[2] = 0; first[2] < items[2]; first[2] += piece[2]) {
        for (first[1] = 0; first[1] < items[1]; first[1] += piece[1]) {
            for (first[0] = 0; first[0] < items[0]; first[0] += piece[0]) {
                Sizes padded{};
                for (std::size_t axis = 0; axis < 3; ++axis) {
                    const std::size_t count = std::min(piece[axis], items[axis] - first[axis]);
                    padded[axis] = (count + group[axis] - 1) / group[axis] * group[axis];
                }
                enqueue_range(queue, first, padded, group);
            }
        }
    }
}

void OpenclProgram::enqueue_range(cl_command_queue queue, const Sizes& first, const Sizes& items,
                                  const Sizes& group) const {
    const cl_uint dimensions = prepared_.kernel.is_grid() ? 3 : prepared_.kernel.rank;
    const cl_int status = api().clEnqueueNDRangeKernel(queue, kernel_.get(), dimensions, first.data(), items.data(),
                                                       group.data(), 0, nullptr, nullptr);
    if (status == CL_INVALID_WORK_GROUP_SIZE || status == CL_OUT_OF_RESOURCES) {
        throw LaunchError(
            fmt::format("{} has too few registers or too little memory to run {} in blocks of {} threads: {}",
                        describe(device_.target), describe(prepared_.kernel), group[0] * group[1] * group[2],
                        describe_status(status)));
    }
    check(status, "launch a kernel");
}

} // namespace lambent::backends::opencl
