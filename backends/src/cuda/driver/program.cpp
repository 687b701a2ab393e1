#include "backends/src/cuda/driver/program.hpp"

#include <lambent/error.hpp>

#include <algorithm>
#include <charconv>

namespace lambent::backends::cuda {
namespace {

void* as_option(std::uintptr_t number) { return reinterpret_cast<void*>(number); }
void* as_option(LaunchKey key) { return as_option(static_cast<std::uintptr_t>(key)); }

/// Adds up each "N bytes spill stores" of the assembler's log. The log has none if the driver's own cache answered.
void note_spills(std::string_view log, Executable& executable) {
    constexpr std::string_view label = " bytes spill stores";
    for (std::size_t end = log.find(label); end != std::string_view::npos; end = log.find(label, end + 1)) {
        std::int64_t bytes = 0;
        std::from_chars(log.data() + log.rfind(' ', end - 1) + 1, log.data() + end, bytes);
        executable.figures["spill_bytes"] += bytes;
    }
}

} // namespace

Executable assemble(Context& context, Executable executable) {
    constexpr std::size_t log_size = 8192;
    std::string log(log_size, '\0');
    std::string errors(log_size, '\0');
    std::array options{JitOption::log, JitOption::log_size, JitOption::errors, JitOption::errors_size,
                       JitOption::verbose};
    std::array<void*, options.size()> values{log.data(), as_option(log_size), errors.data(), as_option(log_size),
                                             as_option(1)};

    const Context::Scope scope(context);
    Owned<LinkHandle, &Api::destroy_link> link(context);
    context.call("start its assembler", &Api::begin_link, options.size(), options.data(), values.data(), link.out());
    void* cubin = nullptr;
    std::size_t size = 0;
    Result result = context.api.add_to_link(link.get(), JitInput::ptx, executable.code.data(),
                                            executable.code.size() + 1, "kernel", 0, nullptr, nullptr);
    if (result == Result::success) result = context.api.complete_link(link.get(), &cubin, &size);
    errors.resize(errors.find('\0'));
    context.check(result, errors.empty() ? "assemble a kernel" : "assemble a kernel (" + errors + ")");

    executable.code.assign(static_cast<const char*>(cubin), size);
    note_spills(log, executable);
    const CudaProgram program(context, executable);
    executable.figures["registers"] = program.attribute(FunctionAttribute::registers);
    executable.figures["local_bytes"] = program.attribute(FunctionAttribute::local_bytes);
    return executable;
}

CudaProgram::CudaProgram(Context& context, const Executable& executable)
    : context_(&context), module_(context), geometry_(executable.geometry), arguments_(executable.arguments) {
    context.call("load a kernel", &Api::load_module, module_.out(), executable.code.c_str());
    context.call("find a kernel in its module", &Api::find_function, &function_, module_.get(),
                 executable.symbol.c_str());
    if (const std::int64_t bytes = executable.figure("shared_bytes"); bytes > most_static_shared_bytes) {
        dynamic_shared_bytes_ = static_cast<unsigned>(bytes);
        context.call("give a kernel its shared memory", &Api::set_function_attribute, function_,
                     FunctionAttribute::max_dynamic_shared_bytes, static_cast<int>(bytes));
    }
}

int CudaProgram::attribute(FunctionAttribute which) const {
    int value = 0;
    context_->call("describe a kernel", &Api::function_attribute, &value, which, function_);
    return value;
}

void CudaProgram::fill(std::uint64_t* words, const Launch& launch, const Cover& threads, const Triple& first) const {
    using Kind = jit::Argument::Kind;
    for (const jit::Argument& argument : arguments_) {
        switch (argument.kind) {
        case Kind::memory: *words++ = address_of(launch.buffers[argument.index]); break;
        case Kind::parameter: *words++ = launch.parameters[argument.index]; break;
        case Kind::packets: *words++ = threads.packets; break;
        case Kind::extent: *words++ = threads.threads[argument.index]; break;
        case Kind::first: *words++ = first[argument.index]; break;
        default: *words++ = 0;
        }
    }
}

void CudaProgram::launch(const Launch& launch, StreamHandle stream, std::uint64_t* words, ArgumentTable* table) const {
    if (geometry_.rank == 0) {
        fill(words, launch, {}, {});
        const auto [x, y, z] = geometry_.block;
        return start({launch.size[0], launch.size[1], launch.size[2]}, {x, y, z}, stream, words, table);
    }
    const Cover threads = cover(std::span(launch.size).first(geometry_.rank), geometry_);
    Triple first{};
    for (first[2] = 0; first[2] < threads.blocks[2]; first[2] += most_blocks[2]) {
        for (first[1] = 0; first[1] < threads.blocks[1]; first[1] += most_blocks[1]) {
            for (first[0] = 0; first[0] < threads.blocks[0]; first[0] += most_blocks[0]) {
                Triple blocks = most_blocks;
                for (int axis = 0; axis < 3; ++axis) {
                    blocks[axis] = std::min(blocks[axis], threads.blocks[axis] - first[axis]);
                }
                fill(words, launch, threads, first);
                start(blocks, threads.block, stream, words, table);
            }
        }
    }
}

void CudaProgram::start(const Triple& blocks, const Triple& block, StreamHandle stream, std::uint64_t* words,
                        ArgumentTable* table) const {
    std::size_t bytes = word_count() * sizeof(std::uint64_t);
    Address uploaded = 0;
    if (word_count() > most_direct_words) {
        uploaded = table->upload({words, word_count()});
        words = &uploaded;
        bytes = sizeof(uploaded);
    }
    std::array<void*, 5> arguments{as_option(LaunchKey::arguments), words, as_option(LaunchKey::arguments_size), &bytes,
                                   as_option(LaunchKey::end)};
    context_->call("launch a kernel", &Api::launch, function_, blocks[0], blocks[1], blocks[2], block[0], block[1],
                   block[2], dynamic_shared_bytes_, stream, nullptr, arguments.data());
}

} // namespace lambent::backends::cuda
