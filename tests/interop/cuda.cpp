// CUDA's handles, from a program that uses NVIDIA's driver itself.

#include "tests/support/support.hpp"

#include <lambent/interop.hpp>

#include <dlfcn.h>

using namespace lambent;
using namespace lambent::test;

namespace {

/// Calls the driver by name, so that the tests build without the toolkit.
template <class... Arguments>
void driver(const char* name, Arguments... arguments) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    void* function = dlsym(library, name);
    INFO(std::string(name));
    REQUIRE(function != nullptr);
    REQUIRE(reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0);
}

void* current_context() {
    void* context = nullptr;
    driver("cuCtxGetCurrent", &context);
    return context;
}

/// Makes the primary context current while it lives, as the CUDA runtime would.
struct PrimaryContext {
    PrimaryContext() {
        void* context = nullptr;
        driver("cuDevicePrimaryCtxRetain", &context, 0);
        driver("cuCtxSetCurrent", context);
    }
    ~PrimaryContext() { driver("cuCtxSetCurrent", nullptr); }
};

std::vector<int> read(CUstream_st* stream, const int* from, std::size_t count) {
    std::vector<int> values(count);
    driver("cuMemcpyDtoHAsync_v2", values.data(), from, count * sizeof(int), stream);
    driver("cuStreamSynchronize", stream);
    return values;
}

void add_indices(const Queue& queue, const Array<int>& values) {
    queue.launch(values.size(), [&](Index i) { values[i] += cast<int>(i); });
}

} // namespace

TEST_SUITE_BEGIN("cuda");

TEST_CASE("a kernel runs between the caller's calls, on the caller's stream and memory") {
    const PrimaryContext primary;
    int* memory = nullptr;
    CUstream_st* own = nullptr;
    driver("cuMemAlloc_v2", &memory, 5 * sizeof(int));
    driver("cuStreamCreate", &own, 1U);
    for (CUstream_st* stream : {own, static_cast<CUstream_st*>(nullptr)}) {
        const Queue queue = wrap_cuda_stream(stream);
        CHECK(cuda_stream(queue) == stream);
        driver("cuMemsetD32Async", memory, 7U, std::size_t{5}, stream);
        add_indices(queue, wrap_cuda_pointer(memory + 1, 4));
        CHECK(read(stream, memory, 5) == std::vector{7, 7, 8, 9, 10});
    }
    driver("cuStreamDestroy_v2", own);
    driver("cuMemFree_v2", memory);
}

TEST_CASE("an array's pointer is ready for the caller's calls") {
    const PrimaryContext primary;
    const Queue other;
    const Array<int> values(1 << 26);
    add_indices(values.device().queue(), values);
    CHECK(read(cuda_stream(other), cuda_pointer(values.slice({-2, {}}), other), 1)[0] == (1 << 26) - 2);
    values.fill(3);
    CHECK(read(cuda_stream(other), cuda_pointer(values) + (1 << 26) - 1, 1)[0] == 3);
}

TEST_CASE("the caller's current context stays as it was, and its streams are refused") {
    const auto work = [] {
        const Array<int> values(4);
        add_indices(Queue(), values);
        CHECK(values.read(3) == 3);
    };
    work();
    CHECK(current_context() == nullptr);

    void* own = nullptr;
    CUstream_st* stream = nullptr;
    driver("cuCtxCreate_v2", &own, 0U, 0);
    driver("cuStreamCreate", &stream, 1U);
    work();
    CHECK_HAS(message_of<Error>([&] { wrap_cuda_stream(stream); }), "belongs to another context");
    CHECK(current_context() == own);
    driver("cuCtxDestroy_v2", own);
}

TEST_CASE("pointers and streams that cannot work are errors that say why") {
    std::array<int, 4> host{};
    CHECK_HAS(message_of<Error>([&] { wrap_cuda_pointer(host.data(), 4); }), "not CUDA memory");
    CHECK_HAS(message_of<Error>([] { wrap_cuda_stream(reinterpret_cast<CUstream_st*>(2)); }), "cudaStreamPerThread");
    CHECK_HAS(message_of<Error>([&] { wrap(host, Device("cuda")); }), "works only on cpu or check, not on cuda");
}

TEST_SUITE_END();
