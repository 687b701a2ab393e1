// The cuda back end on the stand-in for NVIDIA's driver.

#include "runtime/src/interop/dlpack_types.hpp"
#include "tests/backends/mock/cuda_driver.hpp"
#include "tests/support/support.hpp"

#include <lambent/dlpack.hpp>
#include <lambent/interop.hpp>

#include <algorithm>

using namespace lambent;
using namespace lambent::test;
using mock_cuda::controls;

TEST_CASE("a GPU that runs no kernel is not preferred, and says what to do when it is named") {
    CHECK(Device::preferred().name() == "cuda:2");
    const Array<int> values(uninitialized, 1, Device("cuda:0"));
    CHECK_HAS(message_of<DeviceError>([&] { launch(1, [&](Index i) { values[i] = 1; }); }), "LAMBENT_DEVICE=cpu");
}

TEST_CASE("each queued launch finds its own arguments in the table") {
    const Device gpu("cuda:2");
    std::vector<Array<int>> arrays;
    std::vector<std::uint64_t> addresses;
    while (arrays.size() < 600) {
        addresses.push_back(reinterpret_cast<std::uintptr_t>(cuda_pointer(arrays.emplace_back(uninitialized, 1, gpu))));
    }
    addresses.resize(100);
    for (std::size_t turn = 0; turn < addresses.size(); ++turn) {
        launch(1, [&](Index i) {
            for (const Array<int>& array : arrays) array[i] = 1;
        });
        std::ranges::rotate(arrays, arrays.begin() + 1);
    }
    gpu.wait();
    CHECK(controls().first_words == addresses);
}

TEST_CASE("an error after which CUDA cannot go on ruins its device, and another error does not") {
    int gpu = 4;
    for (const int error : {226, 721, 810, 911, 701}) {
        CAPTURE(error);
        const Device device("cuda:" + std::to_string(gpu++));
        const Array<int> values(1, device);
        controls().next_error = error;
        CHECK_HAS(message_of<DeviceError>([&] { device.wait(); }), "CUDA error " + std::to_string(error));
        CHECK_HAS(message_of<DeviceError>([&] { Array<int>(1000, device); }),
                  error == 701 ? "nothing was thrown" : "has failed, and its arrays are lost");
    }
}

TEST_CASE("a managed tensor arrives on the GPU that it was allocated for") {
    DLManagedTensor* tensor = to_dlpack(Array<float>(4, Device("cuda:3")));
    tensor->dl_tensor.device = {kDLCUDAManaged, 0};
    CHECK(from_dlpack<float>(tensor).device().name() == "cuda:3");
}

TEST_CASE("the deleter of a tensor that went out without a queue waits for its consumer's work") {
    const Array<float> values(4, Device("cuda:3"));
    for (const bool has_queue : {false, true}) {
        DLManagedTensor* tensor = has_queue ? to_dlpack(values, values.device().queue()) : to_dlpack(values);
        controls().context_waits = 0;
        tensor->deleter(tensor);
        CHECK(controls().context_waits == (has_queue ? 0 : 1));
    }
}
