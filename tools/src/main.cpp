// The command line of `lambent`.

#include "cache/src/key.hpp"
#include "support/src/settings.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/output.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <cstdio>

namespace lambent::tools {
namespace {

constexpr const char* entry_help = "A kernel's name, FILE:LINE of its launch, or the first digits of a key";

CLI::Validator duration() {
    const std::map<std::string, double> long_names{
        {"second", 1}, {"minute", 60}, {"hour", 3600}, {"day", 86400}, {"week", 7 * 86400}};
    std::map<std::string, double> units{{"sec", 1}, {"min", 60}};
    for (const auto& [name, seconds] : long_names) units[name] = units[name + 's'] = units[name.substr(0, 1)] = seconds;
    const CLI::AsNumberWithUnit to_seconds(
        units,
        CLI::AsNumberWithUnit::Options(CLI::AsNumberWithUnit::CASE_INSENSITIVE | CLI::AsNumberWithUnit::UNIT_REQUIRED));
    const auto convert = [to_seconds](std::string& text) {
        const std::string complaint = "needs a time such as 90min, 12h, 30d or 2 weeks, but got \"" + text + '"';
        try {
            return to_seconds(text).empty() && !text.starts_with('-') ? std::string() : complaint;
        } catch (const CLI::ValidationError&) {
            return std::string(complaint);
        }
    };
    return {convert, ""};
}

CLI::Validator size() {
    const auto convert = [](std::string& text) {
        const std::optional<std::int64_t> bytes = support::parse_size(text);
        if (!bytes) return "needs " + std::string(support::size_forms) + ", but got \"" + text + '"';
        text = std::to_string(*bytes);
        return std::string();
    };
    return {convert, ""};
}

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version",
                              "lambent " + cache::lambent_build() + ", LLVM " + std::string(cache::llvm_version()));
        app_.footer("Examples:\n"
                    "  lambent devices\n"
                    "  lambent play mandelbrot\n"
                    "  lambent cache why\n\n"
                    "Exit codes: 0 success; 1 damage, a difference, or code that failed; 2 a wrong command line;\n"
                    "3 no such entry, file or example; 4 any other trouble.");
        app_.require_subcommand(0, 1);
        add_json(add(app_, "devices", "List the devices with their limits, and say why a back end has none",
                     {"devices", "devices --json"}, [this] { return list_devices(style_); }));
        CLI::App& cache = add(app_, "cache", "Look into the disk cache, and look after it",
                              {"cache ls --sort time", "cache why heat", "cache prune --older-than 30d"}, nullptr);
        cache.require_subcommand(0, 1);
        add_listings(cache);
        add_inspections(cache);
        add_upkeep(cache);
        add_export(cache);
        add_replay();
        add_experiments();
    }

    int run(int argc, char** argv) {
        // What follows `--` belongs to the program that `play` or `cache export` runs, whatever it looks like.
        char** const end = argv + argc;
        char** dashes = std::find(argv, end, std::string_view("--"));
        const auto has = [&](int place, std::string_view word) { return place < argc && argv[place] == word; };
        if (!has(1, "play") && !(has(1, "cache") && has(2, "export"))) dashes = end;
        if (dashes != end) arguments_.assign(dashes + 1, end);
        try {
            app_.parse(static_cast<int>(dashes - argv), argv);
        } catch (const CLI::ParseError& error) {
            return app_.exit(error) == 0 ? success : misuse;
        }
        if (chosen_) return chosen_();
        std::fputs(app_.help().c_str(), stderr);
        return misuse;
    }

