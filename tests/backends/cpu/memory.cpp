#include "jit/src/text.hpp"
#include "tests/backends/cpu/harness.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

using namespace lambent;
using namespace lambent::testing;

namespace {

/// A page between two that fault.
class FencedPage {
public:
    FencedPage() : mapping_(mmap(nullptr, 3 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
        REQUIRE(mapping_ != MAP_FAILED);
        REQUIRE(mprotect(first(), bytes, PROT_READ | PROT_WRITE) == 0);
    }
    ~FencedPage() { munmap(mapping_, 3 * bytes); }
    FencedPage(const FencedPage&) = delete;
    FencedPage& operator=(const FencedPage&) = delete;

    std::byte* first() const { return static_cast<std::byte*>(mapping_) + bytes; }

    const std::int64_t bytes = sysconf(_SC_PAGESIZE);

private:
    void* mapping_;
};

/// Copies element `index`, which is `(item - 3) * stride`, if that is inside the array.
std::string guarded_copy(std::string_view type, int size, int stride, std::string_view disguise) {
    return fmt::format(R"(kernel "" rank=1
        parameter 0 i64
        buffer 0 global
        buffer 1 global
        %item = item_index i64
        %three = constant i64 3
        %stride = constant i64 {2}
        %shifted = subtract i64 %item %three
        %product = multiply i64 %shifted %stride
        %count = parameter i64 index=0
        %last = constant i64 {4}
        %plain = add i64 %product %last
        %zero = constant i64 0
        %huge = constant i64 1000000
        {3}
        %as_unsigned = cast u64 %index
        %limit = cast u64 %count
        %inside = less bool %as_unsigned %limit
        begin_if %inside
        %value = load {0} %index buffer=0 scale={1} alignment={1}
        store %index %value buffer=1 scale={1} alignment={1}
        end)",
                       type, size, stride, disguise, stride < 0 ? (sysconf(_SC_PAGESIZE) / size) - 1 : 0);
}

} // namespace

TEST_CASE("inactive lanes touch nothing beyond either end of an array") {
    struct Case {
        std::string_view type;
        int size, stride;
        std::string_view disguise = "%index = add i64 %plain %zero";
    };
    const FencedPage from;
    const FencedPage to;
    const Words noise = random_words(from.bytes / 4, 1);
    std::memcpy(from.first(), noise.data(), from.bytes);

    for (const Case& test : {Case{"u8", 1, 1}, Case{"u16", 2, -1}, Case{"f32", 4, 1}, Case{"u64", 8, 1},
                             Case{"u32", 4, -1}, Case{"u8", 1, 3}, Case{"u32", 4, 3}, Case{"f64", 8, 2},
                             Case{"u32", 4, 11}, Case{"u32", 4, 1, "%index = min i64 %plain %huge"},
                             Case{"u32", 4, 1, "%index = bit_xor i64 %plain %three"}}) {
        const std::string text = guarded_copy(test.type, test.size, test.stride, test.disguise);
        const std::int64_t count = from.bytes / test.size;
        std::vector<std::byte> expected(from.bytes);
        for (std::int64_t step = 0; step < count; step += std::abs(test.stride)) {
            const std::int64_t at = (test.stride < 0 ? count - 1 - step : step) * test.size;
            std::memcpy(&expected[at], from.first() + at, test.size);
        }
        for (const std::string& target : cpu_targets()) {
            INFO(target, "\n", text);
            std::memset(to.first(), 0, to.bytes);
            run(target, jit::parse(text), size_of({count + 9}), {from.first(), to.first()},
                {static_cast<std::uint64_t>(count)});
            CHECK(std::memcmp(to.first(), expected.data(), to.bytes) == 0);
        }
    }
}

TEST_CASE("a local array with members of two sizes is private to each thread, across a barrier") {
    expect_as_check(jit::parse(R"(kernel "" block=40,1,1
        buffer 0 global
        buffer 1 local alignment=16 bytes=32
        %thread = thread_index i32
        %word = load i32 %thread buffer=0 scale=4 alignment=4
        %three = constant i32 3
        %at = bit_and i32 %word %three
        %byte = cast u8 %thread
        store %at %word buffer=1 scale=8 alignment=4
        store %at %byte buffer=1 scale=8 offset=1 alignment=1
        barrier
        %mixed = load i32 %at buffer=1 scale=8 alignment=4
        store %thread %mixed buffer=0 scale=4 alignment=4)"),
                    size_of({1}), {random_words(40, 2)});
}

TEST_CASE("atomics lose no update, to one address or to many") {
    for (const std::string_view op : {"add", "min", "max", "and", "xor"}) {
        expect_as_check(jit::parse(fmt::format(R"(kernel "" rank=1
            buffer 0 global
            buffer 1 global
            %item = item_index i64
            %word = load i32 %item buffer=0 scale=4 alignment=4
            %seven = constant i32 7
            %eight = constant i32 8
            %bin = bit_and i32 %word %seven
            %a = atomic_{0} i32 %bin %word buffer=1 scale=4 alignment=4
            %some = less bool %bin %seven
            begin_if %some
            %b = atomic_{0} i32 %eight %word buffer=1 scale=4 alignment=4
            end)",
                                               op)),
                        size_of({20'003}), {random_words(20'003, 3), random_words(9, 4)});
    }
}

TEST_CASE("each lane of an atomic addition gets its own old value") {
    const jit::Kernel kernel = jit::parse(R"(kernel "" rank=1
        buffer 0 global
        buffer 1 global
        %zero = constant i32 0
        %one = constant i32 1
        %real_one = constant f32 1
        %ticket = atomic_add i32 %zero %one buffer=0 scale=4 alignment=4
        %ignored = atomic_add f32 %one %real_one buffer=0 scale=4 alignment=4
        store %ticket %one buffer=1 scale=4 alignment=4)");
    constexpr std::uint32_t count = 50'001;
    for (const std::string& target : cpu_targets()) {
        const auto arrays = result_of(target, kernel, size_of({count}), {Words(2), Words(count)});
        CHECK(arrays[0] == Words{count, std::bit_cast<std::uint32_t>(float{count})});
        CHECK(arrays[1] == Words(count, 1));
    }
}
