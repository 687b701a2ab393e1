#include "cache/src/folder.hpp"

#include <algorithm>

namespace lambent::cache {

std::vector<File> choose_evictions(std::vector<File> files, std::int64_t limit, std::int64_t oldest) {
    constexpr std::int64_t longest_write = std::int64_t{600} * 1'000'000'000;
    const std::int64_t abandoned = now() - longest_write;
    std::ranges::sort(files, std::ranges::greater{}, &File::used);
    std::int64_t total = 0;
    std::erase_if(files, [&](const File& file) {
        if (file.name.kind == Kind::partial) return file.used >= abandoned;
        total += file.bytes;
        return total <= limit && file.used >= oldest;
    });
    return files;
}

// Keys are uniform, so a run of shards is a fair sample of the cache, and is cut to its own share of the limit. A
// small cache is one sample, for which the order is exact. A write takes a sample with a chance that grows with its
// size, such that each shard is cut before it has grown by the tenth that was left free.
std::size_t make_room(const Folder& folder, const File& written, std::int64_t limit) {
    constexpr std::size_t sample_size = 512;
    constexpr double least_chance = 1.0 / 32;
    constexpr double samples_per_fill = 1024;
    const double chance = samples_per_fill * static_cast<double>(written.bytes) / static_cast<double>(limit);
    const Key& key = written.name.key;
    if (key.bytes[1] >= 256 * std::max(chance, least_chance)) return 0;

    std::vector<File> sample;
    int shards = 0;
    for (; shards < Folder::shard_count && sample.size() < sample_size; ++shards) {
        folder.list((key.bytes[0] + shards) % Folder::shard_count, sample);
    }
    const std::size_t looked_at = sample.size();
    const std::int64_t share = (limit - (limit / 10)) / Folder::shard_count * shards;
    for (const File& file : choose_evictions(std::move(sample), share)) {
        if (file.name.key != key) folder.remove(file.name);
    }
    return looked_at;
}

} // namespace lambent::cache
