#include "backends/src/cpu/compiler/plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <tuple>
#include <utility>

namespace lambent::backends::cpu {
namespace {

using namespace jit;

/// How many families are open at once, and how many accesses each holds. The limits keep the search linear.
constexpr std::size_t most_families = 16;
constexpr std::size_t most_members = 64;

/// Accesses with one buffer, index and scale, among which a load may move up and a store down.
using Family = std::vector<Value>;

int bytes_of(const Kernel& kernel, Value access) { return size_of(accessed_type(kernel, kernel[access])); }

bool are_related(const Instruction& a, const Instruction& b) {
    return a.access.buffer == b.access.buffer && a.operands[0] == b.operands[0] && a.access.scale == b.access.scale;
}

bool is_plain(Op op) { return op == Op::load || op == Op::store; }

/// Whether no member may be moved past this access.
bool closes(const Kernel& kernel, const Family& family, Value access) {
    const Instruction& first = kernel[family.front()];
    const Instruction& next = kernel[access];
    if (are_related(first, next) && is_plain(next.op)) {
        return family.size() == most_members || std::ranges::any_of(family, [&](Value member) {
                   const std::int64_t apart = next.access.offset - kernel[member].access.offset;
                   return kernel[member].op == Op::store && -bytes_of(kernel, access) < apart &&
                          apart < bytes_of(kernel, member);
               });
    }
    const bool may_overlap =
        first.access.buffer == next.access.buffer ||
        (kernel.buffers[first.access.buffer].aliased && kernel.buffers[next.access.buffer].aliased);
    const auto is_store = [&](Value member) { return kernel[member].op == Op::store; };
    return may_overlap && (next.op != Op::load || std::ranges::any_of(family, is_store));
}

std::vector<Family> find_families(const Kernel& kernel, const Lanes& lanes) {
    std::vector<Family> closed;
    std::vector<Family> open;
    const auto close_if = [&](const auto& test) {
        for (Family& family : open) {
            if (test(family)) closed.push_back(std::exchange(family, {}));
        }
        std::erase_if(open, [](const Family& family) { return family.empty(); });
    };
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        if (info(instruction.op).effect == Effect::none) continue;
        const bool is_access = info(instruction.op).typing == Typing::memory;
        close_if([&](const Family& family) { return !is_access || closes(kernel, family, value); });
        if (!is_plain(instruction.op) || lanes.shapes[instruction.operands[0]].is_uniform() ||
            kernel.buffers[instruction.access.buffer].space == Space::local) {
            continue;
        }
        const auto related = std::ranges::find_if(
            open, [&](const Family& family) { return are_related(kernel[family.front()], instruction); });
        if (related != open.end()) {
            related->push_back(value);
            continue;
        }
        if (open.size() == most_families) close_if([&](const Family& family) { return &family == open.data(); });
        open.push_back({value});
    }
    close_if([](const Family&) { return true; });
    return closed;
}

} // namespace

Records::Records(const Kernel& kernel, const Lanes& lanes) : numbers_(kernel.code.size(), no_value) {
    for (Family& family : find_families(kernel, lanes)) {
        std::ranges::sort(
            family, {}, [&](Value value) { return std::tuple(kernel[value].op, kernel[value].access.offset, value); });
        const auto is_gap = [&](Value a, Value b) {
            return kernel[a].op != kernel[b].op || bytes_of(kernel, a) != bytes_of(kernel, b) ||
                   kernel[a].access.offset + bytes_of(kernel, a) != kernel[b].access.offset;
        };
        for (auto first = family.begin(); first != family.end();) {
            auto last = std::adjacent_find(first, family.end(), is_gap);
            if (last != family.end()) ++last;
            divide(kernel, lanes.shapes[kernel[*first].operands[0]], {first, last});
            first = last;
        }
    }
}

void Records::divide(const Kernel& kernel, Shape index, std::span<const Value> neighbours) {
    const Instruction& first = kernel[neighbours.front()];
    const std::int64_t size = bytes_of(kernel, neighbours.front());
    const std::int64_t step = index.stride * first.access.scale;

    // Small fields travel as one word, and others in a quarter of the widest register. Where the lanes' records would
    // overlap, as in a stencil, each access is better off alone.
    std::int64_t most = (size < 4 ? 4 : 16) / size;
    if (step != 0) most = std::min(most, std::abs(step) / size);
    const bool is_triple = neighbours.size() == 3 && index.is_strided() && step == 3 * size;

    while (neighbours.size() > 1 && most > 1) {
        const std::size_t count = is_triple ? 3 : std::bit_floor(std::min<std::size_t>(neighbours.size(), most));
        const std::span<const Value> fields = neighbours.first(count);
        for (const Value field : fields) numbers_[field] = records_.size();
        records_.push_back({{fields.begin(), fields.end()},
                            first.op == Op::load ? std::ranges::min(fields) : std::ranges::max(fields)});
        neighbours = neighbours.subspan(count);
    }
}

} // namespace lambent::backends::cpu
