#include "algorithms/src/io/file.hpp"

#include "runtime/src/base/host_call.hpp"
#include "support/src/text.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/core.h>

#include <fcntl.h>
#include <random>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace lambent::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno() { throw BadFile{std::generic_category().message(errno)}; }

/// A link stays a link, even one to a file that is not there yet.
fs::path behind_links(fs::path path) {
    constexpr int most_links = 40;
    for (int links = 0; links < most_links; ++links) {
        std::error_code is_no_link;
        const fs::path next = fs::read_symlink(path, is_no_link);
        if (is_no_link) break;
        path = path.parent_path() / next;
    }
    return path;
}

} // namespace

void refuse(detail::HostCall call, const char* verb, const fs::path& path, std::string_view cause) {
    throw Error(fmt::format("{} cannot {} \"{}\": {}", describe(call), verb, support::printable(path.string()), cause));
}

FileKind kind_of_content(std::string_view start) {
    if (start.starts_with("\x93NUMPY")) return FileKind::npy;
    if (start.starts_with("PK\3\4")) return FileKind::zip;
    if (start.starts_with("\x89PNG")) return FileKind::png;
    return start.starts_with("\xff\xd8\xff") ? FileKind::jpeg : FileKind::unknown;
}

FileKind kind_of_name(const fs::path& path) {
    const std::string ending = boost::to_lower_copy(path.extension().string(), std::locale::classic());
    if (ending == ".npy") return FileKind::npy;
    if (ending == ".npz") return FileKind::zip;
    if (ending == ".png") return FileKind::png;
    return ending == ".jpg" || ending == ".jpeg" ? FileKind::jpeg : FileKind::unknown;
}

bool Descriptor::reset(int number) {
    const int before = std::exchange(number_, number);
    return before < 0 || close(before) == 0;
}

InputFile::InputFile(const fs::path& path) {
    // Without O_NONBLOCK, opening a pipe would wait for its writer.
    descriptor_.reset(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    struct stat status{};
    if (descriptor_.get() < 0 || fstat(descriptor_.get(), &status) != 0) fail_with_errno();
    if (!S_ISREG(status.st_mode)) throw BadFile{S_ISDIR(status.st_mode) ? "it is a folder" : "it is no regular file"};
    size_ = status.st_size;
    if (size_ == 0) throw BadFile{"it is empty"};
    posix_fadvise(descriptor_.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
}

void InputFile::read(std::span<std::byte> bytes, std::int64_t offset) const {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_.get(), bytes.data(), bytes.size(), offset));
        if (count < 0) fail_with_errno();
        if (count == 0) throw BadFile{"it was truncated while it was being read"};
        bytes = bytes.subspan(count);
        offset += count;
    }
}

std::string InputFile::start(std::int64_t most) const {
    std::string bytes(std::min(most, size_), '\0');
    read(std::as_writable_bytes(std::span(bytes)), 0);
    return bytes;
}

OutputFile::OutputFile(const fs::path& path) {
    struct stat old{};
    replaces_ = stat(path.c_str(), &old) == 0;
    if (replaces_ ? access(path.c_str(), W_OK) != 0 : errno != ENOENT) fail_with_errno();
    if (replaces_ && !S_ISREG(old.st_mode)) {
        descriptor_.reset(open(path.c_str(), O_WRONLY | O_CLOEXEC));
        if (descriptor_.get() < 0) fail_with_errno();
        return;
    }
    target_ = behind_links(path);
    std::random_device random;
    const fs::path name = target_.parent_path() / fmt::format(".lambent-{:08x}{:08x}", random(), random());
    const mode_t mode = replaces_ ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
    descriptor_.reset(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (descriptor_.get() < 0 && errno == ENOENT) throw BadFile{"its folder does not exist"};
    if (descriptor_.get() < 0) fail_with_errno();
    temporary_ = name;
    if (replaces_) fchmod(descriptor_.get(), mode); // Against the umask. Not every file system has modes.
}

OutputFile::~OutputFile() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_.get(), bytes.data(), bytes.size()));
        if (count < 0) fail_with_errno();
        bytes = bytes.subspan(count);
    }
}

void OutputFile::commit() {
    // An old file gives way only to one that has reached the disk.
    if (replaces_ && !temporary_.empty() && fdatasync(descriptor_.get()) != 0) fail_with_errno();
    if (!descriptor_.reset(-1)) fail_with_errno();
    if (!temporary_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
    temporary_.clear();
}

} // namespace lambent::io
