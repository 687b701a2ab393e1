#pragma once

#include "cache/src/key.hpp"

#include <lambent/error.hpp>

#include <limits>
#include <vector>

namespace lambent::cache {

/// The kinds of file in a cache. A partial one is still being written, or its writer was killed.
enum class Kind : std::uint8_t { kernel, captures, history, traces, partial };

struct Name {
    Key key;
    Kind kind = Kind::kernel;
};

struct File {
    Name name;
    std::int64_t bytes = 0;
    std::int64_t used = 0; ///< In nanoseconds since 1970.
};

/// The system refused something.
class FolderError : public Error {
public:
    explicit FolderError(const std::string& what) : Error(what), problem(what) {}
    std::string problem;
};

/// Another user could have written what was about to be read.
class ExposedFolder : public FolderError {
public:
    using FolderError::FolderError;
};

/// The files of a cache: `ab/ab…KEY.lambent-KIND`, in 256 shards. It takes no locks and holds nothing open, so any
/// number of threads and processes may share one. It never follows a link below its root, nor touches another name.
/// Failures are FolderErrors; a file or folder that is not there is no failure.
class Folder {
public:
    static constexpr int shard_count = 256;

    /// Whether to refuse files that other users could have written.
    enum class Trust : std::uint8_t { own_files, any_files };

    Folder(std::string path, Trust trust) : path_(std::move(path)), trust_(trust) {}

    const std::string& path() const { return path_; }
    std::string path_of(const Name& name) const;

    /// Throws ExposedFolder if other users can write to the root.
    void require_private() const;

    std::optional<std::string> read(const Name& name,
                                    std::int64_t most_bytes = std::numeric_limits<std::int64_t>::max()) const;

    /// Publishes the whole file at once. Makes the folders that are missing.
    void write(const Name& name, std::string_view bytes) const;

    /// Records a use of the file, if that is allowed. Returns whether it is there.
    bool touch(const Name& name) const;

    /// Returns whether it was still there.
    bool remove(const Name& name) const;

    /// Appends the files of one shard.
    void list(int shard, std::vector<File>& files) const;
    std::vector<File> list() const;

private:
    std::string path_;
    Trust trust_;
};

/// The time as File::used has it.
std::int64_t now();

/// The files to remove so that the rest take at most `limit` bytes: the least recently used, any that were last used
/// before `oldest`, and what killed writers have left.
std::vector<File> choose_evictions(std::vector<File> files, std::int64_t limit, std::int64_t oldest = 0);

/// Keeps a cache under its limit after a file has been written, with work that does not grow with the cache. Returns
/// how many files it looked at.
std::size_t make_room(const Folder& folder, const File& written, std::int64_t limit);

} // namespace lambent::cache
