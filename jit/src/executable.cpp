#include "jit/src/executable.hpp"

#include "support/src/codec.hpp"

#include <lambent/error.hpp>

namespace lambent::jit {
namespace {

struct Format {
    [[noreturn]] static void refuse(const std::string& problem) {
        throw DeviceError("a compiled kernel cannot be read: " + problem);
    }

    template <class Record>
    static auto members(Record& r) {
        using Plain = std::remove_const_t<Record>;
        if constexpr (std::is_same_v<Plain, Site>) {
            return std::tie(r.file, r.line);
        } else if constexpr (std::is_same_v<Plain, Message>) {
            return std::tie(r.kind, r.site, r.text, r.types, r.groups);
        } else if constexpr (std::is_same_v<Plain, Source>) {
            return std::tie(r.name, r.sites, r.messages, r.copies_bytes);
        } else if constexpr (std::is_same_v<Plain, Geometry>) {
            return std::tie(r.rank, r.small_extent, r.block, r.cover, r.packet_items, r.packet_axis);
        } else if constexpr (std::is_same_v<Plain, Argument>) {
            return std::tie(r.kind, r.index, r.type, r.place);
        } else if constexpr (std::is_same_v<Plain, Binding>) {
            return std::tie(r.from, r.axis, r.index);
        } else if constexpr (std::is_same_v<Plain, BufferUse>) {
            return std::tie(r.is_global, r.source, r.reads, r.writes, r.contents);
        } else if constexpr (std::is_same_v<Plain, Bounds>) {
            return std::tie(r.range.lowest, r.range.highest, r.range.zero_bits, r.may_wrap);
        } else if constexpr (std::is_same_v<Plain, Term>) {
            return std::tie(r.kind, r.type, r.operands, r.number, r.op, r.from, r.no_overflow, r.fixed);
        } else if constexpr (std::is_same_v<Plain, Conditions>) {
            return std::tie(r.inputs, r.terms, r.tests);
        } else if constexpr (std::is_same_v<Plain, Tuned>) {
            return std::tie(r.guess, r.winners);
        } else {
            return std::tie(r.code, r.symbol, r.prelude, r.geometry, r.arguments, r.words, r.buffers, r.parameters,
                            r.conditions, r.tested, r.source, r.figures);
        }
    }
};

} // namespace

void name_new_parameters(const Kernel& kernel, Argument::Kind kind, std::vector<Argument>& numbers) {
    for (std::uint32_t index = 0; numbers.size() < kernel.parameters.size(); ++index) {
        const auto place = static_cast<std::uint32_t>(numbers.size());
        numbers.push_back({kind, index, kernel.parameters[place].type, place});
    }
}

Executable::Executable(const Kernel& kernel, std::string compiled)
    : code(std::move(compiled)), symbol(symbol_name(kernel)), geometry{kernel.rank, kernel.small_extent, kernel.block} {
    source.name = kernel.name;
    for (const Buffer& buffer : kernel.buffers) buffers.push_back({buffer.space == Space::global, buffer.source});
    for (const Instruction& instruction : kernel.code) {
        if (reads_memory(instruction.op)) buffers[instruction.access.buffer].reads = true;
        if (writes_memory(instruction.op)) buffers[instruction.access.buffer].writes = true;
    }
}

std::int64_t Executable::figure(const std::string& name) const {
    const auto found = figures.find(name);
    if (found == figures.end()) Format::refuse("it lacks the figure " + name);
    return found->second;
}

std::string encode(const Tuned& kernel) {
    support::Writer<Format> writer;
    writer.put(kernel);
    return std::move(writer.bytes);
}

Tuned decode(std::string_view bytes) {
    support::Reader<Format> reader(bytes);
    auto kernel = reader.get<Tuned>();
    reader.require_end();
    return kernel;
}

} // namespace lambent::jit
