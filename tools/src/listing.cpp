#include "tools/src/listing.hpp"

#include "jit/src/regions.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"
#include "support/src/settings.hpp"
#include "tools/src/output.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lambent::tools {
namespace {

using jit::Op;

std::string dot_string(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : safe(text)) {
        if (letter == '"' || letter == '\\') quoted += '\\';
        quoted += letter;
    }
    return quoted + '"';
}

/// Values flow along solid edges, and through slots along dashed ones. A box holds each arm of a region.
std::string to_dot(const jit::Kernel& kernel, const cache::Entry& entry) {
    std::string nodes;
    std::string edges;
    std::vector<jit::Value> phis(kernel.slot_count);
    for (jit::Value value = 0; value < kernel.code.size(); ++value) {
        if (kernel[value].op == Op::phi) phis[kernel[value].immediate] = value;
    }
    for (jit::Value value = 0; value < kernel.code.size(); ++value) {
        const jit::Instruction& instruction = kernel[value];
        const Op op = instruction.op;
        if (op == Op::end || op == Op::begin_else) nodes += "  }\n";
        if (op == Op::end) continue;
        if (op == Op::feed) {
            edges +=
                fmt::format("  v{} -> v{} [style=dashed];\n", instruction.operands[0], phis[instruction.immediate]);
            continue;
        }
        if (jit::begins_region(op) || op == Op::begin_else)
            nodes += fmt::format("  subgraph cluster_{} {{ label=\"\";\n", value);
        const std::string line =
            instruction.site < entry.sites.size() ? jit::describe(entry.sites[instruction.site]) : "";
        nodes += fmt::format("  v{} [label={}, tooltip={}{}];\n", value, dot_string(jit::print(kernel, value)),
                             dot_string(line), jit::info(op).effect == jit::Effect::none ? "" : ", style=filled");
        for (const jit::Value operand : instruction.inputs()) edges += fmt::format("  v{} -> v{};\n", operand, value);
    }
    return fmt::format("digraph kernel {{\n  label={};\n  node [shape=box, fontname=monospace];\n{}{}}}\n",
                       dot_string(kernel.name), nodes, edges);
}

std::string compile_again(const jit::Kernel& kernel, const cache::Entry& entry, backends::Listing listing) {
    const auto compiler = backends::make_compiler(entry.backend, entry.target);
    if (const std::string build = cache::build_of(entry.recipe); build != cache::lambent_build()) {
        support::tell(fmt::format("the entry is from Lambent {}, and this is what {} makes of its IR", safe(build),
                                  cache::lambent_build()));
    }
    std::string text = compiler->list(kernel, listing, schedule_of(entry, *compiler, kernel));
    if (text.empty()) throw Failure(not_found, "this entry's code did not pass through LLVM; --asm shows it");
    return text;
}

} // namespace

jit::Schedule schedule_of(const cache::Entry& entry, const backends::Compiler& compiler, const jit::Kernel& kernel) {
    const std::vector<jit::Schedule> legal = compiler.schedules(kernel);
    const auto used = std::ranges::find(legal, jit::schedule_in(entry.figures));
    return used != legal.end() && entry.figures.contains("width") ? *used : legal.front();
}

std::string listing_of(const cache::Entry& entry, Form form) {
    if (form == Form::ir) {
        std::string text = entry.ir;
        for (std::size_t site = 1; site < entry.sites.size(); ++site) {
            text += fmt::format("# site {} is {}\n", site, jit::describe(entry.sites[site]));
        }
        return safe_lines(text);
    }
    const jit::Kernel kernel = jit::parse(entry.ir);
    jit::verify(kernel, "reading the entry");
    if (form == Form::dot) return to_dot(kernel, entry);
    return safe_lines(
        compile_again(kernel, entry, form == Form::llvm ? backends::Listing::llvm : backends::Listing::assembly));
}

} // namespace lambent::tools
