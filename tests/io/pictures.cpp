#include "tests/io/support.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

using namespace lambent;
using namespace lambent::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

std::string big_endian(std::size_t number) {
    return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
            static_cast<char>(number)};
}

std::string chunk(const std::string& name, const std::string& data) {
    const std::string both = name + data;
    return big_endian(data.size()) + both +
           big_endian(crc32_z(0, reinterpret_cast<const Bytef*>(both.data()), both.size()));
}

/// A file with one row of data, whatever height it claims.
std::string png(int width, int height, char bits, char colour_type, const std::string& row,
                const std::string& chunks = "") {
    const std::string unfiltered = '\0' + row;
    std::string packed(100, '\0');
    uLongf size = packed.size();
    REQUIRE(compress(reinterpret_cast<Bytef*>(packed.data()), &size, reinterpret_cast<const Bytef*>(unfiltered.data()),
                     unfiltered.size()) == Z_OK);
    return "\x89PNG\r\n\x1a\n" +
           chunk("IHDR", big_endian(width) + big_endian(height) + bits + colour_type + "\0\0\0"s) + chunks +
           chunk("IDAT", packed.substr(0, size)) + chunk("IEND", "");
}

std::string describe(const Array<std::uint8_t, 3>& image) {
    return fmt::format("{}: {}", fmt::join(image.shape(), "x"), fmt::join(image.to_vector(), " "));
}

template <class E>
std::string through_png(const E& source) {
    const Scratch scratch;
    save_image(scratch.path / "a picture.PNG", source);
    return describe(load_image(scratch.path / "a picture.PNG"));
}

template <class T>
Array<T, 2> row_of(const std::vector<T>& values) {
    return Array<T, 2>({1, values.size()}, values);
}

} // namespace

TEST_CASE("grey, palette, alpha and deep PNG files") {
    const Scratch scratch;
    const auto read = [&](const std::string& file) { return describe(load_image(scratch.holding(file))); };
    const std::string palette = chunk("PLTE", "\1\2\3\4\5\6");
    CHECK(read(png(2, 1, 8, 0, "\7\10")) == "1x2x1: 7 8");
    CHECK(read(png(3, 1, 1, 0, "\xa0")) == "1x3x1: 255 0 255");
    CHECK(read(png(1, 1, 16, 0, "\7\xff")) == "1x1x1: 7");
    CHECK(read(png(1, 1, 8, 4, "\7\10")) == "1x1x2: 7 8");
    CHECK(read(png(2, 1, 8, 0, "\7\10", chunk("tRNS", "\0\7"s))) == "1x2x2: 7 0 8 255");
    CHECK(read(png(2, 1, 4, 3, "\x10", palette)) == "1x2x3: 4 5 6 1 2 3");
    CHECK(read(png(2, 1, 4, 3, "\x10", palette + chunk("tRNS", "\11"))) == "1x2x4: 4 5 6 255 1 2 3 9");
}

TEST_CASE("bytes are saved as they are, and other channels are scaled") {
    CHECK(through_png(iota<std::uint8_t, 2>({2, 2})) == "2x2x1: 0 1 2 3");
    const Array<std::uint8_t, 3> planes = iota<std::uint8_t, 3>({3, 1, 2});
    CHECK(through_png(planes.permuted(1, 2, 0)) == "1x2x3: 0 2 4 1 3 5");
    CHECK(through_png(row_of<Vec<std::uint8_t, 4>>({{1, 2, 3, 4}})) == "1x1x4: 1 2 3 4");
    CHECK(through_png(row_of<Vec<float, 4>>({{-1, 0.5f, 2, NAN}})) == "1x1x4: 0 128 255 0");
    CHECK(through_png(planes * 100 - 100) == "3x1x2: 0 0 100 200 255 255");
}

TEST_CASE("a field goes through the colour map, between its finite values") {
    const std::string low = "40 10 80 ", middle = "35 145 145 ", high = "250 235 60";
    CHECK(through_png(row_of<float>({-3, -2, -1})) == "1x3x3: " + low + middle + high);
    CHECK(through_png(row_of<double>({-1.7e308, 0, 1.7e308})) == "1x3x3: " + low + middle + high);
    CHECK(through_png(row_of<int>({1000, 2000})) == "1x2x3: " + low + high);
    CHECK(through_png(row_of<float>({NAN, -INFINITY, 5, INFINITY})) == "1x4x3: 255 0 0 " + low + middle + high);
}

