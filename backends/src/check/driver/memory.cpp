#include "backends/src/check/driver/memory.hpp"

#include "backends/src/host/host_stream.hpp"
#include "jit/src/regions.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace lambent::backends::check {
namespace {

using jit::Op;
using jit::Space;

static_assert(std::endian::native == std::endian::little, "a value is the first bytes of its register");

AccessKind kind_of(Op op) {
    switch (op) {
    case Op::load: return AccessKind::read;
    case Op::store: return AccessKind::write;
    case Op::atomic_load: return AccessKind::atomic_read;
    default: return AccessKind::atomic_write;
    }
}

/// With a fixed size in each case, this is one instruction and not a call.
void copy_value(void* to, const void* from, int size) {
    switch (size) {
    case 1: std::memcpy(to, from, 1); break;
    case 2: std::memcpy(to, from, 2); break;
    case 4: std::memcpy(to, from, 4); break;
    default: std::memcpy(to, from, 8); break;
    }
}

} // namespace

Memory::Owned::Owned(std::int64_t bytes)
    : storage(std::make_unique<std::byte[]>(bytes)), allocation{storage.get(), bytes, WrittenBytes(bytes, true)} {}

Memory::Memory(const Script& script, const Launch& launch, Allocations& allocations, Ordering& ordering, int frames)
    : script_(&script), ordering_(&ordering), findings_(script.kernel, launch), global_history_(ordering),
      shared_history_(ordering), origins_(launch.source->copies_bytes ? script.kernel.code.size() : 0) {
    const std::vector<bool> written = jit::written_buffers(script.kernel);
    for (std::size_t index = 0; index < script.kernel.buffers.size(); ++index) {
        const jit::Buffer& buffer = script.kernel.buffers[index];
        Binding& binding = bindings_.emplace_back();
        if (buffer.space == Space::global) {
            binding.origin = address_of(launch.buffers[index]);
            if (buffer.internal) continue;
            binding.allocation = allocations.find(launch.buffers[index].memory);
            if (written[index] || buffer.aliased) binding.history = &global_history_;
            continue;
        }
        if (buffer.space == Space::local) binding.frame_bytes = (buffer.bytes + 15) / 16 * 16;
        const std::int64_t bytes = std::max(buffer.bytes, binding.frame_bytes * frames);
        binding.allocation = &owned_.emplace_back(std::make_unique<Owned>(bytes))->allocation;
        binding.origin = binding.allocation->first;
        std::ranges::copy(std::as_bytes(std::span(buffer.contents)), binding.origin);
        if (buffer.space == Space::shared && !buffer.internal) {
            binding.history = &shared_history_;
            shared_.push_back(binding.allocation);
        }
    }
}

void Memory::begin_block() {
    shared_history_.clear();
    for (Allocation* shared : shared_) shared->written.set(0, shared->bytes, false);
}

void Memory::forget(std::uint32_t buffer) {
    const Binding& binding = bindings_[buffer];
    binding.allocation->written.set(binding.frame_bytes * frame_, binding.frame_bytes, false);
}

void Memory::excuse_unwritten() {
    if (std::exchange(has_failed_, true)) return;
    for (const Binding& binding : bindings_) {
        if (binding.history == &global_history_ && binding.allocation != nullptr)
            binding.allocation->written.set(0, binding.allocation->bytes, true);
    }
}

void Memory::throw_held_finding() const {
    if (held_) throw KernelError(*held_);
}

std::byte* Memory::locate(const jit::Instruction& instruction, std::int64_t byte, int size, AccessKind kind) const {
    const jit::Buffer& buffer = script_->kernel.buffers[instruction.access.buffer];
    const Binding& binding = bindings_[instruction.access.buffer];
    bool inside = true;
    if (buffer.space != Space::global) {
        inside = byte >= 0 && byte <= buffer.bytes - size;
    } else if (binding.allocation != nullptr) {
        const std::int64_t before = binding.origin - binding.allocation->first;
        inside = byte >= -before && byte <= binding.allocation->bytes - before - size;
    }
    if (!inside || ((reinterpret_cast<std::uintptr_t>(binding.origin) + byte) & (size - 1)) != 0) {
        throw_held_finding();
        throw findings_.stray(buffer.space, byte, {kind, ordering_->now(instruction.site)});
    }
    return binding.origin + (binding.frame_bytes * frame_) + byte;
}

void Memory::access(const Step& step, std::uint64_t* registers) {
    const jit::Kernel& kernel = script_->kernel;
    const jit::Instruction& instruction = kernel[step.instruction];
    const Binding& binding = bindings_[instruction.access.buffer];
    const Space space = kernel.buffers[instruction.access.buffer].space;
    const AccessKind kind = kind_of(instruction.op);
    const auto [index, operand, second_operand] = step.operands;
    const bool reads = instruction.type != jit::Type::none;
    const bool writes = kind == AccessKind::write || kind == AccessKind::atomic_write;
    const int size = jit::size_of(reads ? instruction.type : kernel[instruction.operands[1]].type);

    const auto element =
        static_cast<std::uint64_t>(jit::integer_value(kernel[instruction.operands[0]].type, registers[index]));
    const auto byte = static_cast<std::int64_t>((element * instruction.access.scale) + instruction.access.offset);
    std::byte* address = locate(instruction, byte, size, kind);
    std::uint64_t old = 0;
    copy_value(&old, address, size);

    if (binding.history != nullptr) {
        const bool same_value = writes && old == registers[operand];
        if (const auto earlier = binding.history->note(address, size, kind, instruction.site, same_value)) {
            throw findings_.race(space, byte, {kind, ordering_->now(instruction.site)}, *earlier);
        }
        if (kind >= AccessKind::atomic_read) ordering_->atomic(address, reads, writes);
    }

    Allocation* allocation = binding.allocation;
    const std::int64_t offset = allocation != nullptr ? address - allocation->first : 0;
    if (allocation == nullptr) ++changes_; // its owner may write to it at any time
    if (reads) {
        const bool matters = script_->used[step.instruction] || (writes && instruction.op != Op::atomic_exchange);
        if (!origins_.empty()) {
            origins_[step.instruction] = {allocation, offset};
        } else if (matters && allocation != nullptr && !allocation->written.all(offset, size)) {
            if (!held_ && !has_failed_) held_ = findings_.unwritten(space, byte, ordering_->now(instruction.site));
            old = 0; // so that what follows is the same on every run
        }
        registers[step.result] = old;
    }
    if (writes) {
        const std::uint64_t value =
            reads ? step.evaluate(old, registers[operand], registers[second_operand]) : registers[operand];
        copy_value(address, &value, size);
        if (value != old) ++changes_;
        if (jit::starts_failure(kernel, instruction)) excuse_unwritten();
        if (allocation == nullptr) return;
        if (const auto [source, source_offset] = origins_.empty() ? Origin{} : origins_[instruction.operands[1]];
            source != nullptr) {
            allocation->written.copy(offset, source->written, source_offset, size);
        } else {
            allocation->written.set(offset, size, true);
        }
    }
}

} // namespace lambent::backends::check
