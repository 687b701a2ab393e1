#include "tools/src/catalogue.hpp"

#include "cache/src/disk_cache.hpp"
#include "support/src/settings.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/output.hpp"

#include <fmt/core.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <algorithm>

namespace lambent::tools {
namespace {

using cache::Kind;

/// Runs `decode`, and notes in the item what it found wrong.
void judge(Item& item, llvm::function_ref<void()> decode) {
    try {
        decode();
    } catch (const cache::UnknownVersion& error) {
        item.condition = Condition::other_format;
        item.problem = error.problem;
    } catch (const cache::Damaged& error) {
        item.condition = Condition::damaged;
        item.problem = error.problem;
    }
}

/// Nothing if the file has gone meanwhile.
std::optional<Item> examine(const cache::Folder& folder, const cache::File& file) {
    Item item{file};
    if (file.name.kind == Kind::partial) return item;
    const std::optional<std::string> bytes = folder.read(file.name);
    if (!bytes) return std::nullopt;
    judge(item, [&] {
        const cache::Key& key = file.name.key;
        if (file.name.kind == Kind::captures) cache::decode<cache::Captures>(key, *bytes);
        if (file.name.kind == Kind::history) cache::decode<cache::History>(key, *bytes);
        if (file.name.kind == Kind::traces) item.build = cache::decode<cache::Traces>(key, *bytes).build;
        if (file.name.kind != Kind::kernel) return;
        const auto entry = cache::decode<cache::Entry>(key, *bytes);
        item.summary = entry.summary;
        item.build = cache::build_of(entry.recipe);
    });
    return item;
}

std::optional<Item> glance(const cache::Folder& folder, const cache::File& file) {
    constexpr std::int64_t usual_summary_bytes = 1024;
    const std::optional<std::string> start = folder.read(file.name, usual_summary_bytes);
    if (!start) return std::nullopt;
    Item item{file};
    judge(item, [&] { item.summary = cache::decode_summary(file.name.key, *start, file.bytes); });
    // Its summary may only be a long one, or the file may have been replaced since it was listed.
    return item.condition == Condition::damaged ? examine(folder, file) : item;
}

Item choose(std::vector<Item> items, const std::optional<std::string>& wanted, const cache::Folder& folder) {
    std::vector<Item> named;
    std::ranges::copy_if(items, std::back_inserter(named), [&](const Item& item) {
        if (item.condition != Condition::good) return false;
        return !wanted || is_called(item.summary.name, item.summary.site, *wanted);
    });
    if (!named.empty()) {
        if (wanted && named.size() > 1) {
            support::tell(fmt::format("\"{}\" has {} entries; this is the last compiled", safe(*wanted), named.size()));
        }
        return std::ranges::max(named, {}, [](const Item& item) { return item.summary.created; });
    }
    if (!wanted) throw Failure(not_found, "there is no kernel in " + safe(folder.path()));

    const std::string digits = llvm::StringRef(*wanted).trim().lower();
    std::erase_if(items,
                  [&](const Item& item) { return digits.empty() || !item.file.name.key.hex().starts_with(digits); });
    if (items.size() == 1) return items.front();
    if (!items.empty()) {
        throw Failure(not_found, fmt::format("{} keys start with {}; give more digits", items.size(), digits));
    }
    throw Failure(not_found,
                  fmt::format("no entry in {} has the name, FILE:LINE or key \"{}\"; `lambent cache ls` lists them",
                              safe(folder.path()), safe(*wanted)));
}

} // namespace

cache::Folder open_cache() {
    const std::optional<std::string> path = cache::configured_path();
    if (!path) throw Error("there is no cache folder; set HOME or LAMBENT_CACHE_DIR");
    return {*path, cache::Folder::Trust::any_files};
}

std::string name_of(Condition condition) {
    if (condition == Condition::good) return "good";
    return condition == Condition::damaged ? "damaged" : "other format";
}

std::vector<Item> list_kernels(const cache::Folder& folder) {
    std::vector<Item> items;
    for (const cache::File& file : folder.list()) {
        if (file.name.kind != Kind::kernel) continue;
        if (std::optional<Item> item = glance(folder, file)) items.push_back(std::move(*item));
    }
    return items;
}

std::vector<Item> examine_files(const cache::Folder& folder) {
    std::vector<Item> items;
    for (const cache::File& file : folder.list()) {
        if (std::optional<Item> item = examine(folder, file)) items.push_back(std::move(*item));
    }
    return items;
}

bool is_called(const std::string& name, const jit::Site& site, const std::string& wanted) {
    return !wanted.empty() && (name == wanted || fmt::format("/{}:{}", site.file, site.line).ends_with('/' + wanted) ||
                               jit::describe(site) == wanted);
}

bool has_pattern(const std::string& name, const jit::Site& site, const std::string& pattern) {
    return llvm::StringRef(name).contains_insensitive(pattern) ||
           llvm::StringRef(jit::describe(site)).contains_insensitive(pattern);
}

bool is_for(const std::string& device, const std::string& given) {
    const std::string wanted = llvm::StringRef(given).trim().lower();
    return device == wanted || device + ":0" == wanted || device.starts_with(wanted + ':');
}

Found find_entry(const cache::Folder& folder, const std::optional<std::string>& wanted) {
    Found found{choose(list_kernels(folder), wanted, folder), {}};
    const cache::Name& name = found.item.file.name;
    const std::optional<std::string> bytes = folder.read(name);
    if (!bytes) throw Failure(not_found, "entry " + name.key.brief() + " has just been removed");
    judge(found.item, [&] { found.entry = cache::decode<cache::Entry>(name.key, *bytes); });
    if (found.item.condition != Condition::good) {
        throw Failure(negative, fmt::format("entry {} cannot be read: {}", name.key.brief(), found.item.problem));
    }
    return found;
}

std::string title_of(const Found& found) {
    const cache::Summary& summary = found.entry.summary;
    return fmt::format("{}  {} for {}", paint(Colour::bold, found.item.file.name.key.brief()), cache::describe(summary),
                       safe(summary.device));
}

json::Object to_json(const Item& item) {
    json::Object object{{"key", item.file.name.key.hex()},
                        {"condition", name_of(item.condition)},
                        {"bytes", item.file.bytes},
                        {"last_used", describe_date(item.file.used)}};
    if (item.condition != Condition::good) {
        object["problem"] = item.problem;
        return object;
    }
    const cache::Summary& summary = item.summary;
    object["name"] = text(summary.name);
    object["file"] = text(summary.site.file);
    object["line"] = summary.site.line;
    object["device"] = text(summary.device);
    object["signature"] = text(summary.signature);
    object["compile_microseconds"] = summary.compile_microseconds;
    object["created"] = describe_date(summary.created);
    return object;
}

std::int64_t seconds_ago(double seconds) {
    const std::int64_t now = cache::now();
    return seconds * 1e9 < static_cast<double>(now) ? now - static_cast<std::int64_t>(seconds * 1e9) : 0;
}

} // namespace lambent::tools
