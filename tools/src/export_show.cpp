// `lambent cache ls` and `show`, for an export.

#include "runtime/src/shipping/file.hpp"
#include "support/src/settings.hpp"
#include "tools/src/catalogue.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/output.hpp"
#include "tools/src/process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace lambent::tools {
namespace {

using shipping::Export;

struct Listed {
    std::string key;
    const shipping::Kernel* kernel;
    std::vector<std::string> targets{};
    std::int64_t bytes = 0; ///< Of its code, compressed.

    std::string brief() const { return key.substr(0, 10); }
};

Export open_export(const std::string& path) {
    if (!std::filesystem::exists(path)) throw Failure(not_found, "there is no file " + shipping::quoted(path));
    return shipping::read_export(path);
}

std::vector<Listed> kernels_of(const Export& kernels) {
    std::vector<Listed> all;
    for (const auto& [key, kernel] : kernels.kernels) {
        Listed& listed = all.emplace_back(Listed{fmt::format("{:016x}", fmt::join(key, "")), &kernel});
        std::set<std::size_t> codes;
        for (const shipping::Form& form : kernel.forms) {
            const std::string& target = kernels.targets[form.target].name;
            if (std::ranges::count(listed.targets, target) == 0) listed.targets.push_back(target);
            if (codes.insert(form.code).second) listed.bytes += std::ssize(kernels.codes[form.code]);
        }
    }
    return all;
}

json::Object to_json(const Listed& listed) {
    const shipping::Kernel& kernel = *listed.kernel;
    return json::Object{
        {"key", listed.key},        {"name", text(kernel.name)},           {"file", text(kernel.site.file)},
        {"line", kernel.site.line}, {"signature", text(kernel.signature)}, {"targets", texts(listed.targets)},
        {"bytes", listed.bytes}};
}

/// What tells a target's kinds of code apart.
std::string code_of(const shipping::Target& target) {
    const auto& [backend, variety] = target.kind;
    if (backend == "cuda") return (variety.starts_with("sm_") ? "cubin, " : "PTX, ") + variety;
    if (backend == "opencl") return llvm::StringRef(variety).split(" device=").second.str();
    return backend == "cpu" ? "machine code" : "IR";
}

void show_file(const Export& kernels, const std::string& path, Style style) {
    const auto bytes = static_cast<std::int64_t>(std::filesystem::file_size(path));
    const bool runs = kernels.build == shipping::build_of_sources();
    const std::vector<std::string> targets = shipping::target_names(kernels);
    if (style == Style::json) {
        return print_json(json::Object{{"path", text(path)},
                                       {"bytes", bytes},
                                       {"format", shipping::format_version},
                                       {"build", text(kernels.build)},
                                       {"is_this_build", runs},
                                       {"targets", texts(targets)},
                                       {"kernels", std::ssize(kernels.kernels)},
                                       {"gradients", std::ssize(kernels.derivations)}});
    }
    print_table({{},
                 {"file", path + ", " + support::describe_size(bytes)},
                 {"format", std::to_string(shipping::format_version)},
                 {"runs with", "Lambent " + kernels.build + (runs ? "" : ", which is not this build")},
                 {"targets", fmt::to_string(fmt::join(targets, ", "))},
                 {"kernels", std::to_string(kernels.kernels.size())},
                 {"gradients", std::to_string(kernels.derivations.size())}});
}

json::Object details_to_json(const Export& kernels, const Listed& listed) {
    json::Array forms;
    for (const shipping::Form& form : listed.kernel->forms) {
        json::Object figures;
        for (const auto& [name, figure] : form.figures) figures[json::fixUTF8(name)] = figure;
        forms.push_back(json::Object{{"target", text(kernels.targets[form.target].name)},
                                     {"code", text(code_of(kernels.targets[form.target]))},
                                     {"form", text(form.scope)},
                                     {"bytes", std::ssize(kernels.codes[form.code])},
                                     {"figures", std::move(figures)}});
    }
    json::Array refusals;
    for (const auto& [target, reason] : listed.kernel->refusals)
        refusals.push_back(json::Object{{"target", text(target)}, {"reason", text(reason)}});
    json::Object object = to_json(listed);
    object["forms"] = std::move(forms);
    object["refusals"] = std::move(refusals);
    return object;
}

void print_details(const Export& kernels, const Listed& listed) {
    const shipping::Kernel& kernel = *listed.kernel;
    fmt::print("{}  {}\n  {}\n\n", paint(Colour::bold, listed.brief()),
               cache::describe({kernel.name, kernel.site, {}, {}}), safe(kernel.signature));
    std::vector<Row> rows{{"TARGET", "CODE", "FORM", "SIZE", "SCHEDULE"}};
    for (const shipping::Form& form : kernel.forms) {
        const shipping::Target& target = kernels.targets[form.target];
        std::string schedule = jit::print(jit::schedule_in(form.figures));
        if (form.figures.contains("registers")) schedule += fmt::format(" registers={}", form.figures.at("registers"));
        rows.push_back({target.name, code_of(target), form.scope,
                        support::describe_size(std::ssize(kernels.codes[form.code])), schedule});
    }
    print_table(rows, "  ");
    for (const auto& [target, reason] : kernel.refusals)
        fmt::print("  A form for {} is missing: {}\n", safe(target), safe_lines(reason));
}

} // namespace

