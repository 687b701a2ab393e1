#include "backends/src/cpu/compiler/plan.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <tuple>
#include <utility>

namespace lambent::backends::cpu {
namespace {

using namespace jit;

/// How many sets of members are open at once, and how large each is. The limits keep the search linear.
constexpr std::size_t most_records = 16;
constexpr std::size_t most_members = 64;

/// Accesses with one buffer, index and scale, among which a load may move up and a store down.
using Members = std::vector<Value>;

int bytes_of(const Kernel& kernel, Value access) { return size_of(accessed_type(kernel, kernel[access])); }

bool are_related(const Instruction& a, const Instruction& b) {
    return a.access.buffer == b.access.buffer && a.operands[0] == b.operands[0] && a.access.scale == b.access.scale;
}

bool is_plain(Op op) { return op == Op::load || op == Op::store; }

/// Whether no member may be moved past this access.
bool closes(const Kernel& kernel, const Members& members, Value access) {
    const Instruction& first = kernel[members.front()];
    const Instruction& next = kernel[access];
    if (are_related(first, next) && is_plain(next.op)) {
        return members.size() == most_members || std::ranges::any_of(members, [&](Value member) {
                   const std::int64_t apart = next.access.offset - kernel[member].access.offset;
                   return kernel[member].op == Op::store && -bytes_of(kernel, access) < apart &&
                          apart < bytes_of(kernel, member);
               });
    }
    const bool may_overlap =
        first.access.buffer == next.access.buffer ||
        (kernel.buffers[first.access.buffer].aliased && kernel.buffers[next.access.buffer].aliased);
    const auto is_store = [&](Value member) { return kernel[member].op == Op::store; };
    return may_overlap && (next.op != Op::load || std::ranges::any_of(members, is_store));
}

std::vector<Members> find_records(const Kernel& kernel, const Lanes& lanes) {
    std::vector<Members> closed;
    std::vector<Members> open;
    const auto close_if = [&](const auto& test) {
        for (Members& members : open) {
            if (test(members)) closed.push_back(std::exchange(members, {}));
        }
        std::erase_if(open, [](const Members& members) { return members.empty(); });
    };
    for (Value value = 0; value < kernel.code.size(); ++value) {
        const Instruction& instruction = kernel[value];
        if (info(instruction.op).effect == Effect::none) continue;
        const bool is_access = info(instruction.op).typing == Typing::memory;
        close_if([&](const Members& members) { return !is_access || closes(kernel, members, value); });
        if (!is_plain(instruction.op) || lanes.shapes[instruction.operands[0]].is_uniform() ||
            kernel.buffers[instruction.access.buffer].space == Space::local) {
            continue;
        }
        const auto related = std::ranges::find_if(
            open, [&](const Members& members) { return are_related(kernel[members.front()], instruction); });
        if (related != open.end()) {
            related->push_back(value);
            continue;
        }
        if (open.size() == most_records) close_if([&](const Members& members) { return &members == open.data(); });
        open.push_back({value});
    }
    close_if([](const Members&) { return true; });
    return closed;
}

} // namespace

Records::Records(const Kernel& kernel, const Lanes& lanes) : numbers_(kernel.code.size(), no_value) {
    for (Members& members : find_records(kernel, lanes)) {
        std::ranges::sort(
            members, {}, [&](Value value) { return std::tuple(kernel[value].op, kernel[value].access.offset, value); });
        const auto is_gap = [&](Value a, Value b) {
            return kernel[a].op != kernel[b].op || bytes_of(kernel, a) != bytes_of(kernel, b) ||
                   kernel[a].access.offset + bytes_of(kernel, a) != kernel[b].access.offset;
        };
        for (auto first = members.begin(); first != members.end();) {
            auto last = std::adjacent_find(first, members.end(), is_gap);
            if (last != members.end()) ++last;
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
    const std::int64_t all = std::ssize(neighbours);
    const bool is_whole = all % 2 == 1 && all <= (size < 4 ? 3 : 9) && index.is_strided() && step == all * size;

    while (neighbours.size() > 1 && most > 1) {
        const std::size_t count = is_whole ? all : std::bit_floor(std::min<std::size_t>(neighbours.size(), most));
        const std::span<const Value> fields = neighbours.first(count);
        for (const Value field : fields) numbers_[field] = records_.size();
        records_.push_back({{fields.begin(), fields.end()},
                            first.op == Op::load ? std::ranges::min(fields) : std::ranges::max(fields)});
        neighbours = neighbours.subspan(count);
    }
}

} // namespace lambent::backends::cpu
