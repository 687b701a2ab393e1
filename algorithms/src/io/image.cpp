// load_image and save_image, by stb.

#include "algorithms/src/io/file.hpp"
#include "algorithms/src/io/orientation.hpp"
#include "runtime/src/base/host_call.hpp"

#include <fmt/core.h>

// They are static, so that they cannot clash with a program's own stb.
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_FAILURE_USERMSG
#include <stb/stb_image.h>
#define STB_IMAGE_WRITE_STATIC
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image_write.h>

namespace lambent::io {
namespace {

/// stb counts bytes in an int.
constexpr std::int64_t most_pixels = std::int64_t{1} << 28;
constexpr std::int64_t most_file_bytes = std::numeric_limits<int>::max();
constexpr std::int64_t longest_jpeg_side = 65535;
constexpr int jpeg_quality = 95;

void require_size(std::int64_t height, std::int64_t width) {
    if (height * width <= most_pixels) return;
    throw BadFile{
        fmt::format("it is {} pixels high and {} wide, and the limit is {} in all", height, width, most_pixels)};
}

FileKind picture_kind(const InputFile& file) {
    const FileKind kind = kind_of_content(file.start(8));
    if (kind == FileKind::npy) throw BadFile{"it is a .npy file; use load()"};
    if (kind != FileKind::png && kind != FileKind::jpeg) throw BadFile{"it is neither a PNG nor a JPEG file"};
    if (file.size() > most_file_bytes) throw BadFile{"it is larger than the limit of 2 GiB"};
    return kind;
}

Picture decode(const InputFile& file) {
    const bool is_png = picture_kind(file) == FileKind::png;
    const std::string content = file.start(file.size());
    const auto* const bytes = reinterpret_cast<const stbi_uc*>(content.data());
    const auto size = static_cast<int>(content.size());
    // stb takes what a file lacks for zeros, and then gives some other reason, or none.
    const std::size_t last_scan = is_png ? 0 : content.rfind("\xff\xda");
    const bool has_end = content.find(is_png ? "IEND\xae\x42\x60\x82" : "\xff\xd9", last_scan) != std::string::npos;
    const BadFile truncated{"it is truncated"};
    // After a JPEG's end may come anything, as a phone's video does.
    if (!has_end && (is_png || content.find("\xff\xd9") == std::string::npos)) throw BadFile(truncated);

    int width = 0, height = 0, channels = 0;
    if (stbi_info_from_memory(bytes, size, &width, &height, &channels) != 0) {
        // Deflate packs at most 1,032 bytes into one, and JPEG takes a bit for each block.
        const std::int64_t most_pixels_to_a_byte = is_png ? 1032 * 8 : 32 * 8 * 8;
        if (std::int64_t{width} * height > size * most_pixels_to_a_byte) {
            throw BadFile{
                fmt::format("its header claims {} by {} pixels, which its {} bytes cannot hold", width, height, size)};
        }
        require_size(height, width);
    }
    const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
        stbi_load_from_memory(bytes, size, &width, &height, &channels, 0), stbi_image_free);
    if (pixels == nullptr && !has_end) throw BadFile(truncated);
    if (pixels == nullptr) {
        const char* const reason = stbi_failure_reason();
        throw BadFile{fmt::format("it cannot be decoded: {}", reason == nullptr ? "it is damaged" : reason)};
    }
    Picture picture{height, width, channels, {pixels.get(), pixels.get() + (std::int64_t{height} * width * channels)}};
    return upright(std::move(picture), is_png ? 1 : orientation_of(content));
}

std::string encode(const Picture& picture, FileKind kind) {
    std::string content;
    const auto append = [](void* text, void* bytes, int size) {
        static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
    };
    const auto width = static_cast<int>(picture.width), height = static_cast<int>(picture.height);
    const auto channels = static_cast<int>(picture.channels);
    const void* const bytes = picture.bytes.data();
    const int is_done = kind == FileKind::png
                            ? stbi_write_png_to_func(append, &content, width, height, channels, bytes, 0)
                            : stbi_write_jpg_to_func(append, &content, width, height, channels, bytes, jpeg_quality);
    if (is_done == 0) throw BadFile{"there is too little memory to encode it"};
    return content;
}

} // namespace
} // namespace lambent::io

namespace lambent::detail {

using namespace io;

Strided load_picture(const std::filesystem::path& path, Device device, HostCall call) try {
    require_can_wait(call);
    const Picture picture = decode(InputFile(path));
    const std::array shape{picture.height, picture.width, picture.channels};
    Strided array = allocate_array(device, shape.data(), shape.size(), 1, call);
    upload_array(nullptr, array, picture.bytes.data(), picture.bytes.size(), call);
    return array;
} catch (const BadFile& bad) {
    refuse(call, "read", path, bad.cause);
}

void save_picture(const std::filesystem::path& path, StoredType type, const Strided& array, HostCall call) try {
    const FileKind kind = kind_of_name(path);
    if (kind != FileKind::png && kind != FileKind::jpeg) throw BadFile{"its name must end in .png, .jpg or .jpeg"};
    const std::int64_t height = array.layout.shape[0], width = array.layout.shape[1];
    if (height == 0 || width == 0) throw BadFile{"the shape " + describe_shape(array.layout) + " has no pixels"};
    require_size(height, width);
    if (kind == FileKind::jpeg && std::max(height, width) > longest_jpeg_side)
        throw BadFile{fmt::format("a JPEG's side is at most {} pixels; write a PNG", longest_jpeg_side)};
    const std::string content = encode(Pixels(type, array, call).picture(), kind);
    OutputFile file(path);
    file.write(std::as_bytes(std::span(content)));
    file.commit();
} catch (const BadFile& bad) {
    refuse(call, "write", path, bad.cause);
}

} // namespace lambent::detail
