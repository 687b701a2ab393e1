#include "backends/src/compiler.hpp"
#include "backends/src/cuda/compiler/nvptx.hpp"
#include "jit/src/builder.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"
#include "tests/backends/cuda/support.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

using namespace lambent;
using namespace lambent::jit;
using namespace lambent::backends;
using doctest::Contains;

namespace {

bool has_ptxas() {
    static const bool found = [] {
        const bool works = std::system("ptxas --version >/dev/null 2>&1") == 0; // NOLINT(bugprone-command-processor)
        if (!works) MESSAGE("PTX is not assembled, because ptxas is not on the PATH");
        return works;
    }();
    return found;
}

/// The kernel's PTX, which the assembler must accept if there is one.
std::string ptx_of(const Kernel& kernel, std::string_view target = "sm_90") {
    verify(kernel, "a test");
    std::string ptx = cuda::make_compiler(target)->compile(kernel).code;
    if (has_ptxas()) {
        FILE* assembler = popen("ptxas -O1 -arch=sm_90 -o /dev/null -", "w"); // NOLINT(bugprone-command-processor)
        std::fputs(ptx.c_str(), assembler);
        CHECK(pclose(assembler) == 0);
    }
    return ptx;
}

/// A kernel that stores `%r`, which `code` works out from the floats `%a` and `%b`.
Kernel map_kernel(std::string_view code, std::string_view facts = "alignment=16", std::string_view math = "standard") {
    return parse(fmt::format(R"(kernel "map" math={2} rank=1 small_extent fills_device
        buffer 0 global {1} small
        buffer 1 global {1} small
        buffer 2 global {1} small
        %i = item_index i32 axis=0
        %a = load f32 %i buffer=1 scale=4 alignment=4
        %b = load f32 %i buffer=2 scale=4 alignment=4
        {0}
        store %i %r buffer=0 scale=4 alignment=4)",
                             code, facts, math));
}

int count(std::string_view text, std::string_view word) {
    int found = 0;
    for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) ++found;
    return found;
}

/// Each operation of these typings on each type that it takes, with operands from memory and the result stored.
Kernel every_operation(bool from_library) {
    Kernel kernel;
    kernel.block = {64, 1, 1};
    kernel.buffers = {{.alignment = 8}, {.space = Space::shared, .alignment = 16, .bytes = 512}};
    Builder out(kernel);
    const Value thread = out.emit(Op::thread_index, Type::i32);
    std::int64_t offset = 0;
    const auto next = [&] { return Access{0, 8, 8, offset += 512}; };
    const auto load = [&](Type type) { return out.access(Op::load, type, next(), {thread}); };
    const auto keep = [&](Value value) {
        if (info(kernel[value].op).typing == Typing::several)
            value = out.emit(Op::result, kernel[value].type, {value}, 1);
        if (out.type_of(value) == Type::boolean) value = out.emit(Op::ballot, Type::u32, {value});
        if (out.type_of(value) != Type::none) out.access(Op::store, Type::none, next(), {thread, value});
    };
    for (const Type type : {Type::i32, Type::u32, Type::i64, Type::u64, Type::f32, Type::f64}) {
        for (std::size_t row = 0; row < op_table.size(); ++row) {
            const auto op = static_cast<Op>(row);
            const Typing typing = info(op).typing;
            const bool on_reals = typing == Typing::real || typing == Typing::inexact;
            const bool on_integers = typing == Typing::integer || typing == Typing::bits || typing == Typing::several ||
                                     (op >= Op::atomic_and && op <= Op::atomic_compare_exchange);
            const bool in_library = typing == Typing::inexact || op == Op::fmod || op == Op::remainder;
            if (typing == Typing::special || (is_real(type) ? on_integers : on_reals)) continue;
            if (in_library != from_library || (op >= Op::vary && op <= Op::weigh)) continue;

            Instruction instruction{.op = op, .type = typing == Typing::compare ? Type::boolean : type};
            for (Value& operand : instruction.inputs()) operand = load(type);
            if (typing == Typing::shuffle) instruction.operands[1] = out.integer(Type::i32, 1);
            if (typing == Typing::memory) {
                if (op == Op::store || op == Op::atomic_store) instruction.type = Type::none;
                instruction.operands[0] = thread;
                instruction.access = {1, 8, 8, 0};
                keep(out.append(instruction));
                instruction.access = next();
            }
            keep(out.append(instruction));
        }
        if (from_library) continue;
        for (const Type to : {Type::boolean, Type::i8, Type::u16, Type::u32, Type::i64, Type::f32, Type::f64}) {
            keep(out.cast(to, load(type)));
        }
    }
    for (const Op op : {Op::to_half, Op::to_bfloat16}) keep(out.emit(op, Type::u16, {load(Type::f32)}));
    keep(out.emit(Op::from_half, Type::f32, {load(Type::u16)}));
    for (const Op op : {Op::fence, Op::barrier, Op::warp_barrier}) out.emit(op);
    return kernel;
}

} // namespace

