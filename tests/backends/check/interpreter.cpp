#include "backends/src/backend.hpp"
#include "backends/src/compiler.hpp"
#include "jit/src/builder.hpp"

#include <lambent/error.hpp>

#include <doctest/doctest.h>

using namespace lambent;
using jit::Op;
using jit::Type;

namespace {

/// Each of 40 threads writes its number to shared memory, and outputs its mirror image's plus its warp neighbour's.
std::vector<int> run_mirror(bool with_barrier) {
    jit::Kernel kernel;
    kernel.block = {40, 1, 1};
    kernel.buffers = {{.space = jit::Space::global}, {.space = jit::Space::shared, .bytes = 160}};
    const jit::Access out{.buffer = 0, .alignment = 4, .scale = 4};
    const jit::Access tile{.buffer = 1, .alignment = 4, .scale = 4};
    jit::Builder code(kernel);
    const auto thread = code.emit(Op::thread_index, Type::i32);
    code.set_site(1);
    code.access(Op::store, Type::i32, tile, {thread, thread});
    if (with_barrier) code.emit(Op::barrier);
    code.set_site(2);
    const auto mirror = code.compute(Op::subtract, {code.integer(Type::i32, 39), thread});
    const auto image = code.access(Op::load, Type::i32, tile, {mirror});
    const auto neighbour = code.compute(Op::shuffle_xor, {thread, code.integer(Type::i32, 1)});
    code.access(Op::store, Type::i32, out, {thread, code.compute(Op::add, {image, neighbour})});

    const auto driver = std::move(backends::check::discover().drivers.front());
    const auto program = driver->load(backends::compiler_of(*driver).compile(kernel));
    const jit::Source source{.name = "mirror", .sites = {{"m.cpp", 1}, {"m.cpp", 5}, {"m.cpp", 7}}, .messages = {}};
    std::vector<int> result(40);
    const std::array<backends::Pointer, 2> buffers{{{result.data()}, {}}};
    const auto stream = driver->make_stream();
    stream->launch({.program = program.get(), .parameters = {}, .buffers = buffers, .source = &source});
    stream->finish();
    return result;
}

} // namespace

TEST_CASE("the interpreter runs IR directly, with a partial warp") {
    const std::vector<int> result = run_mirror(true);
    for (int thread = 0; thread < 40; ++thread) CHECK(result[thread] == 39 - thread + (thread ^ 1));
}

TEST_CASE("a read that comes before the write that it races with is a race") {
    CHECK_THROWS_WITH_AS(run_mirror(false),
                         "lambent: race on shared memory in kernel \"mirror\" at m.cpp:5\n"
                         "  write of byte 80 of an array, by thread 20 of block 0\n"
                         "  conflicts with the read at m.cpp:7, by thread 19 of block 0\n"
                         "  no sync_threads() lies between them",
                         KernelError);
}
