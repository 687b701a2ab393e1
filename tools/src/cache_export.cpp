// `lambent cache export`.

#include "runtime/src/compiler/export.hpp"
#include "support/src/settings.hpp"
#include "tools/src/catalogue.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/output.hpp"
#include "tools/src/process.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <cstdlib>
#include <unistd.h>

namespace lambent::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view source_heading = "// Written by `lambent cache export`. It gives a program its kernels.\n";

/// Refuses a path that is sure to fail, or that holds something else, before the work is done.
void require_replaceable(const std::string& path, std::string_view start) {
    const auto refuse = [&](std::string_view cause) {
        throw Failure(misuse, fmt::format("cannot write {}: {}", shipping::quoted(path), cause));
    };
    if (path.empty() || path == "-") refuse("name a file");
    std::error_code ignored;
    if (!fs::is_directory(fs::absolute(path).parent_path(), ignored)) refuse("its folder does not exist");
    if (!fs::exists(path, ignored)) return;
    if (!fs::is_regular_file(path, ignored)) refuse("it is no regular file");
    if (fs::file_size(path) != 0 && !starts_as(path, start))
        refuse("it is there already, and is no export; remove it, or choose another name");
}

/// The old file stays until the new one is whole.
void replace_file(const std::string& path, std::string_view bytes) {
    llvm::Error error = llvm::writeToOutput(fs::weakly_canonical(path).string(), [&](llvm::raw_ostream& file) {
        auto& stream = static_cast<llvm::raw_fd_ostream&>(file << bytes);
        stream.flush();
        const std::error_code trouble = stream.error();
        stream.clear_error();
        return llvm::errorCodeToError(trouble);
    });
    if (error) throw Error("cannot write " + safe(llvm::toString(std::move(error))));
}

std::string as_source(std::string_view bytes) {
    constexpr std::size_t bytes_per_line = 64;
    std::string source = std::string(source_heading) + "#include <lambent/shipping.hpp>\n\n"
                                                       "static const char kernels[] =";
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        const auto byte = static_cast<unsigned char>(bytes[at]);
        if (at % bytes_per_line == 0) source += at == 0 ? "\n\"" : "\"\n\"";
        source += {'\\', char('0' + (byte >> 6)), char('0' + ((byte >> 3) & 7)), char('0' + (byte & 7))};
    }
    return source + "\";\n\n"
                    "// Before the constructors of globals, which may launch.\n"
                    "[[gnu::constructor(101)]] static void embed() {\n"
                    "    lambent::detail::embed_kernels(kernels, sizeof kernels - 1);\n"
                    "}\n";
}

/// Its output goes to the standard error stream, which leaves the other to the command.
void run_with_cache(const std::vector<std::string>& program, const fs::path& folder) {
    setenv("LAMBENT_CACHE_DIR", folder.c_str(), 1);
    setenv("LAMBENT_CACHE_SIZE", "1T", 1);
    setenv("LAMBENT_TUNE", "off", 1);
    if (const int status = Process({program, {{STDERR_FILENO, STDOUT_FILENO}}}).wait(); status != 0)
        throw Failure(negative, fmt::format("{} ended with {}, so nothing was exported", safe(program[0]), status));
}

/// Gives whether there were any traces.
bool add_traces(const std::string& path, shipping::Exporter& exporter) {
    // They become machine code, so they are trusted no more than that is.
    const cache::Folder folder(path, cache::Folder::Trust::own_files);
    std::vector<cache::File> files = folder.list();
    std::ranges::sort(files, {}, [](const cache::File& file) { return file.name.key; });
    bool has_any = false;
    for (const cache::File& file : files) {
        const std::optional<std::string> bytes =
            file.name.kind == cache::Kind::traces ? folder.read(file.name) : std::nullopt;
        if (!bytes) continue;
        try {
            const auto traces = cache::decode<cache::Traces>(file.name.key, *bytes);
            if (traces.build != cache::lambent_build()) continue;
            exporter.add(traces.notes);
            has_any = true;
        } catch (const cache::UnknownVersion&) {
            continue; // It is another build's too.
        } catch (const cache::Damaged& damage) {
            throw Failure(negative, fmt::format("{} is damaged, for {}; run `lambent cache prune`, and then the "
                                                "program again",
                                                safe(folder.path_of(file.name)), damage.problem));
        }
    }
    return has_any;
}

std::unique_ptr<shipping::Exporter> exporter_for(const std::vector<std::string>& targets) {
    try {
        return std::make_unique<shipping::Exporter>(targets);
    } catch (const backends::UnknownTarget& error) {
        throw Failure(misuse, llvm::StringRef(error.what()).split(' ').second.str());
    }
}

void report(const shipping::Export& kernels, const ExportOptions& options, std::int64_t bytes, Style style) {
    json::Array refusals;
    for (const auto& [key, kernel] : kernels.kernels) {
        for (const auto& [target, reason] : kernel.refusals) {
            const std::string who = cache::describe({kernel.name, kernel.site, {}, {}});
            support::tell(fmt::format("warning: {} lacks a form for {}: {}", who, target, safe_lines(reason)));
            refusals.push_back(json::Object{{"kernel", text(who)}, {"target", target}, {"reason", text(reason)}});
        }
    }
    const std::vector<std::string> targets = shipping::target_names(kernels);
    if (style == Style::json) {
        print_json(json::Object{{"path", text(options.file)},
                                {"bytes", bytes},
                                {"kernels", std::ssize(kernels.kernels)},
                                {"targets", texts(targets)},
                                {"refusals", std::move(refusals)}});
        return;
    }
    fmt::print("wrote {} for {} to {} ({})\n", count_of(kernels.kernels.size(), "kernel"), fmt::join(targets, ", "),
               safe(options.file), support::describe_size(bytes));
}

} // namespace

int export_kernels(const ExportOptions& options, Style style) {
    const std::unique_ptr<shipping::Exporter> exporter = exporter_for(options.targets);
    require_replaceable(options.file, shipping::magic);
    if (options.source) require_replaceable(*options.source, source_heading);
    if (options.source &&
        fs::weakly_canonical(fs::absolute(*options.source)) == fs::weakly_canonical(fs::absolute(options.file)))
        throw Failure(misuse, "--embed needs a file of its own, such as kernels.cpp");

    if (options.program.empty()) {
        const std::string path = open_cache().path();
        if (!add_traces(path, *exporter)) {
            throw Failure(not_found, "this build of Lambent has no kernel in " + safe(path) +
                                         "; run the program first, or name it after --");
        }
    } else {
        const TemporaryFolder folder;
        run_with_cache(options.program, folder.path());
        if (!add_traces(folder.path(), *exporter)) {
            throw Failure(not_found, safe(options.program[0]) + " compiled no kernel with this build of Lambent; it "
                                                                "must be linked with lambent::lambent");
        }
    }
    const shipping::Export kernels = exporter->finish();
    const std::string bytes = shipping::encode(kernels);
    if (options.source) replace_file(*options.source, as_source(bytes));
    replace_file(options.file, bytes);
    report(kernels, options, std::ssize(bytes), style);
    return success;
}

} // namespace lambent::tools
