#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace lambent::dsl {

/// The numbers that a trace read from global and static variables. They stay where they are, so they can be looked at
/// again without tracing.
class StaticNumbers {
public:
    /// Keeps a copy of the bytes, if they lie in the writable memory of the program or of a library.
    void note(const void* first, std::size_t bytes);
    void forget(const void* first, std::size_t bytes);
    bool is_empty() const { return values_.empty(); }
    bool have_changed() const;

private:
    struct Segment {
        std::uintptr_t first, bytes;
    };

    std::vector<Segment> segments_; ///< Found at the first `note`.
    std::map<const void*, std::string> values_;
};

} // namespace lambent::dsl
