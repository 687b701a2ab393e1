#include "cache/src/disk_cache.hpp"

#include "cache/src/folder.hpp"
#include "support/src/settings.hpp"

namespace lambent::cache {
namespace {

template <class Record>
constexpr Kind kind_of = std::is_same_v<Record, Entry>      ? Kind::kernel
                         : std::is_same_v<Record, Captures> ? Kind::captures
                         : std::is_same_v<Record, Traces>   ? Kind::traces
                                                            : Kind::history;

} // namespace

std::optional<std::string> configured_path() {
    constexpr const char* name = "LAMBENT_CACHE_DIR";
    if (support::is_switched_on(name) || support::is_switched_off(name)) {
        support::reject_setting(name, "the path of a folder (LAMBENT_CACHE_SIZE=off turns the cache off)");
    }
    if (std::string path = support::path_setting(name); !path.empty()) return path;
    const std::string home = support::setting("HOME");
    // The XDG specification says to ignore a relative path.
    if (const std::string base = support::setting("XDG_CACHE_HOME"); base.starts_with('/')) return base + "/lambent";
    return home.starts_with('/') ? std::optional(home + "/.cache/lambent") : std::nullopt;
}

std::int64_t configured_limit() {
    constexpr const char* name = "LAMBENT_CACHE_SIZE";
    if (support::is_switched_off(name)) return 0;
    const std::string text = support::setting(name);
    const std::optional<std::int64_t> limit = text.empty() ? std::int64_t{1} << 30 : support::parse_size(text);
    if (!limit) support::reject_setting(name, support::size_forms);
    return *limit;
}

DiskCache::DiskCache(const std::optional<std::string>& path, std::int64_t limit)
    : folder_(path.value_or(""), Folder::Trust::own_files), limit_(limit), loads_(path && limit > 0),
      stores_(loads_.load()) {
    if (!path && limit > 0) {
        warn("there is no cache folder, so kernels are kept in memory only. Set HOME or LAMBENT_CACHE_DIR, or "
             "LAMBENT_CACHE_SIZE=0 to do without.");
    }
}

DiskCache& DiskCache::of_process() {
    static DiskCache cache(configured_path(), configured_limit());
    return cache;
}

void DiskCache::warn(const std::string& message) {
    if (!warned_.exchange(true)) support::tell("warning: " + message);
}

template <class Work>
void DiskCache::attempt(Work work) {
    try {
        work();
    } catch (const ExposedFolder& error) {
        loads_ = stores_ = false;
        warn(error.problem + ", so the cache is not used: its entries are machine code. Make it private (chmod go-w), "
                             "or set LAMBENT_CACHE_DIR.");
    } catch (const FolderError& error) {
        stores_ = false;
        warn(error.problem + ", so new kernels are kept in memory only. LAMBENT_CACHE_DIR chooses another folder.");
    }
}

template <class Record>
std::optional<Record> DiskCache::peek(const Key& key, std::string* trouble) {
    // No entry that was worth storing is larger, so one that is must not be read into memory.
    const std::int64_t largest = std::max(limit_, std::int64_t{1} << 30);
    std::optional<std::string> bytes;
    if (loads_) attempt([&] { bytes = folder_.read({key, kind_of<Record>}, largest); });
    try {
        return bytes ? std::optional(decode<Record>(key, *bytes)) : std::nullopt;
    } catch (const Unreadable& error) {
        if (trouble != nullptr) *trouble = error.problem;
        return std::nullopt;
    }
}

template <class Record>
std::optional<Record> DiskCache::load(const Key& key, std::string* trouble) {
    std::optional<Record> record = peek<Record>(key, trouble);
    if (record) touch({key, kind_of<Record>});
    return record;
}

bool DiskCache::touch(const Name& name) {
    bool is_there = false;
    if (loads_) attempt([&] { is_there = folder_.touch(name); });
    return is_there;
}

template <class Record>
void DiskCache::store(const Key& key, const Record& record) {
    if (!stores_) return;
    const std::string bytes = encode(key, record);
    if (std::ssize(bytes) > limit_) return;
    attempt([&] {
        const File file{{key, kind_of<Record>}, std::ssize(bytes)};
        folder_.write(file.name, bytes);
        make_room(folder_, file, limit_);
    });
}

#define LAMBENT_INSTANTIATE(Record)                                                                                    \
    template std::optional<Record> DiskCache::load(const Key&, std::string*);                                          \
    template std::optional<Record> DiskCache::peek(const Key&, std::string*);                                          \
    template void DiskCache::store(const Key&, const Record&);
LAMBENT_INSTANTIATE(Entry)
LAMBENT_INSTANTIATE(Captures)
LAMBENT_INSTANTIATE(History)
LAMBENT_INSTANTIATE(Traces)
#undef LAMBENT_INSTANTIATE

} // namespace lambent::cache
