#include "tests/backends/mock/cuda_driver.hpp"

#include "backends/src/cuda/driver/api.hpp"

#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <utility>

using namespace lambent::backends::cuda;

namespace {

struct State {
    mock_cuda::Controls controls;
    ContextHandle current = nullptr;                       ///< One more than its GPU's number.
    std::map<Address, std::pair<std::size_t, int>> blocks; ///< The size and the GPU of each.
    std::vector<std::function<void()>> work;               ///< Of all streams.
    std::size_t done = 0;
    std::vector<std::size_t> events{0}; ///< How much work each follows. A handle is an index.

    void run_until(std::size_t count) {
        while (done < count) work[done++]();
    }
};

State& state() {
    static auto* only = new State;
    return *only;
}

std::size_t& position_of(EventHandle event) { return state().events[reinterpret_cast<std::uintptr_t>(event)]; }

template <class T>
Result answer(T* place, std::type_identity_t<T> value) {
    *place = value;
    return Result::success;
}

} // namespace

mock_cuda::Controls& mock_cuda::controls() { return state().controls; }

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's
extern "C" {

Result cuGetErrorName(Result /*error*/, const char** /*name*/) { return Result::invalid_value; }
Result cuDeviceGetCount(int* count) { return answer(count, mock_cuda::gpu_count); }
Result cuDeviceGet(int* device, int ordinal) { return answer(device, ordinal); }
Result cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) { return answer(bytes, std::size_t{1} << 32); }

Result cuDeviceGetAttribute(int* value, DeviceAttribute which, int device) {
    switch (which) {
    case DeviceAttribute::capability_major: return answer(value, device == 0 ? 3 : 8);
    case DeviceAttribute::capability_minor: return answer(value, 0);
    case DeviceAttribute::compute_mode: return answer(value, device == 1 ? prohibited_compute_mode : 0);
    default: return answer(value, 1024);
    }
}

Result cuDevicePrimaryCtxRetain(ContextHandle* context, int device) {
    return answer(context, reinterpret_cast<ContextHandle>(std::intptr_t{device} + 1));
}
Result cuCtxGetCurrent(ContextHandle* context) { return answer(context, state().current); }
Result cuCtxSetCurrent(ContextHandle context) { return answer(&state().current, context); }

Result cuMemHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
    *memory = std::aligned_alloc(64, (bytes + 63) / 64 * 64);
    const auto gpu = static_cast<int>(reinterpret_cast<std::intptr_t>(state().current) - 1);
    state().blocks[reinterpret_cast<Address>(*memory)] = {bytes, gpu};
    return Result::success;
}

Result cuMemAlloc_v2(Address* address, std::size_t bytes) {
    void* memory = nullptr;
    cuMemHostAlloc(&memory, bytes, 0);
    return answer(address, reinterpret_cast<Address>(memory));
}

Result cuPointerGetAttribute(void* gpu, PointerAttribute /*which*/, Address address) {
    const auto next = state().blocks.upper_bound(address);
    if (next == state().blocks.begin()) return Result::invalid_value;
    const auto& [first, block] = *std::prev(next);
    return address < first + block.first ? answer(static_cast<int*>(gpu), block.second) : Result::invalid_value;
}

Result cuMemcpyHtoDAsync_v2(Address to, const void* from, std::size_t bytes, StreamHandle /*stream*/) {
    state().work.emplace_back([=] { std::memcpy(reinterpret_cast<void*>(to), from, bytes); });
    return Result::success;
}

Result cuLaunchKernel(FunctionHandle /*function*/, unsigned /*x*/, unsigned /*y*/, unsigned /*z*/, unsigned /*width*/,
                      unsigned /*height*/, unsigned /*depth*/, unsigned /*shared*/, StreamHandle /*stream*/,
                      void** /*parameters*/, void** keys_and_values) {
    if (*static_cast<std::size_t*>(keys_and_values[3]) != sizeof(Address)) return Result::success;
    const auto* table = reinterpret_cast<const std::uint64_t*>(*static_cast<Address*>(keys_and_values[1]));
    state().work.emplace_back([table] { state().controls.first_words.push_back(*table); });
    return Result::success;
}

Result cuStreamSynchronize(StreamHandle /*stream*/) {
    state().run_until(state().work.size());
    return static_cast<Result>(std::exchange(state().controls.next_error, 0));
}

Result cuCtxSynchronize() {
    ++state().controls.context_waits;
    return cuStreamSynchronize(nullptr);
}

Result cuEventCreate(EventHandle* event, unsigned /*flags*/) {
    state().events.push_back(0);
    return answer(event, reinterpret_cast<EventHandle>(state().events.size() - 1));
}
Result cuEventRecord(EventHandle event, StreamHandle /*stream*/) {
    return answer(&position_of(event), state().work.size());
}
Result cuStreamIsCapturing(StreamHandle /*stream*/, int* status) {
    *status = 0;
    return Result::success;
}
Result cuThreadExchangeStreamCaptureMode(CaptureMode* /*mode*/) { return Result::success; }
Result cuEventQuery(EventHandle event) {
    return position_of(event) <= state().done ? Result::success : Result::not_ready;
}
Result cuEventSynchronize(EventHandle event) {
    state().run_until(position_of(event));
    return Result::success;
}
}
// NOLINTEND(readability-identifier-naming)
