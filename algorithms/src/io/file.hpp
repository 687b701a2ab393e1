#pragma once

// The user's files.

#include <lambent/detail/arrays.hpp>
#include <lambent/error.hpp>

#include <filesystem>
#include <span>
#include <string_view>

namespace lambent::io {

/// What is wrong with a file, said so that it may follow the file's name.
struct BadFile {
    std::string cause;
};

/// Throws Error: `load() at a.cpp:3 cannot read "u.npy": CAUSE`.
[[noreturn]] void refuse(detail::HostCall call, const char* verb, const std::filesystem::path& path,
                         std::string_view cause);

enum class FileKind : std::uint8_t { unknown, npy, zip, png, jpeg };

FileKind kind_of_content(std::string_view start);
FileKind kind_of_name(const std::filesystem::path& path);

class Descriptor {
public:
    Descriptor() = default;
    ~Descriptor() { reset(-1); }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;

    int get() const { return number_; }
    /// Gives whether the one before was closed well.
    bool reset(int number);

private:
    int number_ = -1;
};

/// A regular file, read from its start. Its members throw BadFile.
class InputFile {
public:
    explicit InputFile(const std::filesystem::path& path);

    std::int64_t size() const { return size_; }
    void read(std::span<std::byte> bytes, std::int64_t offset) const;
    /// Its first bytes, or all if it has fewer.
    std::string start(std::int64_t most) const;

private:
    Descriptor descriptor_;
    std::int64_t size_ = 0;
};

/// A file that takes the place of `path` only in `commit`. Its members throw BadFile.
class OutputFile {
public:
    explicit OutputFile(const std::filesystem::path& path);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    void write(std::span<const std::byte> bytes);
    void commit();

private:
    Descriptor descriptor_;
    std::filesystem::path target_;
    std::filesystem::path temporary_; ///< Empty for a pipe or a device, which is written directly.
    bool replaces_ = false;
};

} // namespace lambent::io
