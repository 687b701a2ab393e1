#pragma once

#include "backends/src/backend.hpp"
#include "backends/src/compiler.hpp"
#include "backends/src/cuda/cuda.hpp"

#include <doctest/doctest.h>

#include <algorithm>

namespace lambent::testing {

using Words = std::vector<std::int32_t>;

inline backends::Driver& referee() {
    static backends::Driver* const driver = backends::check::discover().drivers.front().release();
    return *driver;
}

/// The first GPU, or null.
inline backends::Driver* first_gpu() {
    static backends::Driver* const driver = [] {
        backends::Discovery found = backends::cuda::discover();
        if (found.drivers.empty()) MESSAGE("the tests that need a GPU are skipped: ", found.absence);
        return found.drivers.empty() ? nullptr : found.drivers.front().release();
    }();
    return driver;
}

/// Runs a kernel whose first buffers start with these contents, and returns what they hold afterwards.
inline std::vector<Words> run(backends::Driver& driver, const jit::Kernel& kernel, std::vector<std::int64_t> size,
                              std::vector<Words> contents, const std::vector<std::uint64_t>& parameters = {}) {
    const auto program = driver.load(driver.assemble(backends::compiler_of(driver).compile(kernel)));
    const auto stream = driver.make_stream();
    const auto bytes = [&](std::size_t index) { return 4 * std::ssize(contents[index]); };
    std::vector<backends::Pointer> buffers(kernel.buffers.size());
    for (std::size_t index = 0; index < contents.size(); ++index) {
        buffers[index].memory = driver.allocate(bytes(index));
        stream->upload(buffers[index], contents[index].data(), bytes(index));
    }
    const jit::Source source{.name = "test", .sites = {{"test.cpp", 1}}, .messages = {}};
    backends::Launch launch{.program = program.get(), .parameters = parameters, .buffers = buffers, .source = &source};
    std::ranges::copy(size, launch.size.begin());
    stream->launch(launch);
    for (std::size_t index = 0; index < contents.size(); ++index) {
        stream->download(contents[index].data(), buffers[index], bytes(index));
    }
    stream->finish();
    for (std::size_t index = 0; index < contents.size(); ++index) driver.release(buffers[index].memory, bytes(index));
    return contents;
}

} // namespace lambent::testing
