#pragma once

// What each subcommand is asked, and the function that does it.

#include <lambent/error.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace lambent::tools {

/// The exit codes, which scripts rely on.
enum Status : std::uint8_t {
    success = 0,
    negative = 1, ///< It worked, and the answer is bad news: damage, a difference, code that does not compile.
    misuse = 2,
    not_found = 3,
    trouble = 4, ///< Any other Error.
};

/// Ends the command with a message and a particular status.
class Failure : public Error {
public:
    Failure(Status code, const std::string& message) : Error(message), status(code) {}
    Status status;
};

enum class Style : std::uint8_t { text, json };

int list_devices(Style style);

enum class Order : std::uint8_t { used, created, name, source, device, size, time };

struct ListOptions {
    std::string pattern;
    std::string device;
    std::optional<double> within_seconds;
    Order order = Order::used;
    bool reverse = false;
    std::optional<int> most;
};

/// A form of an entry's code, or else its details.
enum class Form : std::uint8_t { details, ir, llvm, assembly, dot };

struct PruneOptions {
    std::optional<std::int64_t> size;
    std::optional<double> older_than_seconds;
    bool other_builds = false;
    bool dry_run = false;
};

int list_entries(const ListOptions& options, Style style);
int show_totals(Style style);
int show_entry(const std::string& wanted, Form form, Style style);
/// Without a name, for the latest compile.
int give_reason(const std::optional<std::string>& wanted, Style style);
/// Without a second, the first is compared with the entry that `give_reason` names.
int compare_entries(const std::string& first, const std::optional<std::string>& second, Form form, Style style);
/// Without a name, for the latest compile. `as_gpu` judges it by a GPU's warps, whatever it was compiled for.
int explain_entry(const std::optional<std::string>& wanted, bool as_gpu, Style style);
int verify_cache(Style style);
int prune_cache(const PruneOptions& options, Style style);
int clear_cache(Style style);

struct ExportOptions {
    std::string file;
    std::vector<std::string> targets;
    std::optional<std::string> source; ///< A C++ file to write as well.
    std::vector<std::string> program;  ///< With its arguments. If there is one, its kernels are taken and no others.
};

int export_kernels(const ExportOptions& options, Style style);
/// Whether a word on the command line is meant for an export, and not for an entry of the cache.
bool names_export(const std::string& word);
int list_export(const std::string& path, const ListOptions& options, Style style);
/// Without a name, the file as a whole.
int show_export(const std::string& path, const std::optional<std::string>& wanted, Form form, Style style);

struct ReplayOptions {
    std::string file;
    std::optional<std::string> device, other_device, folder;
    std::optional<int> runs;
    std::optional<double> tolerance;
};

int replay(const ReplayOptions& options, Style style);

int list_examples(Style style);
int play(const std::string& file_or_example, const std::vector<std::string>& arguments, bool once);
int run_repl();

} // namespace lambent::tools
