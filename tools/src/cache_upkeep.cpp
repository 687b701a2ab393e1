// `lambent cache verify`, `prune` and `clear`.

#include "cache/src/disk_cache.hpp"
#include "cache/src/folder.hpp"
#include "support/src/settings.hpp"
#include "tools/src/catalogue.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/output.hpp"

#include <fmt/core.h>

namespace lambent::tools {
namespace {

int remove_files(const cache::Folder& folder, const std::vector<cache::File>& files, bool dry_run, Style style) {
    std::int64_t count = 0;
    std::int64_t kernels = 0;
    std::int64_t bytes = 0;
    for (const cache::File& file : files) {
        if (!dry_run && !folder.remove(file.name)) continue;
        ++count;
        kernels += file.name.kind == cache::Kind::kernel ? 1 : 0;
        bytes += file.bytes;
    }
    if (style == Style::json) {
        print_json(json::Object{{"files", count}, {"kernels", kernels}, {"bytes", bytes}, {"dry_run", dry_run}});
    } else {
        fmt::print("{} {} and {} ({}) from {}\n", dry_run ? "would remove" : "removed", count_of(kernels, "kernel"),
                   count_of(count - kernels, "other cache file"), support::describe_size(bytes), safe(folder.path()));
    }
    return success;
}

std::int64_t size_to_keep(const PruneOptions& options) {
    if (options.size) return *options.size;
    // A setting that turns the cache off for one shell is no request to empty it.
    const std::int64_t limit = cache::configured_limit();
    return limit == 0 ? std::numeric_limits<std::int64_t>::max() : limit;
}

} // namespace

int verify_cache(Style style) {
    const cache::Folder folder = open_cache();
    const std::vector<Item> items = examine_files(folder);
    json::Array problems;
    std::int64_t damaged = 0;
    for (const Item& item : items) {
        if (item.condition == Condition::good) continue;
        damaged += item.condition == Condition::damaged ? 1 : 0;
        const std::string path = folder.path_of(item.file.name);
        const std::string condition = name_of(item.condition);
        problems.push_back(json::Object{{"path", text(path)}, {"condition", condition}, {"problem", item.problem}});
        if (style == Style::text) fmt::print("{}: {}: {}\n", paint(Colour::red, condition), safe(path), item.problem);
    }
    if (style == Style::json) {
        print_json(json::Object{{"files", std::ssize(items)}, {"damaged", damaged}, {"problems", std::move(problems)}});
    } else {
        fmt::print("{} read, {} damaged{}\n", count_of(items.size(), "file"), damaged,
                   problems.empty() ? "" : "; `lambent cache prune` removes what cannot be read");
    }
    return damaged == 0 ? success : negative;
}

int prune_cache(const PruneOptions& options, Style style) {
    const cache::Folder folder = open_cache();
    const std::int64_t size = size_to_keep(options);
    std::vector<cache::File> useless;
    std::vector<cache::File> others;
    for (const Item& item : examine_files(folder)) {
        const cache::Kind kind = item.file.name.kind;
        const bool is_foreign =
            (kind == cache::Kind::kernel || kind == cache::Kind::traces) && item.build != cache::lambent_build();
        const bool goes = item.condition != Condition::good || (options.other_builds && is_foreign);
        (goes ? useless : others).push_back(item.file);
    }
    const std::int64_t oldest = options.older_than_seconds ? seconds_ago(*options.older_than_seconds) : 0;
    for (const cache::File& file : cache::choose_evictions(std::move(others), size, oldest)) useless.push_back(file);
    return remove_files(folder, useless, options.dry_run, style);
}

int clear_cache(Style style) {
    const cache::Folder folder = open_cache();
    return remove_files(folder, folder.list(), false, style);
}

} // namespace lambent::tools
