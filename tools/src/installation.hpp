#pragma once

#include <filesystem>

namespace lambent::tools {

/// Where the rest of Lambent is. It is found from the command's own place, so an installation can be moved.
struct Installation {
    std::filesystem::path library; ///< The very file that this process has loaded.
    std::filesystem::path headers;
    std::filesystem::path data; ///< It holds examples/, prelude.hpp and repl.hpp.

    /// Throws Error if a part is missing.
    static Installation find();

    std::filesystem::path examples() const { return data / "examples"; }
    /// What examples/example.hpp declares.
    std::filesystem::path example_library() const { return library.parent_path() / "liblambent_example.a"; }
};

} // namespace lambent::tools
