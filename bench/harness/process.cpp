#include "bench/harness/process.hpp"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include <fstream>
#include <stdexcept>

namespace bench {
namespace {

std::vector<std::string> read_fields(const std::string& path, char separator) {
    std::ifstream file(path);
    std::vector<std::string> fields;
    for (std::string field; std::getline(file, field, separator);) fields.push_back(field);
    return fields;
}

} // namespace

std::vector<std::string> own_command() {
    std::vector<std::string> command = read_fields("/proc/self/cmdline", '\0');
    command.front() = llvm::sys::fs::getMainExecutable(nullptr, nullptr);
    return command;
}

bool is_installed(const std::string& program) { return static_cast<bool>(llvm::sys::findProgramByName(program)); }

std::string run_program(const std::vector<std::string>& command, const std::vector<std::string>& settings) {
    std::vector<llvm::StringRef> words{"env"};
    words.insert(words.end(), settings.begin(), settings.end());
    words.insert(words.end(), command.begin(), command.end());
    const TemporaryFolder folder;
    const std::string output = folder.path() + "/output";
    const std::optional<llvm::StringRef> streams[] = {std::nullopt, output, std::nullopt};
    if (const int status = llvm::sys::ExecuteAndWait("/usr/bin/env", words, std::nullopt, streams); status != 0) {
        throw std::runtime_error(command.front() + " failed with status " + std::to_string(status));
    }
    const std::vector<std::string> text = read_fields(output, '\0');
    return text.empty() ? "" : text.front();
}

void write_file(const std::string& path, std::string_view text) {
    if (!(std::ofstream(path) << text << std::flush)) throw std::runtime_error("cannot write " + path);
}

TemporaryFolder::TemporaryFolder() {
    llvm::SmallString<128> path;
    if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("lambent-bench", path)) {
        throw std::system_error(error, "cannot make a temporary folder");
    }
    path_ = path.str();
}

TemporaryFolder::~TemporaryFolder() { std::ignore = llvm::sys::fs::remove_directories(path_); }

} // namespace bench
