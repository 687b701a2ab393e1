#include "tests/io/support.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <sys/resource.h>
#include <sys/stat.h>

using namespace lambent;
using namespace lambent::test;
using namespace std::string_literals;
namespace fs = std::filesystem;

namespace {

std::string npy(const std::string& dictionary, const std::string& elements, char version = 1) {
    std::string length(version == 1 ? 2 : 4, '\0');
    length[0] = static_cast<char>(dictionary.size());
    return "\x93NUMPY"s + version + '\0' + length + dictionary + elements;
}

std::string dictionary(const std::string& type, const std::string& shape, bool is_fortran = false) {
    return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type, is_fortran ? "True" : "False",
                       shape);
}

template <class T>
std::string bytes_of(const std::vector<T>& values, bool is_big_endian = false) {
    constexpr std::size_t word = detail::is_complex<T> ? sizeof(T) / 2 : sizeof(T);
    std::string bytes;
    for (const T value : values) bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    for (auto next = bytes.begin(); is_big_endian && next != bytes.end(); next += word) std::reverse(next, next + word);
    return bytes;
}

template <class T>
void check_every_order(const std::string& code) {
    CAPTURE(code);
    const Scratch scratch;
    std::vector<T> v;
    for (const int number : {1, 0, 0, 77, 100, 3}) v.push_back(static_cast<T>(number));
    if constexpr (detail::is_complex<T>) v[1] = {2, -5};
    for (const bool is_big : {false, true}) {
        const std::string type = (is_big ? ">" : "<") + code;
        const auto by_rows = npy(dictionary(type, "2, 3"), bytes_of(v, is_big));
        const auto by_columns =
            npy(dictionary(type, "2, 3", true), bytes_of<T>({v[0], v[3], v[1], v[4], v[2], v[5]}, is_big));
        for (const std::string& file : {by_rows, by_columns}) {
            const auto loaded = load<T, 2>(scratch.holding(file));
            CHECK(loaded.shape(0) == 2);
            CHECK(bytes_of(loaded.reshape(-1).to_vector()) == bytes_of(v));
            save(scratch.path / "saved.npy", loaded);
        }
    }
    std::string header = dictionary((sizeof(T) == 1 ? "|" : "<") + code, "2, 3");
    header.insert(header.size() - 1, 118 - header.size(), ' ');
    CHECK(content_of(scratch.path / "saved.npy") == npy(header, bytes_of(v)));
}

const std::vector<std::string> codes{"b1", "i1", "u1", "i2", "u2", "i4", "u4",
                                     "i8", "u8", "f2", "f4", "f8", "c8", "c16"};

/// The types that load as a T.
template <class T>
std::string sources_of() {
    const Scratch scratch;
    std::string sources;
    for (const std::string& code : codes) {
        const fs::path file = scratch.holding(npy(dictionary("<" + code, "0,"), ""));
        if (message_of<Error>([&] { load<T>(file); }) == "nothing was thrown") sources += code + ' ';
    }
    return sources;
}

} // namespace

TEST_CASE("every type loads in either order and byte order, and saves as NumPy's own bytes") {
    check_every_order<bool>("b1");
    check_every_order<std::int8_t>("i1");
    check_every_order<std::uint8_t>("u1");
    check_every_order<std::int16_t>("i2");
    check_every_order<std::uint16_t>("u2");
    check_every_order<std::int32_t>("i4");
    check_every_order<std::uint32_t>("u4");
    check_every_order<std::int64_t>("i8");
    check_every_order<std::uint64_t>("u8");
    check_every_order<Half>("f2");
    check_every_order<float>("f4");
    check_every_order<double>("f8");
    check_every_order<std::complex<float>>("c8");
    check_every_order<std::complex<double>>("c16");
}