private:
    CLI::App& add(CLI::App& parent, const char* name, const char* about, const std::vector<std::string>& examples,
                  const std::function<int()>& action) {
        CLI::App& command = *parent.add_subcommand(name, about);
        std::string footer = "Examples:";
        for (const std::string& example : examples) footer += "\n  lambent " + example;
        command.footer(footer);
        if (action) command.callback([this, action] { chosen_ = action; });
        return command;
    }

    CLI::Option* add_json(CLI::App& command) {
        return command.add_flag_callback("--json", [this] { style_ = Style::json; }, "Print JSON");
    }

    /// Flags of which at most one may be given.
    void add_forms(CLI::App& command, bool has_graph) {
        std::vector<CLI::Option*> flags{add_json(command)};
        const auto add_form = [&](const char* name, Form form, const char* about) {
            CLI::Option* flag = command.add_flag_callback(name, [this, form] { form_ = form; }, about);
            for (CLI::Option* other : flags) flag->excludes(other);
            flags.push_back(flag);
        };
        add_form("--ir", Form::ir, "Lambent's IR, after its passes");
        add_form("--llvm", Form::llvm, "LLVM's IR");
        add_form("--asm", Form::assembly, "the CPU's assembly, PTX, OpenCL C or SPIR-V text");
        if (has_graph) add_form("--dot", Form::dot, "Lambent's IR as a graph for Graphviz");
    }

    bool is_about_export() const {
        if (first_ && names_export(*first_)) return true;
        if (second_)
            throw Failure(misuse, "of two words the first must be an export, and " + safe(*first_) + " is none");
        return false;
    }

    void add_listings(CLI::App& cache) {
        const auto start = [this] {
            const bool is_export = is_about_export();
            list_.pattern = (is_export ? second_ : first_).value_or("");
            return is_export ? list_export(*first_, list_, style_) : list_entries(list_, style_);
        };
        CLI::App& list = add(
            cache, "ls", "List the compiled kernels, or those of an export",
            {"cache ls", "cache ls heat --device cuda", "cache ls --sort time -n 10", "cache ls app.kernels"}, start);
        const std::map<std::string, Order> orders{
            {"used", Order::used},     {"created", Order::created}, {"name", Order::name}, {"source", Order::source},
            {"device", Order::device}, {"size", Order::size},       {"time", Order::time}};
        list.alias("list");
        list.add_option("pattern", first_, "Only those with this text in their name or source line; or an export");
        list.add_option("inner", second_, "After an export, the pattern");
        list.add_option("-d,--device", list_.device, "Only those of a back end, or of one device such as cuda:1");
        list.add_option("--within", list_.within_seconds, "Only those used this lately, such as 2h")
            ->transform(duration())
            ->type_name("TIME");
        list.add_option_function<std::string>(
                "-s,--sort", [this, orders](const std::string& name) { list_.order = orders.at(name); },
                "The latest, largest or slowest is first (default: used)")
            ->transform(CLI::IsMember(orders, CLI::ignore_case));
        list.add_flag("-r,--reverse", list_.reverse, "In the opposite order");
        list.add_option("-n,--limit", list_.most, "At most this many")->check(CLI::Range(0, 1 << 30).description(""));
        add_json(list);
        add_json(add(cache, "stats", "Show the folder, its limit and what fills it", {"cache stats"},
                     [this] { return show_totals(style_); }));
    }

    void add_inspections(CLI::App& cache) {
        const auto start = [this] {
            return is_about_export() ? show_export(*first_, second_, form_, style_)
                                     : show_entry(*first_, form_, style_);
        };
        CLI::App& show = add(cache, "show", "Show what went into an entry, or its code; or what an export holds",
                             {"cache show heat", "cache show heat.cpp:38 --asm", "cache show 3fa9 --dot | dot -Tsvg",
                              "cache show app.kernels heat"},
                             start);
        show.add_option("entry", first_, std::string(entry_help) + "; or an export")->required();
        show.add_option("inner", second_, "After an export, the entry");
        add_forms(show, true);

        CLI::App& why = add(cache, "why", "Say why an entry had to be compiled", {"cache why", "cache why heat"},
                            [this] { return give_reason(first_, style_); });
        why.add_option("entry", first_, std::string(entry_help) + " (default: the latest compile)");
        add_json(why);

        CLI::App& explain = add(cache, "explain", "Show a kernel's source with what slows it down, and the cures",
                                {"cache explain", "cache explain heat --gpu"},
                                [this] { return explain_entry(first_, as_gpu_, style_); });
        explain.add_option("entry", first_, std::string(entry_help) + " (default: the latest compile)");
        explain.add_flag("--gpu", as_gpu_, "Judge it as a GPU would run it, whatever it was compiled for");
        add_json(explain);

        CLI::App& diff = add(cache, "diff", "Compare two entries; exit with 1 if they differ",
                             {"cache diff 3fa9 77c0", "cache diff heat --asm"},
                             [this] { return compare_entries(*first_, second_, form_, style_); });
        diff.add_option("a", first_, entry_help)->required();
        diff.add_option("b", second_, "Another (without it, A is compared with its nearest earlier entry)");
        add_forms(diff, false);
    }

    void add_upkeep(CLI::App& cache) {
        add_json(add(cache, "verify", "Read every file; exit with 1 if any is damaged", {"cache verify"},
                     [this] { return verify_cache(style_); }));
        CLI::App& prune = add(cache, "prune", "Remove what cannot be read, then the least recently used over the limit",
                              {"cache prune --size 200MiB", "cache prune --older-than 30d --dry-run"},
                              [this] { return prune_cache(prune_, style_); });
        prune.add_option("--size", prune_.size, "The most to keep (default: LAMBENT_CACHE_SIZE)")
            ->transform(size())
            ->type_name("SIZE");
        prune.add_option("--older-than", prune_.older_than_seconds, "Also what has not been used for this long")
            ->transform(duration())
            ->type_name("TIME");
        prune.add_flag("--other-builds", prune_.other_builds, "Also the kernels of other builds of Lambent");
        prune.add_flag("-n,--dry-run", prune_.dry_run, "Only say how much would go");
        add_json(prune);
        add_json(add(cache, "clear", "Remove all of Lambent's files from the folder, and nothing else", {"cache clear"},
                     [this] { return clear_cache(style_); }));
    }

    void add_export(CLI::App& cache) {
        const auto start = [this] {
            export_.program = arguments_;
            return export_kernels(export_, style_);
        };
        CLI::App& command =
            add(cache, "export", "Compile the cache's kernels, or those of the program after --, for lambent::runtime",
                {"cache export app.kernels --target cpu --target cuda:sm_80",
                 "cache export app.kernels -t cpu:avx2,opencl -- ./app --size 100"},
                start);
        command.add_option("file", export_.file, "The file to write")->required();
        command
            .add_option("-t,--target", export_.targets,
                        "cpu, cpu:sse2, cpu:avx2, cpu:avx512, cpu:neon, cuda:sm_N, cuda:compute_N, opencl or check "
                        "(default: the devices that the kernels ran on)")
            ->delimiter(',')
            ->type_name("TARGET");
        command.add_option("--embed", export_.source, "Also write a C++ file that builds them into a program")
            ->type_name("FILE");
        add_json(command);
    }

    void add_replay() {
        CLI::App& command = add(app_, "replay", "Run and time a launch that LAMBENT_CAPTURE wrote, without its program",
                                {"replay blur.capture --device check", "replay blur.capture -d cuda --compare cpu",
                                 "replay blur.capture --save arrays"},
                                [this] { return replay(replay_, style_); });
        command.add_option("file", replay_.file, "A capture")->required();
        command.add_option("-d,--device", replay_.device, "Where to run it (default: the preferred device)");
        CLI::Option* compare = command.add_option("--compare", replay_.other_device,
                                                  "Run it there too; exit with 1 if an element differs");
        command.add_option("--tolerance", replay_.tolerance, "Of inexact results, as a share of the largest element")
            ->check(CLI::Range(0.0, 1e9).description(""))
            ->needs(compare);
        command.add_option("--save", replay_.folder, "Write its arrays to this folder, as .npy files")
            ->type_name("DIR");
        command.add_option("-n,--runs", replay_.runs, "How many to time")
            ->check(CLI::Range(1, 1'000'000).description(""));
        add_json(command);
    }

    void add_experiments() {
        const auto start = [this] {
            if (lists_) return list_examples(style_);
            if (!first_) throw Failure(misuse, "play needs a file or an example; `lambent play --list` shows them");
            return play(*first_, arguments_, once_);
        };
        CLI::App& player =
            add(app_, "play", "Build a file against Lambent and run it, again on every save",
                {"play --list", "play mandelbrot", "play blur.cpp --once -- input.png --radius 3"}, start);
        CLI::Option* file = player.add_option("file", first_, "A C++ file, or an example to copy into this folder");
        player.add_flag("--once", once_, "Run it once, and exit with its status");
        add_json(player)->needs(player.add_flag("--list", lists_, "List the examples")->excludes(file));
        add(app_, "repl", "Type C++ and kernels, and see the results", {"repl", "repl < session.txt"}, run_repl);
    }

    CLI::App app_{"Inspects Lambent's devices and cache, and runs experiments.", "lambent"};
    std::function<int()> chosen_;
    Style style_ = Style::text;
    Form form_ = Form::details;
    std::optional<std::string> first_, second_;
    ListOptions list_;
    PruneOptions prune_;
    ExportOptions export_;
    ReplayOptions replay_;
    bool as_gpu_ = false;
    std::vector<std::string> arguments_;
    bool once_ = false, lists_ = false;
};

} // namespace
} // namespace lambent::tools

int main(int argc, char** argv) {
    using namespace lambent::tools;
    try {
        const int status = CommandLine().run(argc, argv);
        if (std::fflush(stdout) != 0) throw lambent::Error("cannot write to the standard output");
        return status;
    } catch (const Failure& failure) {
        std::fprintf(stderr, "%s\n", failure.what());
        return failure.status;
    } catch (const lambent::Error& error) {
        std::fprintf(stderr, "%s\n", error.what());
    } catch (const std::exception& error) {
        lambent::support::tell(error.what());
    }
    return trouble;
}
