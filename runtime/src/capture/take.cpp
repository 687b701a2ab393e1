#include "runtime/src/capture/take.hpp"

#include "runtime/src/queue/queue_state.hpp"
#include "runtime/src/queue/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace lambent::capture {
namespace {

using detail::Strided;
using dsl::Kind;
using dsl::Step;

/// A trace knows an array's type only by what the kernel takes from it.
void find_fields(const dsl::Tape& tape, std::vector<View>& arrays) {
    std::vector<std::map<std::int64_t, detail::Scalar>> found(arrays.size());
    std::map<dsl::StepId, std::set<std::size_t>> candidates;
    for (dsl::StepId id = 0; id < tape.steps.size(); ++id) {
        const Step& step = tape.steps[id];
        if (step.kind == Kind::array) candidates[id] = {step.immediate};
        for (const int arm : {1, 2}) {
            if (step.kind == Kind::choice) candidates[id].merge(std::set(candidates[step.operands[arm]]));
        }
        if (step.kind != Kind::address) continue;
        for (const std::size_t array : candidates[step.operands[0]]) {
            // After as(), an offset may count in parts of an element.
            const std::int64_t bytes = arrays[array].layout.element_bytes;
            const std::int64_t unit = std::gcd<std::int64_t>(step.operands[2], bytes);
            for (std::int64_t at = static_cast<std::int64_t>(step.immediate) % unit; at < bytes; at += unit)
                found[array].emplace(at, step.type);
        }
    }
    for (std::size_t array = 0; array < arrays.size(); ++array) {
        std::int64_t free = 0;
        for (const auto& [offset, type] : found[array]) {
            const std::int64_t end = offset + jit::size_of(type.type);
            if (offset < free || end > arrays[array].layout.element_bytes) continue;
            arrays[array].fields.push_back({offset, type});
            free = end;
        }
    }
}

/// The addresses from an array's lowest byte to its highest.
struct Span {
    std::uint64_t first = 0;
    std::int64_t bytes = 0;
    std::size_t array = 0;
};

/// Gives each array a place. Arrays whose spans overlap share a memory, as they lie to each other on the device.
std::vector<Span> place(detail::Arrays arrays, Capture& capture) {
    std::vector<Span> spans;
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        const detail::Layout& layout = arrays[index]->layout;
        const detail::ByteRange range = range_of(layout);
        const std::int64_t before = range.begin == range.end ? 0 : layout.offset - range.begin;
        spans.push_back({address_of(*arrays[index]) - before, range.end - range.begin, index});
        capture.arrays.push_back({.layout = layout});
    }
    std::ranges::sort(spans, {}, &Span::first);
    std::vector<std::int64_t> sizes;
    std::uint64_t start = 0;
    for (const Span& span : spans) {
        if (sizes.empty() || span.first >= start + sizes.back()) {
            start = span.first - (span.first % memory_alignment);
            sizes.push_back(0);
        }
        sizes.back() = std::max(sizes.back(), static_cast<std::int64_t>(span.first - start) + span.bytes);
        capture.arrays[span.array].memory = sizes.size() - 1;
        capture.arrays[span.array].layout.offset = static_cast<std::int64_t>(address_of(*arrays[span.array]) - start);
    }
    for (const std::int64_t size : sizes) capture.memories.emplace_back(size, '\0');
    return spans;
}

void download(detail::QueueState& queue, const Strided& array, char* to) {
    const auto [begin, end] = range_of(array.layout);
    const detail::ArrayUse use{&array, false};
    const detail::Transfer transfer{
        detail::Transfer::Kind::download, {to}, {array.allocation->memory(), begin}, end - begin};
    queue.complete(enqueue(queue, transfer, {&use, 1}));
}

} // namespace

Capture take(const detail::Imminent& launch) {
    dsl::BuildOptions options = launch.options;
    options.check_bounds = true;
    std::vector<bool> is_parameter = launch.is_parameter;
    for (const dsl::Table& table : launch.tape.tables) {
        if (table.number) is_parameter[*table.number] = false; // Its bytes are then in the IR.
    }
    dsl::Built built = dsl::build(launch.tape, is_parameter, launch.facts, options);

    Capture capture;
    capture.build = LAMBENT_VERSION_TEXT;
    capture.device = fmt::format("{} ({})", launch.queue.device.name, launch.queue.device.driver->info().model);
    capture.source = std::move(built.source);
    capture.kernel = std::move(built.kernel);
    for (const jit::Parameter& parameter : capture.kernel.parameters)
        capture.bindings.push_back(built.bindings[parameter.source]);
    capture.size = launch.arguments.domain.size;
    capture.numbers.assign(launch.arguments.numbers.begin(), launch.arguments.numbers.end());

    const detail::Arrays arrays = launch.arguments.arrays;
    for (const Span& span : place(arrays, capture)) {
        const View& view = capture.arrays[span.array];
        if (span.bytes != 0)
            download(launch.queue, *arrays[span.array], &capture.memories[view.memory][range_of(view.layout).begin]);
    }
    find_fields(launch.tape, capture.arrays);
    return capture;
}

dsl::Built traced(const Capture& capture) {
    dsl::Built built{capture.kernel, capture.source, dsl::launch_bindings()};
    for (std::size_t index = 0; index < capture.bindings.size(); ++index) {
        built.kernel.parameters[index].source = static_cast<std::uint32_t>(built.bindings.size());
        built.bindings.push_back(capture.bindings[index]);
    }
    return built;
}

} // namespace lambent::capture