TEST_CASE("load converts where NumPy calls it safe") {
    CHECK(sources_of<bool>() == "b1 ");
    CHECK(sources_of<std::int8_t>() == "b1 i1 ");
    CHECK(sources_of<std::uint32_t>() == "b1 u1 u2 u4 ");
    CHECK(sources_of<std::int64_t>() == "b1 i1 u1 i2 u2 i4 u4 i8 ");
    CHECK(sources_of<Half>() == "b1 i1 u1 f2 ");
    CHECK(sources_of<float>() == "b1 i1 u1 i2 u2 f2 f4 ");
    CHECK(sources_of<double>() == "b1 i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 ");
    CHECK(sources_of<std::complex<float>>() == "b1 i1 u1 i2 u2 f2 f4 c8 ");

    const Scratch scratch;
    fs::path file = scratch.holding(npy(dictionary(">i2", "2,"), bytes_of<std::int16_t>({-300, 7}, true)));
    CHECK(load<std::int64_t>(file).to_vector() == std::vector<std::int64_t>{-300, 7});
    CHECK(load<std::complex<float>>(file).to_vector() == std::vector<std::complex<float>>{-300.0f, 7.0f});
    CHECK_HAS(message_of<Error>([&] { load<std::uint16_t>(file); }), "it holds int16, which std::uint16_t cannot hold");
    file = scratch.holding(npy(dictionary("|b1", "2,"), "\7\0"s));
    CHECK(load<int>(file).to_vector() == std::vector{1, 0});
    save(file, iota<float>(3000) * std::complex<float>(1, -2));
    CHECK(load<std::complex<double>>(file).read(-1) == std::complex<double>(2999, -5998));
}

TEST_CASE("views, expressions, Vecs, BFloat16 and empty arrays come back") {
    const Scratch scratch;
    const fs::path file = scratch.path / "an array";
    const Array<int, 2> m = iota<int, 2>({3, 4});
    save(file, m.transposed().slice({{}, {}, -2}));
    CHECK(to_string(load<int, 2>(file)) == "[[3, 7, 11],\n [1, 5, 9]]");
    save(file, cast<BFloat16>(m.row(1) + 0.5f));
    CHECK(load<float>(file).to_vector() == std::vector{4.5f, 5.5f, 6.5f, 7.5f});
    save(file, Array<float, 3>({2, 0, 5}));
    CHECK(load<float, 3>(file).shape() == Shape<3>(2, 0, 5));
    save(file, Array<float>());
    CHECK(load<float>(file).size() == 0);

    using Point = Vec<int, 3>;
    save(file, Array<Point>(std::vector<Point>{{1, 2, 3}, {4, 5, 6}}));
    CHECK(to_string(load<int, 2>(file)) == "[[1, 2, 3],\n [4, 5, 6]]");
    CHECK_HAS(message_of<Error>([&] { load<Vec<int, 2>>(file); }), "needs 2 axes, the last of extent 2");
    CHECK(load<Point>(scratch.holding(npy(dictionary("|u1", "2, 3", true), "\1\4\2\5\3\6"))).read(1) == Point{4, 5, 6});
}

TEST_CASE("headers of every version and of other writers") {
    const Scratch scratch;
    for (const std::string& file :
         {npy(dictionary("|u1", "1,"), "\7", 2), npy(dictionary("|u1", "1,"), "\7", 3),
          npy(dictionary("u1", "1L,"), "\7 and a second array"), npy(dictionary("|u1", ""), "\7"),
          npy(R"({"shape":(1),"fortran_order":True,"descr":"=u1"})", "\7")}) {
        CHECK(load<int>(scratch.holding(file)).to_vector() == std::vector{7});
    }
}

