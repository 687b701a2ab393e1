#include "dsl/src/tape.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <map>

namespace lambent::dsl {
namespace {

template <class Range>
Hash hash_range(const Range& range) {
    const auto bytes = std::as_bytes(std::span(range));
    if (bytes.empty()) return {};
    const auto hash = XXH3_128bits(bytes.data(), bytes.size());
    return {hash.low64, hash.high64};
}

} // namespace

Hash shape_of(const Tape& tape, std::string_view name, std::uint64_t extra) {
    const Hash flags{extra, (static_cast<std::uint64_t>(tape.rank) * 2) + (tape.copies_bytes ? 1 : 0)};
    return hash_range(
        std::array{hash_range(tape.steps), hash_range(tape.sites), hash_range(tape.text), hash_range(name), flags});
}

Hash wide_hash(std::string_view bytes) { return hash_range(bytes); }

Lines lines_of(const Tape& tape) {
    Lines lines;
    std::map<std::pair<std::string_view, std::int64_t>, std::uint32_t> known;
    for (const Location& location : tape.sites) {
        const char* file = location.file != nullptr ? location.file : "";
        const auto [entry, is_new] = known.try_emplace({file, location.line}, known.size());
        if (is_new) lines.distinct.push_back({file, static_cast<int>(location.line)});
        lines.numbers.push_back(entry->second);
    }
    return lines;
}

std::uint64_t hash_bytes(std::string_view bytes) { return hash_range(bytes)[0]; }

std::vector<bool> written_arrays(const Tape& tape) {
    std::vector<bool> arrays(tape.array_count);
    std::vector<bool> written(tape.steps.size());
    for (auto id = static_cast<StepId>(tape.steps.size()); id-- > 0;) {
        const Step& step = tape.steps[id];
        if (step.kind == Kind::assign || (step.kind == Kind::atomic && step.op != Op::atomic_load) ||
            step.op == Op::tile_store) {
            written[step.operands[0]] = true;
        }
        if (!written[id]) continue;
        switch (step.kind) {
        case Kind::item:
        case Kind::address: written[step.operands[0]] = true; break;
        case Kind::choice: written[step.operands[1]] = written[step.operands[2]] = true; break;
        case Kind::array: arrays[step.immediate] = true; break;
        case Kind::pick:
            for (StepId item = id - step.immediate; item < id; ++item) written[item] = true;
            break;
        default: break;
        }
    }
    return arrays;
}

std::string describe(Location location) {
    return jit::describe(jit::Site{location.file != nullptr ? location.file : "", static_cast<int>(location.line)});
}

} // namespace lambent::dsl
