#pragma once

#include "tests/support/support.hpp"

#include <lambent/io.hpp>

#include <fstream>
#include <sstream>

namespace lambent::test {

/// A test case's own folder.
class Scratch {
public:
    Scratch() {
        std::string name = std::filesystem::temp_directory_path() / "lambent io-XXXXXX";
        REQUIRE(mkdtemp(name.data()) != nullptr);
        path = name;
    }
    ~Scratch() { std::filesystem::remove_all(path); }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    /// A file with these bytes.
    std::filesystem::path holding(const std::string& bytes) const {
        std::ofstream(path / "given") << bytes;
        return path / "given";
    }

    std::filesystem::path path;
};

inline std::string content_of(const std::filesystem::path& file) {
    std::ostringstream content;
    content << std::ifstream(file).rdbuf();
    return content.str();
}

} // namespace lambent::test
