#pragma once

#include "cache/src/folder.hpp"

namespace lambent::cache {

/// The files to remove so that the rest take at most `limit` bytes: the least recently used, any that were last used
/// before `oldest`, and what killed writers have left.
std::vector<File> choose_evictions(std::vector<File> files, std::int64_t limit, std::int64_t oldest = 0);

/// Keeps a cache under its limit after a file has been written, with work that does not grow with the cache. Returns
/// how many files it looked at.
std::size_t make_room(const Folder& folder, const File& written, std::int64_t limit);

} // namespace lambent::cache
