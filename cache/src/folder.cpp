// Every step is relative to a descriptor whose owner has been checked, so nothing can be swapped in between the check
// and the use. That, and refusing links, is why this is POSIX and not <filesystem>.

#include "cache/src/folder.hpp"

#include "jit/src/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <dirent.h>
#include <fcntl.h>
#include <grp.h>
#include <memory>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace lambent::cache {
namespace {

constexpr std::array<std::string_view, 5> suffixes{".lambent-kernel", ".lambent-captures", ".lambent-history",
                                                   ".lambent-traces", ".lambent-partial"};
constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;

std::string shard_name(int shard) { return fmt::format("{:02x}", shard); }
std::string file_name(const Name& name) { return name.key.hex().append(suffixes[static_cast<std::size_t>(name.kind)]); }

std::optional<Name> parse_name(std::string_view text) {
    const std::size_t dot = std::min(text.find('.'), text.size());
    const std::optional<Key> key = Key::from_hex(text.substr(0, dot));
    const auto* const suffix = std::ranges::find(suffixes, text.substr(dot));
    if (!key || suffix == suffixes.end()) return std::nullopt;
    return Name{*key, static_cast<Kind>(suffix - suffixes.begin())};
}

[[noreturn]] void fail(std::string_view action, const std::string& path, int error = errno) {
    throw FolderError(
        fmt::format("cannot {} {}: {}", action, support::printable(path), std::generic_category().message(error)));
}

/// Whether a group is the kind that many systems give each user alone, together with a umask of 002.
bool is_own_group(gid_t id) {
    std::array<char, 4096> group_text{};
    std::array<char, 4096> user_text{};
    group the_group{};
    passwd the_user{};
    group* found_group = nullptr;
    passwd* found_user = nullptr;
    getgrgid_r(id, &the_group, group_text.data(), group_text.size(), &found_group);
    getpwuid_r(geteuid(), &the_user, user_text.data(), user_text.size(), &found_user);
    return found_group != nullptr && found_user != nullptr && the_user.pw_gid == id && *the_group.gr_mem == nullptr &&
           std::string_view(the_group.gr_name) == the_user.pw_name;
}

/// An open file or folder, or none if it was not there.
class Handle {
public:
    Handle(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}
    Handle(Handle&& other) noexcept : descriptor_(other.release()), path_(std::move(other.path_)) {}
    Handle& operator=(Handle&&) = delete;
    ~Handle() {
        if (descriptor_ >= 0) close(descriptor_);
    }

    explicit operator bool() const { return descriptor_ >= 0; }
    int descriptor() const { return descriptor_; }
    int release() { return std::exchange(descriptor_, -1); }
    const std::string& path() const { return path_; }

    /// Something inside this folder. A link, or a file in place of a folder, counts as not there.
    Handle open(const std::string& name, int flags) const {
        Handle inside(-1, path_ + '/' + name);
        if (!*this) return inside;
        inside.descriptor_ = openat(descriptor_, name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
        const bool is_absent = errno == ENOENT || errno == ELOOP || errno == ENOTDIR || errno == ESTALE;
        if (!inside && !is_absent)
            fail((flags & O_CREAT) != 0 ? "write to" : "read", (flags & O_CREAT) != 0 ? path_ : inside.path_);
        return inside;
    }

    struct stat status() const {
        struct stat found{};
        if (fstat(descriptor_, &found) != 0) fail("examine", path_);
        return found;
    }

    void check(Folder::Trust trust) const {
        if (!*this || trust == Folder::Trust::any_files) return;
        const struct stat found = status();
        if (found.st_uid != geteuid() && found.st_uid != 0) {
            throw ExposedFolder(support::printable(path_) + " belongs to another user");
        }
        if ((found.st_mode & S_IWOTH) != 0 || ((found.st_mode & S_IWGRP) != 0 && !is_own_group(found.st_gid))) {
            throw ExposedFolder("other users can write to " + support::printable(path_));
        }
    }

private:
    int descriptor_;
    std::string path_;
};

Handle open_root(const std::string& path, Folder::Trust trust) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0 && errno != ENOENT) fail("read", path);
    Handle root(descriptor, path);
    root.check(trust);
    return root;
}

Handle open_shard(const Handle& root, int shard, Folder::Trust trust) {
    Handle folder = root.open(shard_name(shard), O_RDONLY | O_DIRECTORY);
    folder.check(trust);
    return folder;
}

void make_folders(const std::string& path) {
    for (std::size_t end = 0; end != std::string::npos;) {
        end = path.find('/', end + 1);
        const std::string prefix = path.substr(0, end);
        if (access(prefix.c_str(), F_OK) != 0 && mkdir(prefix.c_str(), 0700) != 0 && errno != EEXIST)
            fail("make", prefix);
    }
}

