#include "tools/src/source_file.hpp"

#include "support/src/text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>

namespace lambent::tools {

SourceFile::SourceFile(const std::string& path) {
    constexpr std::int64_t most_bytes = 16 << 20;
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > most_bytes) return;
    changed_ = (status.st_mtim.tv_sec * std::int64_t{1'000'000'000}) + status.st_mtim.tv_nsec;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        line.erase(line.find_last_not_of(" \t\r") + 1);
        for (std::size_t tab = 0; (tab = line.find('\t', tab)) != std::string::npos;) line.replace(tab, 1, "    ");
        lines_.push_back(line);
    }
}

int SourceFile::find(int first, int last, const std::function<bool(std::string_view)>& test) const {
    for (int line = std::max(first, 1); line <= std::min(last, size()); ++line) {
        for (std::string_view rest = (*this)[line]; !rest.empty();
             rest.remove_prefix(std::min(support::token_length(rest), rest.size()))) {
            if (!rest.starts_with("//") && !rest.starts_with("/*") && test(rest)) return line;
        }
    }
    return 0;
}

} // namespace lambent::tools