TEST_CASE("a JPEG file is turned as its Exif data says") {
    const Scratch scratch;
    // Blocks of 8 by 8 pixels, with the greys 0 40 80 above 120 160 200.
    save_image(scratch.path / "a.Jpeg",
               generate({16, 24}, [](Index y, Index x) { return cast<std::uint8_t>(40 * ((y / 8 * 3) + (x / 8))); }));
    const std::string plain = content_of(scratch.path / "a.Jpeg");
    const auto blocks = [&](const std::string& tiff) {
        const std::string exif = "\xff\xe1\0"s + static_cast<char>(tiff.size() + 8) + "Exif\0\0"s + tiff;
        const auto image = load_image(scratch.holding(plain.substr(0, 2) + exif + plain.substr(2)));
        const auto pixels = image.mapped(Access::read);
        std::string text;
        for (int y = 4; y < image.shape(0); y += 8) {
            for (int x = 4; x < image.shape(1); x += 8) text += std::to_string((pixels(y, x, 0) + 20) / 40);
            text += ' ';
        }
        return text;
    };
    const std::array expected{"012 345 ",  "210 543 ",  "543 210 ",  "345 012 ",
                              "03 14 25 ", "30 41 52 ", "52 41 30 ", "25 14 03 "};
    for (char turn = 1; turn <= 8; ++turn) {
        CHECK(blocks("MM\0*\0\0\0\10\0\1\1\x12\0\3\0\0\0\1\0"s + turn + "\0\0"s) == expected[turn - 1]);
        CHECK(blocks("II*\0\10\0\0\0\1\0\x12\1\3\0\1\0\0\0"s + turn + "\0\0\0"s) == expected[turn - 1]);
    }
    CHECK(blocks("MM\0*\xff\xff\xff\xff"s) == expected[0]);
}

TEST_CASE("a bad picture is refused with its cause") {
    const Scratch scratch;
    const auto cause = [&](const std::string& bytes) {
        return message_of<Error>([&] { load_image(scratch.holding(bytes)); });
    };
    for (const char* name : {"a.png", "a.jpg"}) {
        save_image(scratch.path / name, iota<std::uint8_t, 2>({9, 9}));
        const std::string whole = content_of(scratch.path / name);
        for (std::size_t size = 4; size < whole.size(); size += 3) CHECK_HAS(cause(whole.substr(0, size)), "truncated");
    }
    CHECK_HAS(cause("GIF89a"), "neither a PNG nor a JPEG");
    CHECK_HAS(cause("\x93NUMPY"), "use load()");
    CHECK_HAS(cause(png(16000, 16000, 8, 0, "\1")), "claims 16000 by 16000 pixels");
    CHECK_HAS(cause(png(1, 2, 8, 0, "\1")), "cannot be decoded");

    const Array<float, 2> field({2, 2});
    CHECK_HAS(message_of<Error>([&] { save_image(scratch.path / "a.bmp", field); }), "must end in .png, .jpg or .jpeg");
    CHECK_HAS(message_of<Error>([&] { save_image(scratch.path / "a.png", field.slice({0, 0})); }), "no pixels");
    CHECK_HAS(message_of<Error>([&] { save_image(scratch.path / "a.png", Array<int, 3>({3, 8, 8})); }),
              "permuted(1, 2, 0)");
    CHECK_HAS(message_of<Error>([&] { save_image(scratch.path / "a.jpg", Array<int, 2>({1, 65536})); }), "65535");
    CHECK(load_image(scratch.path / "a.png").size() == 81);
}

TEST_CASE("show draws with plain characters where the output is no terminal") {
    const auto shown = [](const auto& source) { return output_of(stdout, [&] { show(source); }); };
    CHECK(shown(row_of<float>({2, 6})) == "    @@@@\n    @@@@\nshape (1, 2), from 2 [ .:-=+*#%@] to 6\n");
    CHECK(shown(row_of<Vec<std::uint8_t, 2>>({{255, 255}, {255, 0}})) == "@@@@    \n@@@@    \nshape (1, 2)\n");
    CHECK(shown(Array<float>()) == "shape (0)\n");
    CHECK(shown(full(3, NAN)) == "shape (3); 3 not finite\n");
    CHECK(shown(full(1, 7)) == "7 |*\n   0\n");
    CHECK(shown(full(2, 7)) == "7 |" + std::string(69, '*') + "\n   0" + std::string(67, ' ') + "1\n");

    // One element of many still shows.
    const std::string spike = shown(select(iota<int>(2001) == 1000, 9, -1));
    CHECK(spike.starts_with(" 9 |" + std::string(34, ' ') + "*\n"));
    CHECK_HAS(spike, "\n-1 |" + std::string(68, '*') + "\n");
    CHECK(std::ranges::count(shown(iota<float, 2>({300, 300})), '\n') == 21);
}

namespace own {

int load_image(const std::string& /*name*/) { return 1; }
int save(const std::string& /*name*/, const Array<float>& /*array*/) { return 2; }
int show(const auto& /*anything*/) { return 3; }
int load(const char* /*name*/) { return 4; }

} // namespace own

TEST_CASE("a program's own functions of these names are still called") {
    using namespace own;
    CHECK(load_image("a") + save("a", Array<float>()) + show(std::vector{1}) + load("a") == 10);
}
