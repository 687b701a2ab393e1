// What the passes and the drivers take on trust from a trace, and a capture has to be shown to keep.

#include "runtime/src/capture/capture.hpp"

#include "jit/src/reports.hpp"
#include "jit/src/verify.hpp"
#include "runtime/src/launch/guard.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace lambent::capture {
namespace {

using jit::Op;
using From = jit::Binding::From;

/// Far past any device's limit, and small enough that sums of sizes cannot overflow.
constexpr std::int64_t most_bytes = std::int64_t{1} << 41;

void require(bool holds, const char* problem) {
    if (!holds) throw Unreadable(problem);
}

bool is_type(jit::Type type) { return type != jit::Type::none && type <= jit::Type::f64; }

bool lies_within(const detail::Layout& layout, std::int64_t bytes) {
    if (layout.offset < 0 || layout.offset > bytes) return false;
    const bool is_empty = std::ranges::count(shape_of(layout), 0) != 0;
    std::int64_t below = layout.offset, above = bytes - layout.offset - layout.element_bytes;
    std::int64_t total = layout.element_bytes;
    for (int axis = 0; axis < layout.rank; ++axis) {
        const std::int64_t extent = layout.shape[axis];
        if (extent < 0 || (!is_empty && __builtin_mul_overflow(total, extent, &total))) return false;
        std::int64_t reach = 0;
        if (__builtin_mul_overflow(std::max<std::int64_t>(extent, 1) - 1, layout.strides[axis], &reach) ||
            __builtin_mul_overflow(reach, layout.element_bytes, &reach) || reach < -most_bytes || reach > most_bytes)
            return false;
        (reach < 0 ? below : above) -= std::abs(reach);
    }
    return is_empty || (below >= 0 && above >= 0);
}

void verify_array(const View& array, std::span<const std::int64_t> memory_bytes) {
    const detail::Layout& layout = array.layout;
    require(layout.rank >= 1 && layout.rank <= jit::max_rank && layout.element_bytes >= 1,
            "an array's rank or size of element is not a possible one");
    require(array.memory < memory_bytes.size() && lies_within(layout, memory_bytes[array.memory]),
            "an array lies outside the bytes that it has");
    std::int64_t end = 0;
    for (const auto& [offset, type] : array.fields) {
        const bool is_plain = type.format == detail::Format::plain;
        require(is_plain ? is_type(type.type) : type.format <= detail::Format::bfloat16 && type.type == jit::Type::u16,
                "an array's type is unknown");
        require(offset >= end && offset <= layout.element_bytes - jit::size_of(type.type),
                "a member lies outside its element");
        end = offset + jit::size_of(type.type);
    }
}

void verify_message(const jit::Message& message, const jit::Source& source) {
    require(message.kind <= jit::Message::Kind::assertion && message.site < source.sites.size() &&
                std::ranges::all_of(message.types, is_type),
            "a print or an assertion is malformed");
    std::int64_t values = 0;
    for (const int count : message.groups) values += count >= 1 ? count : most_bytes >> 16;
    require(values == std::ssize(message.types), "a print or an assertion has the wrong number of values");
}

void verify_code(const Capture& capture) {
    const jit::Kernel& kernel = capture.kernel;
    std::vector<jit::Type> reported;
    for (const jit::Instruction& instruction : kernel.code) {
        require(instruction.site < capture.source.sites.size(), "its IR names a line that it does not list");
        require(!jit::is_check(instruction.op) && instruction.op != Op::divide_with_rest &&
                    instruction.op != Op::result,
                "its IR has been through passes, so its indices cannot be checked");
        require(std::max(instruction.access.scale, instruction.access.offset) <= most_bytes &&
                    std::min(instruction.access.scale, instruction.access.offset) >= 0,
                "an access of its IR has a scale or an offset that no element has");
        if (instruction.op == Op::report_value) {
            reported.push_back(kernel[instruction.operands[0]].type);
        } else if (instruction.op == Op::report) {
            const std::vector<jit::Message>& messages = capture.source.messages;
            require(instruction.immediate < messages.size() &&
                        messages[instruction.immediate].types == std::exchange(reported, {}),
                    "its IR has a report that fits none of its messages");
        } else {
            require(reported.empty(), "its IR has values for a report, and no report");
        }
    }
    for (const jit::Buffer& buffer : kernel.buffers) {
        require(!buffer.internal && buffer.bytes <= most_bytes && buffer.alignment <= dsl::full_alignment &&
                    (buffer.space == jit::Space::constant || buffer.contents.empty()),
                "a buffer of its IR is not one that a trace makes");
        if (buffer.space != jit::Space::global) continue;
        require(buffer.source >= 1 && buffer.source <= capture.arrays.size(), "its IR names an array that it lacks");
        require(capture.arrays[buffer.source - 1].layout.offset % buffer.alignment == 0,
                "an array is less aligned than its IR says");
    }
}

bool can_be_bound(jit::Binding binding, const Capture& capture) {
    if (binding.from == From::number) return binding.index < capture.numbers.size();
    return binding.from > From::number && binding.from <= From::misalignment && binding.index < capture.arrays.size() &&
           std::cmp_less(binding.axis, capture.arrays[binding.index].layout.rank);
}

/// The launch facts that are in the IR hold for this launch.
void verify_launch(const Capture& capture) {
    const jit::Kernel& kernel = capture.kernel;
    const detail::Domain domain = capture.domain();
    const auto is_one = [](std::int64_t size) { return size == 1; };
    require(std::ranges::all_of(std::span(capture.size).subspan(kernel.is_grid() ? 3 : kernel.rank), is_one) &&
                (kernel.is_grid() || std::ranges::all_of(kernel.block, is_one)),
            "its launch has other axes than its IR");
    const std::int64_t items = detail::count_items(domain, "its launch");
    require(items > 0 && (!kernel.small_extent || items <= jit::small_limit), "its launch does not fit its IR");

    std::vector<detail::Strided> arrays;
    std::vector<const detail::Strided*> pointers;
    arrays.reserve(capture.arrays.size());
    pointers.reserve(capture.arrays.size());
    for (const View& array : capture.arrays) pointers.push_back(&arrays.emplace_back(nullptr, array.layout));
    const detail::Arguments arguments{domain, pointers, capture.numbers};
    require(capture.bindings.size() == kernel.parameters.size(), "its IR has other parameters than it gives");
    for (std::size_t index = 0; index < kernel.parameters.size(); ++index) {
        const jit::Parameter& parameter = kernel.parameters[index];
        require(can_be_bound(capture.bindings[index], capture), "its IR names a number that it lacks");
        const std::uint64_t bits = arguments[capture.bindings[index]];
        const std::int64_t value = jit::integer_value(parameter.type, bits);
        require(bits == jit::truncate(parameter.type, bits) && value >= parameter.lowest &&
                    value <= parameter.highest && value % parameter.multiple_of == 0,
                "a number, an extent or a stride is not what its IR takes it to be");
    }
}

} // namespace

void verify(const Capture& capture, std::span<const std::int64_t> memory_bytes) try {
    jit::verify(capture.kernel, "reading it");
    require(!capture.source.sites.empty(), "it does not list the line of its launch");
    for (const jit::Message& message : capture.source.messages) verify_message(message, capture.source);
    for (const View& array : capture.arrays) verify_array(array, memory_bytes);
    verify_code(capture);
    verify_launch(capture);
} catch (const Unreadable&) {
    throw;
} catch (const Error& error) {
    throw Unreadable(problem_of(error));
}

} // namespace lambent::capture