/// Returns 0, or the error.
int write_and_close(Handle file, std::string_view bytes) {
    // Passing the limit would raise SIGXFSZ, which ends the process.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur) return EFBIG;
    while (!bytes.empty()) {
        const ssize_t written = ::write(file.descriptor(), bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return errno;
        bytes.remove_prefix(std::max<ssize_t>(written, 0));
    }
    return close(file.release()) == 0 ? 0 : errno; // NFS reports a full disk only here.
}

/// Sets the time from the exact clock. The file system's own is too coarse to order the uses of one program. Returns
/// whether the file is there.
bool stamp(const Handle& shard, const std::string& name) {
    const std::int64_t time = now();
    const std::array<timespec, 2> times{
        {{0, UTIME_OMIT}, {time / nanoseconds_per_second, time % nanoseconds_per_second}}};
    return utimensat(shard.descriptor(), name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

} // namespace

std::int64_t now() { return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

std::string Folder::path_of(const Name& name) const {
    return fmt::format("{}/{}/{}", path_, shard_name(name.key.bytes[0]), file_name(name));
}

void Folder::require_private() const { open_root(path_, Trust::own_files); }

std::optional<std::string> Folder::read(const Name& name, std::int64_t most_bytes) const {
    const Handle file = open_shard(open_root(path_, trust_), name.key.bytes[0], trust_).open(file_name(name), O_RDONLY);
    if (!file) return std::nullopt;
    const struct stat status = file.status();
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    file.check(trust_);

    std::string bytes(std::min<std::int64_t>(status.st_size, most_bytes), '\0');
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t count = ::read(file.descriptor(), bytes.data() + done, bytes.size() - done);
        if (count < 0 && errno == ESTALE) return std::nullopt; // Another machine has pruned it.
        if (count < 0 && errno != EINTR) fail("read", file.path());
        if (count == 0) bytes.resize(done);
        done += std::max<ssize_t>(count, 0);
    }
    return bytes;
}

void Folder::write(const Name& name, std::string_view bytes) const {
    make_folders(path_);
    const Handle root = open_root(path_, trust_);
    const std::uint8_t number = name.key.bytes[0];
    if (root && mkdirat(root.descriptor(), shard_name(number).c_str(), 0700) != 0 && errno != EEXIST) {
        fail("write to", path_);
    }
    const Handle shard = open_shard(root, number, trust_);

    Name partial{.key = {}, .kind = Kind::partial};
    if (getentropy(partial.key.bytes.data(), partial.key.bytes.size()) != 0) fail("name a file in", path_);
    partial.key.bytes[0] = number;
    const std::string temporary = file_name(partial);
    Handle file = shard.open(temporary, O_WRONLY | O_CREAT | O_EXCL);
    if (!file) return; // The folder has just been deleted, or the shard's name is taken by something of the user's.

    int error = write_and_close(std::move(file), bytes);
    stamp(shard, temporary);
    if (error == 0 &&
        renameat(shard.descriptor(), temporary.c_str(), shard.descriptor(), file_name(name).c_str()) != 0) {
        error = errno;
    }
    if (error == 0 || error == ENOENT) return; // `lambent cache clear` may have been quicker.
    unlinkat(shard.descriptor(), temporary.c_str(), 0);
    fail("write to", path_, error);
}

bool Folder::touch(const Name& name) const {
    const Handle shard = open_shard(open_root(path_, trust_), name.key.bytes[0], trust_);
    return shard && stamp(shard, file_name(name));
}

bool Folder::remove(const Name& name) const {
    const Handle shard = open_shard(open_root(path_, trust_), name.key.bytes[0], trust_);
    if (!shard) return false;
    if (unlinkat(shard.descriptor(), file_name(name).c_str(), 0) == 0) return true;
    const int error = errno;
    if (error != ENOENT) fail("remove", path_of(name), error);
    return false;
}

void Folder::list(int shard, std::vector<File>& files) const {
    Handle folder = open_shard(open_root(path_, trust_), shard, trust_);
    if (!folder) return;
    const std::unique_ptr<DIR, int (*)(DIR*)> listing(fdopendir(folder.descriptor()), closedir);
    if (listing == nullptr) fail("read", folder.path());
    const int descriptor = folder.release();
    while (const dirent* item = readdir(listing.get())) {
        const std::optional<Name> name = parse_name(item->d_name);
        struct stat status{};
        if (name && name->key.bytes[0] == shard &&
            fstatat(descriptor, item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode)) {
            constexpr std::int64_t latest = (std::numeric_limits<std::int64_t>::max() / nanoseconds_per_second) - 1;
            const std::int64_t seconds = std::clamp<std::int64_t>(status.st_mtim.tv_sec, 0, latest);
            files.push_back({*name, status.st_size, (seconds * nanoseconds_per_second) + status.st_mtim.tv_nsec});
        }
    }
}

std::vector<File> Folder::list() const {
    std::vector<File> files;
    for (int shard = 0; shard < shard_count; ++shard) list(shard, files);
    return files;
}

} // namespace lambent::cache
