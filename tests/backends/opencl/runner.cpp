#include "tests/backends/opencl/runner.hpp"

#include "backends/src/backend.hpp"
#include "backends/src/compiler.hpp"
#include "backends/src/opencl/opencl.hpp"
#include "jit/src/verify.hpp"

#include <algorithm>

namespace lambent::testing {

Job over_extent(const std::vector<std::int64_t>& extent) {
    Job job;
    job.kernel.rank = static_cast<int>(extent.size());
    std::ranges::copy(extent, job.size.begin());
    return job;
}

Job over_grid(std::int64_t blocks, const std::array<int, 3>& block) {
    Job job;
    job.kernel.block = block;
    job.size[0] = blocks;
    return job;
}

jit::Access add_global(Job& job, Bytes contents, jit::Type type) {
    const auto size = static_cast<std::uint32_t>(jit::size_of(type));
    job.arrays.push_back(std::move(contents));
    job.kernel.buffers.push_back({.space = jit::Space::global, .alignment = 16});
    return {.buffer = static_cast<std::uint32_t>(job.arrays.size() - 1), .alignment = size, .scale = size};
}

backends::Driver& check_driver() {
    static const auto* const found = new backends::Discovery(backends::check::discover());
    return *found->drivers.front();
}

backends::Driver* opencl_driver() {
    static const auto* const found = new backends::Discovery(backends::opencl::discover());
    return found->drivers.empty() ? nullptr : found->drivers.front().get();
}

std::vector<Bytes> run(backends::Driver& driver, const Job& job, const backends::Executable& binary) {
    constexpr std::int64_t offset = 16;
    const auto program = driver.load(binary);
    const auto stream = driver.make_stream();
    std::vector<backends::Pointer> buffers(job.kernel.buffers.size());
    std::vector<Bytes> arrays = job.arrays;
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        buffers[index] = {driver.allocate(offset + std::ssize(arrays[index])), offset};
        stream->upload(buffers[index], arrays[index].data(), std::ssize(arrays[index]));
    }
    const jit::Source source{.name = job.kernel.name, .sites = {{"test.cpp", 1}}, .messages = {}};
    stream->launch({program.get(), job.size, job.parameters, buffers, &source});
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        stream->download(arrays[index].data(), buffers[index], std::ssize(arrays[index]));
    }
    stream->finish();
    for (std::size_t index = 0; index < arrays.size(); ++index) {
        driver.release(buffers[index].memory, offset + std::ssize(arrays[index]));
    }
    return arrays;
}

std::vector<Bytes> run(backends::Driver& driver, const Job& job) {
    jit::verify(job.kernel, "the test");
    return run(driver, job, backends::compiler_of(driver).compile(job.kernel));
}

} // namespace lambent::testing
