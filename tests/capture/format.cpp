#include "runtime/src/compiler/replay.hpp"
#include "tests/capture/forgery.hpp"
#include "tests/support/support.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <random>
#include <sstream>

using namespace lambent;
using namespace lambent::test;
using capture::Capture;

namespace {

std::string fixture(const std::string& name) {
    std::ostringstream bytes;
    bytes << std::ifstream(LAMBENT_CAPTURE_FIXTURE "/" + name + ".capture", std::ios::binary).rdbuf();
    return bytes.str();
}

std::string problem_with(const std::string& file) {
    return message_of<capture::Unreadable>([&] { read_capture(file); });
}

template <class T>
T number_at(const char* bytes) {
    T number;
    std::memcpy(&number, bytes, sizeof number);
    return number;
}

jit::Instruction& first(Capture& capture, jit::Op op) {
    return *std::ranges::find(capture.kernel.code, op, &jit::Instruction::op);
}

} // namespace

TEST_CASE("captures of format 1 are read whole, and laid out as the manual says") {
    for (const char* name : {"mixed", "race", "overlap"}) {
        const std::string file = fixture(name);
        CHECK(file.substr(0, 24) == std::string("LAMBENT CAPTURE\n\1\0\0\0\0\0\0\0", 24));
        CHECK(resealed(file) == file);
        CHECK(write_capture(read_capture(file)) == file);
    }
}

TEST_CASE("captures of format 1 do what their programs did") {
    const Capture mixed = read_capture(fixture("mixed"));
    for (const char* device : {"cpu", "check"}) {
        capture::Outcome outcome;
        CHECK(output_of(stdout, [&] { outcome = replay(mixed, Device(device), {}); }) == "total 3.75\n");
        CHECK(!outcome.failure);
        // The first row of the field is 19, 21 and 23, and the last 1, 3 and 5.
        CHECK(number_at<float>(outcome.elements(mixed, mixed.arrays[1])) == 2 * 35.25f);
        CHECK(number_at<float>(outcome.elements(mixed, mixed.arrays[1]) + 24) == -3.75f);
        CHECK(number_at<float>(outcome.elements(mixed, mixed.arrays[2]) + 28) == 20);
        CHECK(float(number_at<Half>(outcome.elements(mixed, mixed.arrays[3]))) == 35.25f);
    }
    CHECK_HAS(replay(read_capture(fixture("race")), Device("check"), {}).failure.value_or(""), "race on shared memory");
    CHECK_HAS(replay(read_capture(fixture("overlap")), Device("check"), {}).failure.value_or(""), "race on global");
}

TEST_CASE("each operation that a capture of format 1 may hold is still known by its name") {
    std::istringstream names(
        "constant parameter item_index thread_index block_index grid_size add subtract multiply divide modulo "
        "negate abs min max bit_and bit_or bit_xor bit_not shift_left shift_right popcount leading_zeros "
        "trailing_zeros equal not_equal less less_equal select cast bit_cast from_half to_half to_bfloat16 fma "
        "sqrt floor ceil trunc round rint copysign fmod remainder rsqrt cbrt hypot pow exp exp2 expm1 log log2 "
        "log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma load "
        "store atomic_load atomic_store atomic_add atomic_min atomic_max atomic_and atomic_or atomic_xor "
        "atomic_exchange atomic_compare_exchange forget fence barrier warp_barrier ballot shuffle shuffle_xor "
        "shuffle_up shuffle_down begin_if begin_else begin_loop begin_block end leave exit feed phi subscript "
        "all_live report_value report vary slope slope_by stand_in with_slope weigh ");
    for (std::string name; names >> name;) {
        CAPTURE(name);
        CHECK(std::ranges::count(jit::op_table, name, &jit::OpInfo::name) == 1);
    }
}

TEST_CASE("a capture that is cut short or has any byte changed is refused") {
    const std::string file = fixture("overlap");
    for (std::size_t at = 0; at < file.size(); ++at) {
        CHECK_THROWS_AS(read_capture(file.substr(0, at)), capture::Unreadable);
        std::string flipped = file;
        flipped[at] = static_cast<char>(flipped[at] ^ (1 << (at % 8)));
        CHECK_THROWS_AS(read_capture(flipped), capture::Unreadable);
    }
    CHECK_HAS(problem_with(file + "x"), "should have " + std::to_string(file.size()));
    CHECK_HAS(problem_with(resealed(file + "x")), "it goes on past its end");
    CHECK_HAS(problem_with(resealed(file.substr(0, file.size() - 1))), "its arrays take more bytes than it has");
    CHECK_HAS(problem_with(std::string(file).replace(16, 1, "\2")), "it has format 2, and this release reads format 1");
    CHECK_HAS(problem_with(std::string(file).replace(38, 1, "\1")), "its header claims a record of");
}

TEST_CASE("a capture whose checksums are right is still verified") {
    const Capture good = read_capture(fixture("mixed"));
    const auto refuses = [&](const std::function<void(Capture&)>& spoil, const std::string& cause) {
        Capture bad = good;
        spoil(bad);
        CHECK_HAS(problem_with(write_capture(bad)), cause);
    };
    using jit::Op;
    refuses([](Capture& c) { first(c, Op::sqrt).type = jit::Type::i32; }, "invalid IR");
    refuses([](Capture& c) { first(c, Op::sqrt).site = 99; }, "names a line that it does not list");
    refuses([](Capture& c) { first(c, Op::report).immediate = 7; }, "fits none of its messages");
    refuses([](Capture& c) { first(c, Op::subscript).op = Op::checked_index; }, "has been through passes");
    refuses([](Capture& c) { c.source.messages.back().groups = {2}; }, "wrong number of values");
    refuses([](Capture& c) { c.arrays[1].layout.shape[0] = 99; }, "outside the bytes that it has");
    refuses([](Capture& c) { c.arrays[0].layout.strides[0] = -(std::int64_t{1} << 62); }, "outside the bytes");
    refuses([](Capture& c) { c.arrays[1].fields[0].offset = 6; }, "outside its element");
    refuses([](Capture& c) { c.arrays.pop_back(); }, "an array that it lacks");
    refuses([](Capture& c) { c.kernel.buffers[0].alignment = 16; }, "less aligned than its IR says");
    refuses([](Capture& c) { c.numbers.clear(); }, "a number that it lacks");
    refuses([](Capture& c) { c.kernel.parameters[0].highest = 3; }, "is not what its IR takes it to be");
    refuses([](Capture& c) { c.size[0] = std::int64_t{1} << 40; }, "does not fit its IR");
    refuses([](Capture& c) { c.size[0] = -1; }, "sizes of 0 or more");
}

TEST_CASE("a launch larger than its arrays is stopped by the bounds checks") {
    Capture capture = read_capture(fixture("overlap"));
    capture.size[0] = 100'000;
    const capture::Outcome outcome = replay(read_capture(write_capture(capture)), Device("cpu"), {});
    CHECK_HAS(outcome.failure.value_or(""), "index 99 in an array of size 99");
}

TEST_CASE("forged captures are refused, or get through the passes") {
    std::mt19937 random(1);
    int accepted = 0, refused = 0;
    for (const char* name : {"mixed", "race"}) {
        const std::string file = fixture(name);
        for (int round = 0; round < 1500; ++round) {
            std::string forged = file;
            char& byte = forged[56 + (random() % (file.size() - 56))];
            byte = static_cast<char>(byte >= '0' && byte <= '9' ? '0' + (random() % 10) : random());
            ++(survives(resealed(forged)) ? accepted : refused);
        }
    }
    CHECK(accepted > 100);
    CHECK(refused > 100);
}
