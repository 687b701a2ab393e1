#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lambent::tools {

/// A user's source file as it is now. It has no lines if it cannot be read. Lines count from 1.
class SourceFile {
public:
    explicit SourceFile(const std::string& path);

    int size() const { return static_cast<int>(lines_.size()); }
    bool has(int line) const { return line >= 1 && line <= size(); }
    const std::string& operator[](int line) const { return lines_[line - 1]; }
    /// `time` is in nanoseconds since 1970.
    bool was_changed_after(std::int64_t time) const { return changed_ > time; }

    /// The first line from `first` to `last` with a token that passes the test, or 0. The test gets the rest of the
    /// line from that token on.
    int find(int first, int last, const std::function<bool(std::string_view)>& test) const;

private:
    std::vector<std::string> lines_;
    std::int64_t changed_ = 0;
};

} // namespace lambent::tools