TEST_CASE("every operation becomes PTX, for old GPUs too") {
    for (const char* target : {"sm_50", "sm_75", "sm_90"}) {
        CHECK(count(ptx_of(every_operation(false), target), fmt::format(".target {}\n", target)) == 1);
    }
}

TEST_CASE("every math function comes from libdevice") {
    if (cuda::libdevice().path.empty()) {
        CHECK_THROWS_WITH_AS(ptx_of(map_kernel("%r = sin f32 %a")),
                             Contains("on CUDA, sinf needs the math library libdevice"), DeviceError);
        MESSAGE("skipped: ", cuda::libdevice().absence);
        return;
    }
    CHECK(count(ptx_of(every_operation(true)), ".extern") == 0);
    CHECK(count(ptx_of(map_kernel("%r = sin f32 %a", "alignment=4", "fast")), "sin.approx") > 0);
}

TEST_CASE("a wrong LAMBENT_LIBDEVICE is named") {
    setenv("LAMBENT_LIBDEVICE", "/dev/null", 1);
    const cuda::Libdevice found = cuda::find_libdevice();
    unsetenv("LAMBENT_LIBDEVICE");
    CHECK(found.path.empty());
    CHECK(found.absence == R"(LAMBENT_LIBDEVICE must name the file libdevice.10.bc, but is "/dev/null")");
}

TEST_CASE("sums and products carry a rounding mode, which keeps the assembler from fusing them") {
    const std::string ptx = ptx_of(map_kernel("%p = multiply f32 %a %b\n%s = add f32 %p %a\n%q = sqrt f32 %s\n"
                                              "%r = divide f32 %q %b"));
    CHECK(count(ptx, "fma") == 0);
    for (const char* word : {"mul.rn.f32", "add.rn.f32", "sqrt.rn.f32", "div.rn.f32"}) CHECK(count(ptx, word) > 0);
}

TEST_CASE("launch facts decide the width and kind of accesses") {
    const std::string_view sum = "%r = add f32 %a %b";
    const std::string apart = ptx_of(map_kernel(sum));
    CHECK(count(apart, "ld.global.nc.v4") == 2);
    CHECK(count(apart, "st.global.v4") == 1);
    CHECK(count(ptx_of(map_kernel(sum, "alignment=16 aliased")), ".nc") == 0);
    CHECK(count(ptx_of(map_kernel(sum, "alignment=4")), ".v4") == 0);
}

TEST_CASE("a GPU newer than LLVM gets the newest target that LLVM has") {
    const std::string ptx = cuda::make_compiler("sm_990")->compile(map_kernel("%r = add f32 %a %b")).code;
    const std::size_t target = ptx.find(".target sm_");
    REQUIRE(target != std::string::npos);
    CHECK(std::stoi(ptx.substr(target + 11)) >= 90);
    CHECK(std::stoi(ptx.substr(target + 11)) < 990);
}

TEST_CASE("a target that cannot be served says so") {
    CHECK_THROWS_WITH_AS(cuda::make_compiler("x86"),
                         R"(lambent: the cuda back end needs a target such as "sm_90", not "x86")", Error);
    CHECK_THROWS_WITH_AS(cuda::make_compiler("sm_35")->compile(map_kernel("%r = add f32 %a %b")),
                         "lambent: CUDA needs a GPU of compute capability 5.0 or later, but this one has 3.5; choose "
                         "another device, as with LAMBENT_DEVICE=cpu",
                         DeviceError);
    CHECK(cuda::make_compiler(cuda::make_compiler("sm_90")->target())->target().starts_with("sm_90 libdevice="));
}

TEST_CASE("shared memory past 48 KiB is given at launch") {
    Kernel kernel = every_operation(false);
    kernel.buffers[1].bytes = 100 << 10;
    CHECK(count(ptx_of(kernel), ".extern .shared") == 1);
}

TEST_CASE("the shared memory that a launch asks for includes the gap before an aligned buffer") {
    Kernel kernel = every_operation(false);
    kernel.buffers[1].bytes = 100;
    kernel.buffers.push_back({.space = Space::shared, .alignment = 512, .bytes = 64 << 10, .small = true});
    CHECK(cuda::make_compiler("sm_90")->compile(kernel).figure("shared_bytes") == 512 + (64 << 10));
}

