#include "backends/src/gpu/compiler/gpu.hpp"
#include "backends/src/gpu/threads.hpp"
#include "jit/src/passes/expand_support.hpp"
#include "jit/src/passes/packets.hpp"
#include "jit/src/passes/passes.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"
#include "tests/backends/cuda/support.hpp"

#include <algorithm>
#include <random>
#include <set>

using namespace lambent;
using namespace lambent::jit;
using namespace lambent::backends::gpu;
using testing::Words;

namespace {

constexpr int columns = 32; ///< Of the arrays, and of a Grid's block.
constexpr int rows = 8;
constexpr int cells = rows * columns;
constexpr int outputs = 4;
constexpr int margin = 8;

/// Writes a random kernel of 32-bit integers in which each item writes only cells of its own.
class Generator {
public:
    Generator(unsigned seed, bool is_grid, bool loops_apart = false)
        : random_(seed), out_(kernel_), loops_apart_(loops_apart) {
        kernel_.rank = is_grid ? 0 : 2;
        kernel_.small_extent = true;
        if (is_grid) kernel_.block = {columns, rows, 1};
        kernel_.buffers.assign(3, {.alignment = 16, .small = true});
        kernel_.buffers.push_back({.space = Space::shared, .alignment = 16, .bytes = 4 * cells});
        if (!is_grid) kernel_.buffers.pop_back();
        const Op index = is_grid ? Op::thread_index : Op::item_index;
        const Value x = out_.emit(index, Type::i32, {}, is_grid ? 0 : 1);
        const Value y = out_.emit(index, Type::i32, {}, is_grid ? 1 : 0);
        cell_ = out_.compute(Op::add, {compute_with(out_, Op::multiply, y, columns), x});
        values_ = {x, y, cell_, out_.integer(Type::i32, 3)};
        if (is_grid) exchange();
        for (int count = 0; count < 3; ++count) {
            statements(0);
            if (pick(3) == 0) early_exit();
            if (is_grid && pick(2) == 0) exchange();
        }
        store();
    }

    const Kernel& kernel() const { return kernel_; }

private:
    int pick(int count) { return static_cast<int>(random_() % count); }
    Value any() { return values_[pick(static_cast<int>(values_.size()))]; }
    static Access place(std::uint32_t buffer, int offset) { return {buffer, 4, 4, 4 * offset}; }

    Value condition() {
        const Value low_bits = compute_with(out_, Op::bit_and, any(), 31);
        return compute_with(out_, Op::less, low_bits, pick(32));
    }

    void store() { out_.access(Op::store, Type::i32, place(1, (pick(outputs) * cells) + 1), {cell_, any()}); }

    void statements(int depth) {
        constexpr std::array operations{Op::add, Op::subtract, Op::multiply, Op::bit_xor, Op::min};
        for (int count = 2 + pick(4); count > 0; --count) {
            switch (pick(depth < 3 ? 9 : 6)) {
            case 0: values_.push_back(out_.access(Op::load, Type::i32, place(0, pick(margin)), {cell_})); break;
            case 1: {
                const Value shifted = compute_with(out_, Op::add, compute_with(out_, Op::bit_and, any(), 63), -9);
                const Value index = out_.compute(Op::add, {out_.integer(Type::i32, 9 + pick(99)), shifted});
                values_.push_back(out_.access(Op::load, Type::i32, place(0, 0), {index}));
                break;
            }
            case 2: out_.access(Op::store, Type::i32, place(2, margin), {cell_, any()}); break;
            case 3: store(); break;
            case 4: {
                const Value index = compute_with(out_, Op::bit_and, any(), margin - 1);
                out_.access(Op::atomic_add, Type::i32, place(2, 0), {index, any()});
                break;
            }
            case 5: {
                const Op op = operations[pick(operations.size())];
                values_.push_back(out_.compute(op, {any(), any()}));
                break;
            }
            case 6: loop(depth); break;
            default: branch(depth);
            }
        }
    }

    void branch(int depth) {
        const std::array slots{out_.new_slot(), out_.new_slot()};
        out_.emit(Op::begin_if, Type::none, {condition()});
        for (const Op closer : {Op::begin_else, Op::end}) {
            const std::size_t visible = values_.size();
            statements(depth + 1);
            for (const std::uint32_t slot : slots) out_.feed(slot, any());
            values_.resize(visible);
            out_.emit(closer);
        }
        for (const std::uint32_t slot : slots) values_.push_back(out_.phi(slot, Type::i32));
    }

