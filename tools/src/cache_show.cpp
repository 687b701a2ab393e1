// `lambent cache show`, `why` and `diff`.

#include "cache/src/entry.hpp"
#include "cache/src/trials.hpp"
#include "support/src/settings.hpp"
#include "tools/src/catalogue.hpp"
#include "tools/src/listing.hpp"
#include "tools/src/output.hpp"
#include "tools/src/process.hpp"

#include <fmt/core.h>

namespace lambent::tools {
namespace {

void print_sentences(const std::vector<std::string>& sentences) {
    for (const std::string& sentence : sentences) fmt::print("  {}\n", safe(sentence));
}

void print_section(std::string_view heading, const std::vector<Row>& rows) {
    if (rows.size() == 1) return;
    fmt::print("\n{}\n", paint(Colour::bold, heading));
    print_table(rows, "  ");
}

json::Object reason_to_json(const cache::Reason& reason) {
    return json::Object{{"earlier", reason.earlier.empty() ? nullptr : text(reason.earlier)},
                        {"differences", texts(reason.differences)}};
}

json::Value details_to_json(const Found& found, const std::string& path) {
    const cache::Entry& entry = found.entry;
    json::Array circumstances;
    for (const auto& [subject, value] : entry.recipe.circumstances) {
        circumstances.push_back(json::Object{{"subject", text(subject)}, {"value", text(value)}});
    }
    json::Array facts;
    for (const cache::Fact& fact : entry.recipe.facts) {
        facts.push_back(
            json::Object{{"subject", text(fact.subject)}, {"property", text(fact.property)}, {"holds", fact.holds}});
    }
    json::Array numbers;
    for (const cache::Number& number : entry.recipe.numbers) {
        numbers.push_back(json::Object{
            {"line", text(number.line)}, {"value", text(number.value)}, {"is_parameter", number.is_parameter}});
    }
    auto plain = entry.figures;
    json::Array trials;
    for (const cache::Trial& trial : cache::take_trials(plain)) {
        trials.push_back(json::Object{{"items", trial.items},
                                      {"schedule", text(trial.schedule)},
                                      {"nanoseconds", trial.nanoseconds},
                                      {"won", trial.won}});
    }
    json::Object figures;
    for (const auto& [name, figure] : plain) figures[json::fixUTF8(name)] = figure;

    json::Object object = to_json(found.item);
    object["path"] = text(path);
    object["code_bytes"] = std::ssize(entry.code);
    object["circumstances"] = std::move(circumstances);
    object["facts"] = std::move(facts);
    object["numbers"] = std::move(numbers);
    object["figures"] = std::move(figures);
    object["trials"] = std::move(trials);
    object["reason"] = reason_to_json(entry.reason);
    return object;
}

void print_details(const Found& found, const std::string& path) {
    const cache::Entry& entry = found.entry;
    const cache::Summary& summary = entry.summary;
    fmt::print("{}\n", title_of(found));
    print_table(
        {{},
         {"signature", summary.signature},
         {"compiled", describe_date(summary.created) + ", in " + describe_microseconds(summary.compile_microseconds)},
         {"last use", describe_age(found.item.file.used)},
         {"file", path + ", " + support::describe_size(found.item.file.bytes)}},
        "  ");

    std::vector<Row> rows(1);
    for (const auto& [subject, value] : entry.recipe.circumstances) {
        if (!value.empty()) rows.push_back({subject, value});
    }
    print_section("Compiled for", rows);

    rows.resize(1);
    for (const cache::Fact& fact : entry.recipe.facts) {
        const std::string subject = fact.line.empty() ? fact.subject : fact.subject + " at " + fact.line;
        const std::string claim = (fact.holds ? "" : "not ") + fact.property;
        if (!rows.back().empty() && rows.back().front() == subject)
            rows.back().back() += ", " + claim;
        else
            rows.push_back({subject, claim});
    }
    print_section("Launch facts", rows);

    rows.resize(1);
    for (const cache::Number& number : entry.recipe.numbers) {
        rows.push_back({number.line, number.is_parameter ? "parameter" : "constant", number.value});
    }
    print_section("Host numbers", rows);

    auto figures = entry.figures;
    const std::vector<cache::Trial> trials = cache::take_trials(figures);
    rows = {{}, {"code_bytes", std::to_string(entry.code.size())}};
    for (const auto& [name, figure] : figures) rows.push_back({name, std::to_string(figure)});
    print_section("Code", rows);

    rows.resize(1);
    for (const cache::Trial& trial : trials) {
        rows.push_back({fmt::format("{} items", trial.items), fmt::format("{:.1f} us", 1e-3 * trial.nanoseconds),
                        trial.schedule, trial.won ? "kept" : ""});
    }
    print_section("Schedules tried", rows);

    fmt::print("\n{}\n", paint(Colour::bold, "Why it was compiled"));
    print_sentences(entry.reason.differences);
}

std::vector<std::string> compare_figures(const cache::Entry& before, const cache::Entry& after) {
    std::vector<std::string> sentences;
    const auto compare = [&](const std::string& name, std::int64_t old, std::int64_t figure) {
        if (old != figure) sentences.push_back(fmt::format("{} went from {} to {}", name, old, figure));
    };
    compare("code_bytes", std::ssize(before.code), std::ssize(after.code));
    auto figures = after.figures;
    cache::take_trials(figures);
    for (const auto& [name, figure] : figures) {
        if (const auto old = before.figures.find(name); old != before.figures.end()) compare(name, old->second, figure);
    }
    return sentences;
}

int compare_listings(const Found& before, const Found& after, Form form) {
    const TemporaryFolder folder;
    Command diff{.words = {"diff", "-u"}};
    if (takes_colour(stdout)) diff.words.emplace_back("--color=always");
    for (const Found* found : {&before, &after}) {
        const std::string key = found->item.file.name.key.brief();
        write_file(folder.path() / key, listing_of(found->entry, form));
        diff.words.insert(diff.words.end(), {"--label", key, folder.path() / key});
    }
    const int status = Process(diff).wait();
    return status <= negative ? status : trouble;
}

} // namespace

int show_entry(const std::string& wanted, Form form, Style style) {
    const cache::Folder folder = open_cache();
    const Found found = find_entry(folder, wanted);
    if (form != Form::details)
        fmt::print("{}", listing_of(found.entry, form));
    else if (style == Style::json)
        print_json(details_to_json(found, folder.path_of(found.item.file.name)));
    else
        print_details(found, folder.path_of(found.item.file.name));
    return success;
}

int give_reason(const std::optional<std::string>& wanted, Style style) {
    const Found found = find_entry(open_cache(), wanted);
    const cache::Reason& reason = found.entry.reason;
    if (style == Style::json) {
        json::Object object = reason_to_json(reason);
        object["entry"] = to_json(found.item);
        print_json(std::move(object));
        return success;
    }
    const std::optional<cache::Key> earlier = cache::Key::from_hex(reason.earlier);
    fmt::print("{}, compiled {}{}\n", title_of(found), describe_age(found.entry.summary.created),
               earlier ? ". Compared with " + earlier->brief() + ':' : ":");
    print_sentences(reason.differences);
    return success;
}

int compare_entries(const std::string& first, const std::optional<std::string>& second, Form form, Style style) {
    const cache::Folder folder = open_cache();
    Found before = find_entry(folder, first);
    if (!second && before.entry.reason.earlier.empty()) {
        throw Failure(not_found, "that entry has no earlier one to compare it with; name a second");
    }
    Found after = find_entry(folder, second.value_or(before.entry.reason.earlier));
    if (!second) std::swap(before, after);
    if (form != Form::details) return compare_listings(before, after, form);

    const bool is_same = before.item.file.name.key == after.item.file.name.key;
    const std::vector<std::string> differences = cache::differences(before.entry.recipe, after.entry.recipe);
    const std::vector<std::string> effects = compare_figures(before.entry, after.entry);
    if (style == Style::json) {
        print_json(json::Object{{"a", to_json(before.item)},
                                {"b", to_json(after.item)},
                                {"differences", texts(differences)},
                                {"effects", texts(effects)}});
    } else {
        fmt::print("from {}\nto   {}\n", title_of(before), title_of(after));
        if (is_same) fmt::print("  they are the same entry\n");
        print_sentences(differences);
        print_sentences(effects);
    }
    return is_same ? success : negative;
}

} // namespace lambent::tools
