#include "tools/src/examples.hpp"

#include "support/src/settings.hpp"
#include "tools/src/commands.hpp"
#include "tools/src/json.hpp"
#include "tools/src/output.hpp"

#include <fmt/core.h>

#include <fstream>
#include <map>

namespace lambent::tools {
namespace {

namespace fs = std::filesystem;

std::map<std::string, fs::path> examples_of(const Installation& installation) {
    std::map<std::string, fs::path> examples;
    for (const fs::directory_entry& entry : fs::directory_iterator(installation.examples())) {
        const fs::path& file = entry.path();
        if (file.extension() == ".cpp") examples[file.stem()] = file;
    }
    return examples;
}

/// The first sentence of the comment at the top.
std::string summary_of(const fs::path& example) {
    std::ifstream file(example);
    std::string comment;
    for (std::string line; std::getline(file, line) && line.starts_with("// ");) comment += line.substr(3) + ' ';
    return llvm::StringRef(comment).split(". ").first.rtrim().str();
}

} // namespace

int list_examples(Style style) {
    json::Array list;
    std::vector<Row> rows(1);
    for (const auto& [name, file] : examples_of(Installation::find())) {
        rows.push_back({name, summary_of(file)});
        list.push_back(json::Object{{"name", text(name)}, {"summary", text(rows.back()[1])}, {"path", text(file)}});
    }
    if (style == Style::json)
        print_json(std::move(list));
    else
        print_table(rows);
    return success;
}

fs::path source_to_play(const Installation& installation, const std::string& file_or_example) {
    const std::map<std::string, fs::path> examples = examples_of(installation);
    const auto example = examples.find(file_or_example);
    if (example == examples.end()) {
        // `play blur` means the source, although a program of that name may lie beside it.
        for (const std::string& file : {file_or_example + ".cpp", file_or_example}) {
            if (fs::is_regular_file(file)) return fs::absolute(file);
        }
        throw Failure(not_found,
                      fmt::format("there is no file or example \"{}\"; `lambent play --list` shows the examples",
                                  safe(file_or_example)));
    }
    const fs::path copy = example->second.filename();
    if (fs::copy_file(example->second, copy, fs::copy_options::skip_existing)) {
        fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
        support::tell("copied the example to " + copy.string() + ", which is yours to edit");
    } else {
        support::tell("going on with the " + copy.string() + " that is already here");
    }
    return fs::absolute(copy);
}

} // namespace lambent::tools