    void loop(int depth) {
        const std::array slots{out_.new_slot(), out_.new_slot(), out_.new_slot(), out_.new_slot()};
        const std::size_t visible = values_.size();
        // Some counters run up to the largest integer, where a careless limit would wrap.
        const std::int64_t start = std::array<std::int64_t, 4>{0, -7, INT32_MIN, INT32_MAX - 40}[pick(4)];
        Value first = out_.integer(Type::i32, start);
        Value bound = out_.integer(Type::i32, start + (loops_apart_ ? pick(24) : 2));
        Value step = out_.integer(Type::i32, 1 + pick(4));
        if (loops_apart_ && pick(2) == 0)
            bound = out_.compute(Op::add, {bound, compute_with(out_, Op::bit_and, any(), 5)});
        if (loops_apart_ && pick(2) == 0)
            step = out_.compute(Op::add, {step, compute_with(out_, Op::bit_and, any(), 1)});
        if (loops_apart_ && pick(2) == 0)
            first = out_.compute(Op::add, {first, compute_with(out_, Op::bit_and, any(), 1)});
        const bool tests_last = loops_apart_ && pick(2) == 0;
        out_.feed(slots[0], first);
        out_.feed(slots[1], cell_);
        out_.feed(slots[2], any());
        const Value region = out_.emit(Op::begin_loop);
        const std::array carried{out_.phi(slots[0], Type::i32), out_.phi(slots[1], Type::i32),
                                 out_.phi(slots[2], Type::i32)};
        values_.insert(values_.end(), carried.begin(), carried.end());
        if (loops_apart_ && pick(2) == 0) values_.push_back(out_.access(Op::load, Type::i32, place(0, 1), {cell_}));
        if (tests_last) statements(depth + 1);
        const Op comparison = pick(3) == 0 ? Op::less : Op::less_equal;
        out_.emit(Op::begin_if, Type::none, {out_.compute(comparison, {bound, carried[0]})});
        out_.feed(slots[3], any());
        out_.emit(Op::leave, Type::none, {region});
        out_.emit(Op::end);
        if (!tests_last) statements(depth + 1);
        const std::array next{out_.compute(Op::add, {carried[0], step}), compute_with(out_, Op::add, carried[1], 5),
                              any()};
        for (std::size_t index = 0; index < next.size(); ++index) out_.feed(slots[index], next[index]);
        out_.emit(Op::end);
        values_.resize(visible);
        values_.push_back(out_.phi(slots[3], Type::i32));
    }

    void early_exit() {
        out_.emit(Op::begin_if, Type::none, {condition()});
        if (pick(2) == 0) out_.emit(Op::begin_else);
        store();
        out_.emit(Op::exit);
        out_.emit(Op::end);
    }

    void exchange() {
        out_.access(Op::store, Type::i32, place(3, 0), {cell_, any()});
        out_.emit(Op::barrier);
        const Value other = compute_with(out_, Op::bit_xor, cell_, pick(cells));
        values_.push_back(out_.access(Op::load, Type::i32, place(3, 0), {other}));
        out_.emit(Op::barrier);
    }

    std::mt19937 random_;
    Kernel kernel_;
    Builder out_;
    bool loops_apart_;
    Value cell_ = no_value;
    std::vector<Value> values_;
};

std::vector<Words> starting_contents() {
    Words input(cells + margin);
    std::ranges::generate(input, std::mt19937(7));
    return {input, Words((outputs * cells) + 1, -1), Words(margin + cells)};
}

} // namespace

TEST_CASE("packets keep the results of random kernels") {
    const std::vector<Words> contents = starting_contents();
    for (unsigned seed = 0; seed < 160; ++seed) {
        const bool is_grid = seed % 2 == 0;
        const Packet packet{
            .axis = static_cast<int>(seed / 2 % 2), .width = seed / 8 % 2 == 0 ? 4 : 2, .adjacent = seed / 4 % 2 == 0};
        const Kernel kernel = Generator(seed, is_grid).kernel();
        INFO("seed ", seed);
        REQUIRE(can_pack(kernel, packet));
        Kernel packed = kernel;
        pack(packed, packet);
        verify(packed, "pack");

        const std::vector<std::int64_t> size =
            is_grid ? std::vector<std::int64_t>{1} : std::vector<std::int64_t>{7, 27};
        std::vector<std::int64_t> threads = size;
        std::vector<std::uint64_t> parameters;
        if (!is_grid) {
            const Threads covered({7, 27}, {.rank = 2, .packet_items = packet.width, .packet_axis = packet.axis});
            threads.assign(covered.counts.begin(), covered.counts.begin() + 2);
            parameters.push_back(covered.packets);
        }
        const auto expected = testing::run(testing::referee(), kernel, size, contents);
        REQUIRE(testing::run(testing::referee(), packed, threads, contents, parameters) == expected);
        if (seed % 5 == 0 && testing::first_gpu() != nullptr) {
            REQUIRE(testing::run(*testing::first_gpu(), packed, threads, contents, parameters) == expected);
        }
    }
}

TEST_CASE("unrolling keeps the results of random kernels") {
    const std::vector<Words> contents = starting_contents();
    std::array<int, 3> kinds{};
    for (unsigned seed = 0; seed < 120; ++seed) {
        const Kernel kernel = Generator(seed, false, true).kernel();
        Kernel unrolled = kernel;
        const std::map<Value, Unrolling> chosen = choose_loops(kernel, whole_loops);
        unroll(unrolled, chosen);
        CHECK((unrolled.code.size() > kernel.code.size()) != chosen.empty());
        split_narrow_offsets(unrolled);
        INFO("seed ", seed);
        verify(unrolled, "unroll");
        for (const auto& [begin, loop] : chosen) ++kinds[loop.is_whole ? 0 : loop.is_exact() ? 1 : 2];
        const auto expected = testing::run(testing::referee(), kernel, {2, 9}, contents);
        REQUIRE(testing::run(testing::referee(), unrolled, {2, 9}, contents) == expected);
        if (seed % 4 == 0 && testing::first_gpu() != nullptr) {
            REQUIRE(testing::run(*testing::first_gpu(), kernel, {2, 9}, contents) == expected);
        }
    }
    for (const int loops : kinds) CHECK(loops > 2);
}