bool names_export(const std::string& word) { return word.ends_with(".kernels") || starts_as(word, shipping::magic); }

int list_export(const std::string& path, const ListOptions& options, Style style) {
    if (options.within_seconds || options.order == Order::created || options.order == Order::time)
        throw Failure(misuse, "an export keeps no times; sort it by name, source, device or size");
    const Export kernels = open_export(path);
    std::vector<Listed> all = kernels_of(kernels);
    std::erase_if(all, [&](const Listed& listed) {
        const auto is_wanted = [&](const std::string& target) { return is_for(target, options.device); };
        return !has_pattern(listed.kernel->name, listed.kernel->site, options.pattern) ||
               (!options.device.empty() && std::ranges::none_of(listed.targets, is_wanted));
    });
    std::ranges::sort(all, [&](const Listed& a, const Listed& b) {
        const auto order = options.order == Order::name     ? a.kernel->name <=> b.kernel->name
                           : options.order == Order::device ? a.targets <=> b.targets
                           : options.order == Order::size   ? b.bytes <=> a.bytes
                                                            : std::strong_ordering::equal;
        const jit::Site &first = a.kernel->site, &second = b.kernel->site;
        return std::is_neq(order) ? std::is_lt(order)
                                  : std::tie(first.file, first.line, a.key) < std::tie(second.file, second.line, b.key);
    });
    if (options.reverse) std::ranges::reverse(all);
    if (options.most && *options.most < std::ssize(all)) all.resize(*options.most);

    if (style == Style::json) {
        json::Array list;
        for (const Listed& listed : all) list.push_back(to_json(listed));
        print_json(std::move(list));
    } else if (all.empty()) {
        support::tell("there is no such kernel in " + safe(path));
    } else {
        std::vector<Row> rows{{"KEY", "NAME", "SOURCE", "TARGETS", "SIZE", "SIGNATURE"}};
        for (const Listed& listed : all) {
            const shipping::Kernel& kernel = *listed.kernel;
            rows.push_back({listed.brief(), kernel.name.empty() ? "-" : kernel.name, jit::describe(kernel.site),
                            fmt::to_string(fmt::join(listed.targets, ",")), support::describe_size(listed.bytes),
                            kernel.signature});
        }
        print_table(rows);
    }
    return success;
}

int show_export(const std::string& path, const std::optional<std::string>& wanted, Form form, Style style) {
    if (form != Form::details)
        throw Failure(misuse,
                      "an export holds finished code and no IR; show the entry of the cache that it was made from");
    const Export kernels = open_export(path);
    if (!wanted) return show_file(kernels, path, style), success;

    const std::vector<Listed> all = kernels_of(kernels);
    const std::string digits = llvm::StringRef(*wanted).trim().lower();
    std::vector<Listed> found;
    std::ranges::copy_if(all, std::back_inserter(found), [&](const Listed& listed) {
        return is_called(listed.kernel->name, listed.kernel->site, *wanted);
    });
    if (found.empty()) {
        std::ranges::copy_if(all, std::back_inserter(found),
                             [&](const Listed& listed) { return !digits.empty() && listed.key.starts_with(digits); });
    }
    if (found.empty()) {
        throw Failure(not_found, fmt::format("no kernel in {} has the name, FILE:LINE or key \"{}\"; `lambent cache ls "
                                             "FILE` lists them",
                                             safe(path), safe(*wanted)));
    }
    json::Array list;
    for (const Listed& listed : found) {
        if (style == Style::json) {
            list.push_back(details_to_json(kernels, listed));
            continue;
        }
        if (&listed != found.data()) fmt::print("\n");
        print_details(kernels, listed);
    }
    if (style == Style::json) print_json(std::move(list));
    return success;
}

} // namespace lambent::tools
