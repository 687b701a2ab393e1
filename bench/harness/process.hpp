#pragma once

// Other programs, and the files that they work on.

#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// This program's path and arguments.
std::vector<std::string> own_command();

bool is_installed(const std::string& program);

/// Runs a program with further "NAME=value" settings, and gives its standard output. Throws if it fails.
std::string run_program(const std::vector<std::string>& command, const std::vector<std::string>& settings = {});

void write_file(const std::string& path, std::string_view text);

/// A private folder that is removed with all that it holds.
class TemporaryFolder {
public:
    TemporaryFolder();
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const std::string& path() const { return path_; }

private:
    std::string path_;
};

} // namespace bench
