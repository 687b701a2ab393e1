#include "backends/src/cuda/driver/program.hpp"

#include "backends/src/cuda/assembly.hpp"
#include "backends/src/cuda/driver/tensor_map.hpp"

#include <algorithm>
#include <utility>

namespace lambent::backends::cuda {

ArgumentTable::ArgumentTable(Context& context, StreamHandle stream, std::size_t most_words)
    : context_(&context), stream_(stream), most_words_(most_words), table_(context), slots_(context) {
    constexpr std::string_view what = "allocate a table of arguments";
    const std::size_t bytes = most_words * sizeof(std::uint64_t);
    const Context::Scope scope(context);
    context.call(what, &Api::allocate, table_.out(), bytes);
    context.call(what, &Api::allocate_host, slots_.out(), slot_count * bytes, 0);
    while (slot_was_read_.size() < slot_count) {
        context.call(what, &Api::create_event, slot_was_read_.emplace_back(context).out(), untimed_event);
    }
}

Address ArgumentTable::upload(std::span<const std::uint64_t> words) {
    constexpr std::string_view what = "pass a kernel its arguments";
    std::uint64_t* slot = static_cast<std::uint64_t*>(slots_.get()) + (next_slot_ * most_words_);
    EventHandle was_read = slot_was_read_[next_slot_].get();
    next_slot_ = (next_slot_ + 1) % slot_count;

    const Context::Scope scope(*context_);
    context_->call(what, &Api::wait_for_event, was_read); // one that was never recorded counts as done
    std::ranges::copy(words, slot);
    context_->call(what, &Api::upload, table_.get(), slot, words.size_bytes(), stream_);
    context_->call(what, &Api::record_event, was_read, stream_);
    return table_.get();
}

namespace {

void* as_option(std::uintptr_t number) { return reinterpret_cast<void*>(number); }
void* as_option(LaunchKey key) { return as_option(static_cast<std::uintptr_t>(key)); }

Executable with_figures(Context& context, Executable executable) {
    const CudaProgram program(context, executable);
    executable.figures["registers"] = program.attribute(FunctionAttribute::registers);
    executable.figures["local_bytes"] = program.attribute(FunctionAttribute::local_bytes);
    executable.figures["most_threads"] = program.attribute(FunctionAttribute::max_block_threads);
    return executable;
}

Executable link(Context& context, Executable executable) {
    constexpr std::size_t log_size = 8192;
    std::string log(log_size, '\0');
    std::string errors(log_size, '\0');
    std::array options{JitOption::log, JitOption::log_size, JitOption::errors, JitOption::errors_size,
                       JitOption::verbose};
    std::array<void*, options.size()> values{log.data(), as_option(log_size), errors.data(), as_option(log_size),
                                             as_option(1)};

    const Context::Scope scope(context);
    const Context::Unobtrusive unobtrusive(context);
    Owned<LinkHandle, &Api::destroy_link> linker(context);
    context.call("start its assembler", &Api::begin_link, options.size(), options.data(), values.data(), linker.out());
    void* cubin = nullptr;
    std::size_t size = 0;
    Result result = context.api.add_to_link(linker.get(), JitInput::ptx, executable.code.data(),
                                            executable.code.size() + 1, "kernel", 0, nullptr, nullptr);
    if (result == Result::success) result = context.api.complete_link(linker.get(), &cubin, &size);
    errors.resize(errors.find('\0'));
    context.check(result, errors.empty() ? "assemble a kernel" : "assemble a kernel (" + errors + ")");

    executable.code.assign(static_cast<const char*>(cubin), size);
    note_spills(log, executable);
    return with_figures(context, std::move(executable));
}

} // namespace

// The linker is the driver's only way to a cubin.
Executable assemble(Context& context, Executable executable) {
    // In code that is to be linked, a division is a call, and any call makes each wgmma wait for the one before. So
    // such code stays PTX, whose cubin the driver keeps in its own cache.
    if (executable.code.find("\twgmma.") != std::string::npos) return with_figures(context, std::move(executable));
    return assemble_with([&](Executable ptx) { return link(context, std::move(ptx)); }, std::move(executable));
}

CudaProgram::CudaProgram(Context& context, const Executable& executable)
    : context_(&context), module_(context), geometry_(executable.geometry), arguments_(executable.arguments) {
    const Context::Scope scope(context);
    const Context::Unobtrusive unobtrusive(context);
    context.call("load a kernel", &Api::load_module, module_.out(), executable.code.c_str());
    context.call("find a kernel in its module", &Api::find_function, &function_, module_.get(),
                 executable.symbol.c_str());
    if (const auto maps = executable.figures.find("tensor_maps"); maps != executable.figures.end())
        map_words_ = std::min<std::size_t>(maps->second, arguments_.size() / tensor_map_words) * tensor_map_words;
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

void CudaProgram::launch(const Launch& launch, StreamHandle stream, std::uint64_t* words, ArgumentTable* table) const {
    using Kind = jit::Argument::Kind;
    const gpu::Threads threads(launch.size, geometry_);
    const auto [x, y, z] = geometry_.block;
    const bool is_grid = geometry_.rank == 0;
    const gpu::Triple block = is_grid ? gpu::Triple{x, y, z} : threads.block(geometry_.block, {1024, 1024, 64}, 1024);
    gpu::Triple all{}, first{}, blocks{};
    for (int axis = 0; axis < 3; ++axis)
        all[axis] = is_grid ? launch.size[axis] : gpu::pieces(threads.along[axis], block[axis]);
    while (first[2] < all[2]) {
        std::ranges::transform(arguments_, words, [&](const jit::Argument& argument) -> std::uint64_t {
            if (argument.kind == Kind::memory) return address_of(launch.buffers[argument.index]);
            return argument.kind == Kind::first ? first[argument.index] : threads.bits_of(argument, launch);
        });
        for (std::size_t word = 0; word < map_words_; word += tensor_map_words)
            encode_tensor_map(*context_, std::span<std::uint64_t, tensor_map_words>(words + word, tensor_map_words));
        for (int axis = 0; axis < 3; ++axis) blocks[axis] = std::min(most_blocks[axis], all[axis] - first[axis]);
        start(blocks, block, stream, words, table);
        for (int axis = 0; (first[axis] += blocks[axis]) == all[axis] && axis < 2; ++axis) first[axis] = 0;
    }
}

void CudaProgram::start(const gpu::Triple& blocks, const gpu::Triple& block, StreamHandle stream, std::uint64_t* words,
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
    // The assembler puts a gap of its own choice before a tensor map, so those arguments cannot go in one piece.
    std::vector<void*> each;
    for (std::size_t word = 0; map_words_ > 0 && word < word_count(); word += word < map_words_ ? tensor_map_words : 1)
        each.push_back(words + word);
    context_->call("launch a kernel", &Api::launch, function_, blocks[0], blocks[1], blocks[2], block[0], block[1],
                   block[2], dynamic_shared_bytes_, stream, each.empty() ? nullptr : each.data(),
                   each.empty() ? arguments.data() : nullptr);
}

} // namespace lambent::backends::cuda
