// Each file in passes/ holds cases of this form:
//
//   ## what it shows
//   ## run: pass, pass
//   a kernel's text
//   ## gives
//   the text of the result, under any names

#include "jit/src/passes/passes.hpp"
#include "jit/src/passes/expand.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

using namespace lambent::jit;

namespace {

struct Case {
    std::string title, passes, before, after;
};

std::vector<Case> read_cases(const std::filesystem::path& path) {
    std::vector<Case> cases;
    std::ifstream file(path);
    std::string* text = nullptr;
    for (std::string line; std::getline(file, line);) {
        if (line == "## gives") {
            text = &cases.back().after;
        } else if (line.starts_with("## run: ")) {
            cases.back().passes = line.substr(8);
        } else if (line.starts_with("## ")) {
            text = &cases.emplace_back(Case{path.filename().string() + ": " + line.substr(3), "", "", ""}).before;
        } else if (text != nullptr) {
            *text += line + '\n';
        }
    }
    return cases;
}

/// A result without a header has that of the kernel before.
std::string with_header(const std::string& result, Kernel before) {
    before.code.clear();
    return result.starts_with("kernel") ? result : print(before) + result;
}

} // namespace

TEST_CASE("each pass gives what its text files say") {
    const std::map<std::string, void (*)(Kernel&)> passes{
        {"apply_ranges", apply_ranges},
        {"expand_results", expand_results},
        {"flatten_branches", flatten_branches},
        {"hoist_invariants", hoist_invariants},
        {"narrow_integers", narrow_integers},
        {"optimize", optimize},
        {"promote_variables", promote_variables},
        {"remove_dead_code", remove_dead_code},
        {"remove_dead_stores", remove_dead_stores},
        {"remove_trivial_phis", remove_trivial_phis},
        {"reuse_loads", reuse_loads},
        {"simplify", simplify},
        {"split_narrow_offsets", split_narrow_offsets},
        {"split_offsets", split_offsets},
        {"vary_turns", vary_turns},
        {"unroll_loops", [](Kernel& kernel) { unroll_loops(kernel); }},
    };
    int count = 0;
    for (const auto& file : std::filesystem::directory_iterator(LAMBENT_SOURCE_DIR "/tests/jit/passes")) {
        for (const Case& test : read_cases(file.path())) {
            INFO(test.title);
            Kernel kernel = parse(test.before);
            const Kernel expected = parse(with_header(test.after, kernel));
            verify(kernel, "parsing");
            std::istringstream names(test.passes);
            for (std::string name; std::getline(names >> std::ws, name, ',');) {
                passes.at(name)(kernel);
                verify(kernel, name);
            }
            CHECK(print(kernel) == print(expected));
            ++count;
        }
    }
    CHECK(count > 0);
}
