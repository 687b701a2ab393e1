#include "bench/harness/process.hpp"
#include "bench/harness/session.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include <cstdlib>

namespace bench {
namespace {

/// The section that a bare case name belongs to, and that the chart shows.
const std::string main_section = "kernels";

std::string footer() {
    std::string text = "Sections:\n";
    for (const auto& [name, section] : Section::all()) text += fmt::format("  {:<14}{}\n", name, section->summary);
    return text + "\nA ratio is a version's time over the first version's, so above 1 Lambent is faster. One in\n"
                  "parentheses is not like for like, and is left out of the means.\n\nExamples:\n"
                  "  bench kernels -d cuda\n  bench triad nbody -d cpu -p intel,openmp\n  bench compile/softmax";
}

std::string section_of(const std::string& chosen) { return chosen.substr(0, chosen.find('/')); }

void run_section(const Options& options, const std::string& name, const lambent::Device& device, Results& results) {
    const auto names_it = [&](const std::string& chosen) { return section_of(chosen) == name; };
    if (!options.cases.empty() && std::ranges::none_of(options.cases, names_it)) return;
    const std::size_t rows_before = results.rows.size();
    Session session(options, name, device, results);
    try {
        Section::all().at(name)->run(session);
    } catch (const std::exception& error) {
        session.fail(error.what());
    }
    if (results.rows.size() > rows_before) print_summaries(tables_of(results).back());
}

void write_files(const Results& results, const std::string& stem) {
    write_file(stem + ".json", to_json(results));
    fmt::print("wrote {}.json\n", stem);
    std::vector<Table> tables = tables_of(results);
    std::erase_if(tables,
                  [](const Table& table) { return table[0]->section != main_section || summarise(table).empty(); });
    if (tables.empty()) return;
    write_file(stem + ".svg", to_chart(results, tables));
    fmt::print("wrote {}.svg\n", stem);
}

int run(int argc, char** argv) {
    Options options;
    std::vector<std::string> device_names;
    std::vector<std::string> probe;
    std::string stem;
    CLI::App app("Times Lambent beside its peers.");
    app.add_option("cases", options.cases, "Sections, SECTION/CASE, or kernels by name (default: all)");
    app.add_option("-d,--device", device_names, "Devices (default: all)")->delimiter(',')->allow_extra_args(false);
    app.add_option("-p,--peer", options.peers, "Peers, by the start of their names, or none (default: all)")
        ->delimiter(',')
        ->allow_extra_args(false);
    app.add_option("-r,--rounds", options.rounds, "Samples of each version")->check(CLI::Range(1, 1000));
    app.add_option("-o,--output", stem, "Write STEM.json and STEM.svg")->type_name("STEM");
    app.add_flag("--quick", options.quick, "Check every version at a tiny size; the times mean nothing");
    app.add_option("--probe", probe)->expected(3)->group("");
    app.footer(footer());
    CLI11_PARSE(app, argc, argv);
    for (std::string& chosen : options.cases) {
        if (!Section::all().contains(section_of(chosen))) chosen = fmt::format("{}/{}", main_section, chosen);
    }

    Results results;
    if (!probe.empty()) {
        Session session(options, probe[1], lambent::Device(probe[2]), results);
        for (const auto& [label, figure] : Probe::all().at(probe[0])(session)) fmt::print("{} {}\n", figure, label);
        return 0;
    }

    // A compile must be timed cold, and the user's own cache is no place for the benchmark's kernels.
    setenv("LAMBENT_CACHE_SIZE", "0", 1);
    setenv("LAMBENT_LOG", "off", 0);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    results.command = "bench";
    for (int k = 1; k < argc; ++k) results.command += fmt::format(" {}", argv[k]);
    std::vector<lambent::Device> devices(device_names.begin(), device_names.end());
    if (devices.empty()) devices = lambent::Device::all();

    for (const lambent::Device& device : devices) run_section(options, main_section, device, results);
    for (const auto& [name, section] : Section::all()) {
        if (name == main_section) continue;
        for (const lambent::Device& device : devices) run_section(options, name, device, results);
    }

    fmt::print("\n");
    for (const auto& [peer, remedy] : results.skipped) fmt::print("skipped {}: {}\n", peer, remedy);
    if (!results.failures.empty()) fmt::print("{} FAILED; see above\n", results.failures.size());
    if (results.rows.empty() && results.failures.empty()) {
        throw std::runtime_error("no case of that name runs on these devices; --help lists the sections");
    }
    if (!stem.empty()) write_files(results, stem);
    return results.failures.empty() ? 0 : 1;
}

} // namespace
} // namespace bench

int main(int argc, char** argv) {
    try {
        return bench::run(argc, argv);
    } catch (const std::exception& error) {
        fmt::print(stderr, "bench: {}\n", error.what());
        return 2;
    }
}
