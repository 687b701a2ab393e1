// What the disk cache keeps of a Promotion.

#include "cache/src/disk_cache.hpp"
#include "runtime/src/launch/programs.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lambent::detail {
namespace {

/// The program's build is part of the key, so that editing a literal in its source does not make that a parameter.
cache::Key captures_key(const dsl::Tape& tape, const dsl::BuildOptions& options) {
    const Location launch = tape.sites.front();
    std::string rest = fmt::format("{} {} {}", tape.rank, static_cast<int>(options.math), options.check_bounds);
    for (const Location& site : tape.sites) rest += ' ' + std::to_string(site.line);
    const std::string_view steps(reinterpret_cast<const char*>(tape.steps.data()),
                                 tape.steps.size() * sizeof(dsl::Step));
    return cache::hash({cache::build_id_at(launch.file), launch.file != nullptr ? launch.file : "", options.name, steps,
                        tape.text, rest});
}

bool has_count(const cache::Captures& captures, std::size_t count) {
    const auto is_inside = [count](std::int64_t position) { return static_cast<std::size_t>(position) < count; };
    return captures.values.size() == count && std::ranges::all_of(captures.changed, is_inside);
}

} // namespace

void recall(Promotion& promotion, const dsl::Tape& tape, const dsl::BuildOptions& options) {
    cache::DiskCache& disk = cache::DiskCache::of_process();
    if (!disk.loads()) return;
    promotion.key = captures_key(tape, options);
    std::optional<cache::Captures> known = disk.load<cache::Captures>(*promotion.key);
    if (!known || !has_count(*known, tape.numbers.size())) return remember(promotion);
    promotion.values = std::move(known->values);
    promotion.changed = std::move(known->changed);
}

void remember(const Promotion& promotion) {
    if (!promotion.key) return;
    cache::DiskCache::of_process().store(*promotion.key, cache::Captures{promotion.values, promotion.changed});
}

} // namespace lambent::detail