TEST_CASE("600 arrays reach a kernel through one pointer") {
    Kernel kernel;
    kernel.rank = 1;
    kernel.buffers.assign(600, {.alignment = 4});
    Builder out(kernel);
    const Value item = out.emit(Op::item_index, Type::i64);
    out.access(Op::store, Type::none, {599, 4, 4, 0}, {item, out.integer(Type::i32, 1)});
    CHECK(count(ptx_of(kernel), ".param .u64") == 1);
}

TEST_CASE("a kernel's name stays out of the syntax of PTX") {
    Kernel kernel = map_kernel("%r = add f32 %a %b");
    kernel.name = "a\"\n}/\x1b";
    CHECK(count(ptx_of(kernel), ".entry lambent_a_____(") == 1);
}

TEST_CASE("a load whose index comes from its own neighbour is not merged with it") {
    // The index is always 0, which only the code generator finds out.
    const std::string ptx = ptx_of(parse(R"(kernel "chase" math=standard rank=1 small_extent
        buffer 0 global alignment=16 small
        buffer 1 global alignment=16 small
        %i = item_index i32 axis=0
        %zero = constant i32 0
        %six = constant u32 6
        %top = constant u32 31
        %link = load u32 %zero buffer=1 scale=4 offset=4 alignment=4
        %byte = load u8 %i buffer=0 scale=1 alignment=1
        %wide = cast u32 %byte
        %even = multiply u32 %wide %six
        %high = shift_left u32 %link %top
        %product = multiply u32 %even %high
        %index = cast i32 %product
        %found = load u32 %index buffer=1 scale=4 alignment=16
        store %i %found buffer=0 scale=4 alignment=4)"));
    CHECK(count(ptx, "ld.global.nc.b32") > 0);
    CHECK(count(ptx, ".v2") == 0);
}

TEST_CASE("the members of a node that another node names are loaded together") {
    const std::string ptx = ptx_of(parse(R"(kernel "tree" math=standard rank=1 small_extent
        buffer 0 global alignment=16 small
        buffer 1 global alignment=16 small
        %i = item_index i32 axis=0
        %child = load i32 %i buffer=1 scale=8 alignment=8
        %left = load i32 %child buffer=1 scale=8 alignment=8
        %right = load i32 %child buffer=1 scale=8 offset=4 alignment=4
        %sum = add i32 %left %right
        store %i %sum buffer=0 scale=4 alignment=4)"));
    CHECK(count(ptx, "ld.global.nc.v2.b32") == 1);
}

TEST_CASE("a vote or a shuffle follows an idle instruction only in a kernel that takes a lock") {
    const std::string_view spin = R"(%loop = begin_loop
          %held = atomic_exchange i32 %zero %one buffer=1 scale=4 alignment=4
          %free = equal bool %held %zero
          begin_if %free
            leave %loop
          end
        end)";
    for (const std::string_view meeting : {"ballot u32 %c", "shuffle i32 %t %one"}) {
        const auto idle_instructions = [&](std::string_view first) {
            const Kernel kernel = parse(fmt::format(R"(kernel "lock" block=64,1,1
                buffer 0 global alignment=4 small
                buffer 1 global alignment=4 small
                %t = thread_index i32 axis=0
                %c = cast bool %t
                %zero = constant i32 0
                %one = constant i32 1
                {}
                atomic_store %zero %zero buffer=1 scale=4 alignment=4
                %r = {}
                store %t %r buffer=0 scale=4 alignment=4)",
                                                    first, meeting));
            return count(ptx_of(kernel), "pmevent");
        };
        CHECK(idle_instructions(spin) == 1);
        CHECK(idle_instructions("") == 0);
    }
}

TEST_CASE("a warp adds up its reals before an atomic sum to one element, unless the old value is used") {
    const auto shuffles = [](std::string_view index, std::string_view last) {
        const Kernel kernel = parse(fmt::format(R"(kernel "sum" block=64,1,1
            buffer 0 global alignment=4 small
            %t = thread_index i32 axis=0
            %zero = constant i32 0
            %x = cast f32 %t
            %old = atomic_add f32 {} %x buffer=0 scale=4 alignment=4
            {})",
                                                index, last));
        return count(ptx_of(kernel), "shfl.sync");
    };
    CHECK(shuffles("%zero", "") == 5);
    CHECK(shuffles("%t", "") == 0);
    CHECK(shuffles("%zero", "store %t %old buffer=0 scale=4 offset=4 alignment=4") == 0);
}