TEST_CASE("members part at a barrier that only their indices cross") {
    const auto tally = [](const std::string& added) {
        return parse(R"(kernel "" block=128,1,1
            buffer 0 global alignment=16 small
            buffer 1 global alignment=16 small
            buffer 2 shared alignment=16 bytes=512
            %t = thread_index i32 axis=0
            %last = constant i32 127
            %mirror = subtract i32 %last %t
            %own = load i32 %t buffer=0 scale=4 alignment=4
            store %t %own buffer=2 scale=4 alignment=4
            barrier
            %other = load i32 %mirror buffer=2 scale=4 alignment=4
            %old = atomic_add i32 %t )" +
                     added + " buffer=1 scale=4 alignment=4");
    };
    CHECK(find_fresh_start(tally("%own"), 7) == no_value);
    Kernel kernel = tally("%other");
    const Value barrier = find_fresh_start(kernel, 7);
    REQUIRE(barrier == 5);
    pack(kernel, {.width = 4, .parting = barrier});
    verify(kernel, "pack");
    CHECK(print(kernel).find("buffer=1 scale=4 offset=128") != std::string::npos);
    const Words input(starting_contents()[0]);
    const Words mirrored(input.rend() - 128, input.rend());
    CHECK(testing::run(testing::referee(), kernel, {1}, {input, Words(128)})[1] == mirrored);
}

TEST_CASE("threads that could wait for each other, or loop apart, are not packed") {
    const auto packs = [](const std::string& code) {
        const Kernel kernel =
            parse("kernel \"\" block=64,1,1\nbuffer 0 global\n%t = thread_index i32 axis=0\n%k = constant i32 5\n"
                  "%some = less bool %t %k\n" +
                  code);
        return can_pack(kernel, {.width = 2});
    };
    CHECK(packs("begin_if %some\nexit\nend\nbarrier\n"));
    CHECK_FALSE(packs("begin_if %some\nbegin_if %some\nexit\nend\nend\n"));
    CHECK_FALSE(packs("%l = begin_loop\nbegin_if %some\nleave %l\nend\nend\n"));
    CHECK_FALSE(packs("%v = atomic_load i32 %k buffer=0 scale=4 alignment=4\n"));
    CHECK_FALSE(packs("%v = ballot u32 %some\n"));
}

TEST_CASE("every schedule of a kernel gives the same results") {
    const std::vector<Words> contents = starting_contents();
    const auto compiler = backends::make_compiler("cuda", "sm_90");
    std::set<std::string> seen;
    for (unsigned seed = 0; seed < 30; ++seed) {
        const Kernel kernel = Generator(seed, true, seed % 3 == 0).kernel();
        const auto expected = testing::run(testing::referee(), kernel, {1}, contents);
        for (const Schedule& schedule : compiler->schedules(kernel)) {
            INFO("seed ", seed, ": ", print(schedule));
            REQUIRE(schedule_in(figures_of(schedule)) == schedule);
            REQUIRE(testing::run(testing::referee(), apply_schedule(kernel, schedule).kernel, {1}, contents) ==
                    expected);
            seen.insert(print(schedule));
        }
    }
    CHECK(seen.contains("width=1"));
    CHECK(seen.contains("apart=1 axis=1 tile=2 unroll=16 width=4"));
}

TEST_CASE("threads cover every extent, and a narrow one wastes few") {
    const Triple limits{1024, 1024, 64};
    std::mt19937 random(3);
    for (int round = 0; round < 2000; ++round) {
        const int rank = 1 + static_cast<int>(random() % max_rank);
        std::array<std::int64_t, max_rank> extent{1, 1, 1, 1, 1, 1};
        for (std::int64_t& length : std::span(extent).first(rank))
            length = 1 + (random() % (random() % 2 == 0 ? 5 : 700));
        const int axis = static_cast<int>(random() % rank);
        const Threads threads(extent, {.rank = rank, .packet_items = 4, .packet_axis = axis});
        REQUIRE(threads.counts[axis] + (3 * threads.packets) == extent[axis]);
        const auto [x, y, z] = threads.block({32, 8, 1}, limits, 1024);
        const std::int64_t all = threads.along[0] * threads.along[1] * std::min(threads.along[2], limits[2]);
        REQUIRE(x * y * z <= 256);
        REQUIRE(2 * x * y * z > std::min<std::int64_t>(all, 256));
        REQUIRE((x <= threads.along[0] && y <= threads.along[1] && z <= 64));
    }
    CHECK(Threads({100'000, 3}, {.rank = 2}).block({32, 8, 1}, limits, 1024) == Triple{3, 80, 1});
}
