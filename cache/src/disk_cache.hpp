#pragma once

#include "cache/src/entry.hpp"
#include "cache/src/folder.hpp"

#include <atomic>

namespace lambent::cache {

/// The folder that the environment names, or nothing if it names none.
std::optional<std::string> configured_path();

/// LAMBENT_CACHE_SIZE, in bytes.
std::int64_t configured_limit();

/// The cache as a program sees it. No trouble with it stops a program: a bad file is a miss, and a bad folder is one
/// warning. Safe from any thread. A Record is an Entry, a Captures, a History or a Traces.
class DiskCache {
public:
    DiskCache(const std::optional<std::string>& path, std::int64_t limit);

    /// The one that the environment asks for. Throws Error if a setting cannot be understood.
    static DiskCache& of_process();

    /// False if it is off, or not to be trusted.
    bool loads() const { return loads_; }
    /// False if it is off, or if a write has failed.
    bool stores() const { return stores_; }

    /// If the file is there and of no use, `trouble` is told why.
    template <class Record>
    std::optional<Record> load(const Key& key, std::string* trouble = nullptr);

    /// As `load`, but it does not count as a use.
    template <class Record>
    std::optional<Record> peek(const Key& key, std::string* trouble = nullptr);

    /// Counts a use of a file without reading it. Returns whether it is there.
    bool touch(const Name& name);

    template <class Record>
    void store(const Key& key, const Record& record);

private:
    /// Runs `work`, and turns a failure into the warning.
    template <class Work>
    void attempt(Work work);
    void warn(const std::string& message);

    Folder folder_;
    std::int64_t limit_;
    std::atomic<bool> loads_, stores_, warned_{false};
};

} // namespace lambent::cache