TEST_CASE("a bad file is refused with its cause") {
    const Scratch scratch;
    const auto cause = [&](const std::string& bytes) {
        return message_of<Error>([&] { load<double>(scratch.holding(bytes)); });
    };
    const std::string good = npy(dictionary("<f8", "2,"), std::string(16, '\0'));
    for (std::size_t size = 6; size < good.size(); ++size) CHECK_HAS(cause(good.substr(0, size)), "it is truncated");
    CHECK_HAS(cause(""), "it is empty");
    CHECK_HAS(cause("1,2,3\n"), "no .npy file");
    CHECK_HAS(cause("PK\3\4..."), ".npz");
    CHECK_HAS(cause("\x89PNG\r\n"), "use load_image()");
    CHECK_HAS(cause(npy("{}", "", 4)), "version 4.0");
    CHECK_HAS(cause(npy(dictionary("<f8", "1000000000000,"), "")), "8000000000000 bytes, but 0 follow");
    CHECK_HAS(cause(npy(dictionary("<f8", "4294967296, 4294967296"), "")), "no file could hold");
    CHECK_HAS(cause(npy(dictionary("<f8", "-1,"), "")), "extents from 0");
    CHECK_HAS(cause(npy(dictionary("<f8", "0, 3"), "")), "the shape (0, 3), but load<double, 1> needs 1 axis");
    CHECK_HAS(cause(npy(dictionary("|O", "0,"), "")), "Python objects");
    CHECK_HAS(cause(npy(dictionary("<U5", "0,"), "")), "strings");
    CHECK_HAS(cause(npy("{'descr': [('x', '<f4')]}", "")), "records");
    CHECK_HAS(cause(npy("{'descr': '<f8', 'shape': (0,)}", "")), "'fortran_order'");
    CHECK_HAS(cause("\x93NUMPY\2\0\0\0\3\0"s + std::string(3 << 16, ' ')), "the limit is");
    CHECK_HAS(message_of<Error>([&] { load<int>("no such file"); }), line() + " cannot read \"no such file\": No such");
    CHECK_HAS(message_of<Error>([&] { load<int>(scratch.path); }), "it is a folder");
    REQUIRE(mkfifo((scratch.path / "pipe").c_str(), 0600) == 0);
    CHECK_HAS(message_of<Error>([&] { load<int>(scratch.path / "pipe"); }), "no regular file");
}

TEST_CASE("a failed save leaves the old file, and nothing else") {
    const Scratch scratch;
    const fs::path file = scratch.holding("old");
    const Array<int> large(5000);
    large.read(0);

    rlimit usual{};
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    const rlimit small{1000, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    REQUIRE(setrlimit(RLIMIT_FSIZE, &small) == 0);
    const std::string message = message_of<Error>([&] { save(file, large); });
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    CHECK_HAS(message, "File too large");

    launch(1, [&](Index i) { $assert(large[i] == 1); });
    CHECK_THROWS_AS(save(file, large), KernelError);
    CHECK_HAS(message_of<Error>([&] { save(scratch.path / "absent/a.npy", large); }), "its folder does not exist");
    CHECK_HAS(message_of<Error>([&] { save(scratch.path / "a.PNG", large); }), "use save_image()");
    CHECK_HAS(message_of<Error>([&] { save(scratch.path, large); }), "Is a directory");
    CHECK(content_of(file) == "old");
    CHECK(std::distance(fs::directory_iterator(scratch.path), {}) == 1);
}

TEST_CASE("save keeps a link and the file's mode") {
    const Scratch scratch;
    const fs::path file = scratch.holding("old");
    fs::permissions(file, fs::perms{0662});
    fs::create_symlink(file.filename(), scratch.path / "link");
    save(scratch.path / "link", iota<int>(2));
    CHECK(fs::is_symlink(scratch.path / "link"));
    CHECK(fs::status(file).permissions() == fs::perms{0662});
    CHECK(load<int>(file).read(1) == 1);
}

TEST_CASE("elements in host memory are written without a device") {
    const Scratch scratch;
    const std::vector<float> elements{1, 2, 3, 4};
    const std::array<std::int64_t, 1> shape{2};
    detail::write_npy(scratch.path / "a", {detail::scalar_of<float>(), false, 2}, shape, elements.data(),
                      {"a test", detail::here()});
    CHECK(to_string(load<float, 2>(scratch.path / "a")) == "[[1, 2],\n [3, 4]]");
}

TEST_CASE("arrays of many pieces" * doctest::test_suite("large")) {
    const Scratch scratch;
    const fs::path file = scratch.path / "a.npy";
    const Array<int, 2> m = iota<int, 2>({2, 4'500'001}); // Each row is more than a piece.
    save(file, m);
    CHECK(count_nonzero(load<double, 2>(file) != m) == 0);

    save(file, m.transposed());
    const std::string elements = content_of(file).substr(128);
    const auto loaded = load<int, 2>(scratch.holding(npy(dictionary("<i4", "2, 4500001", true), elements)));
    CHECK(count_nonzero(loaded != m) == 0);
}
