// `lambent cache ls` and `stats`.

#include "cache/src/disk_cache.hpp"
#include "support/src/settings.hpp"
#include "tools/src/catalogue.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/output.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lambent::tools {
namespace {

bool passes(const Item& item, const ListOptions& options) {
    const cache::Summary& summary = item.summary;
    return (options.pattern.empty() ||
            (item.condition == Condition::good && has_pattern(summary.name, summary.site, options.pattern))) &&
           (options.device.empty() || is_for(summary.device, options.device)) &&
           (!options.within_seconds || item.file.used >= seconds_ago(*options.within_seconds));
}

std::strong_ordering compare(const Item& a, const Item& b, Order order) {
    switch (order) {
    case Order::used: return b.file.used <=> a.file.used;
    case Order::created: return b.summary.created <=> a.summary.created;
    case Order::name: return a.summary.name <=> b.summary.name;
    case Order::device: return a.summary.device <=> b.summary.device;
    case Order::size: return b.file.bytes <=> a.file.bytes;
    case Order::time: return b.summary.compile_microseconds <=> a.summary.compile_microseconds;
    case Order::source: break;
    }
    return std::tie(a.summary.site.file, a.summary.site.line) <=> std::tie(b.summary.site.file, b.summary.site.line);
}

Row row_of(const Item& item) {
    const std::string key = item.file.name.key.brief();
    const std::string size = support::describe_size(item.file.bytes);
    const std::string age = describe_age(item.file.used);
    if (item.condition != Condition::good) return {key, '(' + name_of(item.condition) + ')', "-", "-", size, "-", age};
    const cache::Summary& summary = item.summary;
    return {key,
            summary.name.empty() ? "-" : summary.name,
            jit::describe(summary.site),
            summary.device,
            size,
            describe_microseconds(summary.compile_microseconds),
            age,
            summary.signature};
}

struct Total {
    std::int64_t kernels = 0, bytes = 0, microseconds = 0;
};

/// Why programs will not use the folder, or an empty string.
std::string obstacle(const cache::Folder& folder, std::int64_t limit) {
    try {
        folder.require_private();
    } catch (const cache::ExposedFolder& error) {
        return error.problem;
    }
    return limit == 0 ? "LAMBENT_CACHE_SIZE is 0" : "";
}

} // namespace

int list_entries(const ListOptions& options, Style style) {
    const cache::Folder folder = open_cache();
    std::vector<Item> items = list_kernels(folder);
    const bool is_empty = items.empty();
    std::erase_if(items, [&](const Item& item) { return !passes(item, options); });
    std::ranges::sort(items, [&](const Item& a, const Item& b) {
        const auto order = compare(a, b, options.order);
        return std::is_neq(order) ? std::is_lt(order) : a.file.name.key < b.file.name.key;
    });
    if (options.reverse) std::ranges::reverse(items);
    if (options.most && *options.most < std::ssize(items)) items.resize(*options.most);

    if (style == Style::json) {
        json::Array list;
        for (const Item& item : items) list.push_back(to_json(item));
        print_json(std::move(list));
    } else if (items.empty()) {
        support::tell(fmt::format("there is no {}kernel in {}", is_empty ? "" : "such ", safe(folder.path())));
    } else {
        std::vector<Row> rows{{"KEY", "NAME", "SOURCE", "DEVICE", "SIZE", "COMPILE", "LAST USE", "SIGNATURE"}};
        for (const Item& item : items) rows.push_back(row_of(item));
        print_table(rows);
    }
    return success;
}

int show_totals(Style style) {
    const cache::Folder folder = open_cache();
    const std::int64_t limit = cache::configured_limit();
    const std::string unused_because = obstacle(folder, limit);
    std::int64_t bytes = 0;
    for (const cache::File& file : folder.list()) bytes += file.bytes;
    const std::vector<Item> items = list_kernels(folder);
    std::map<std::string, Total> totals;
    for (const Item& item : items) {
        Total& total = totals[item.condition == Condition::good ? item.summary.device : name_of(item.condition)];
        ++total.kernels;
        total.bytes += item.file.bytes;
        total.microseconds += item.summary.compile_microseconds;
    }

    json::Array devices;
    std::vector<Row> rows{{"DEVICE", "KERNELS", "SIZE", "COMPILE"}};
    for (const auto& [device, total] : totals) {
        devices.push_back(json::Object{{"device", text(device)},
                                       {"kernels", total.kernels},
                                       {"bytes", total.bytes},
                                       {"compile_microseconds", total.microseconds}});
        rows.push_back({device, std::to_string(total.kernels), support::describe_size(total.bytes),
                        describe_microseconds(total.microseconds)});
    }
    if (style == Style::json) {
        print_json(json::Object{{"folder", text(folder.path())},
                                {"unused_because", unused_because.empty() ? nullptr : text(unused_because)},
                                {"format", cache::format_version},
                                {"limit_bytes", limit},
                                {"bytes", bytes},
                                {"kernels", std::ssize(items)},
                                {"devices", std::move(devices)}});
        return success;
    }
    print_table({{},
                 {"folder", folder.path()},
                 unused_because.empty() ? Row{} : Row{"not in use", unused_because},
                 {"size", support::describe_size(bytes) + " of " + support::describe_size(limit)},
                 {"kernels", std::to_string(items.size())}});
    if (!items.empty()) {
        fmt::print("\n");
        print_table(rows);
    }
    return success;
}

} // namespace lambent::tools
