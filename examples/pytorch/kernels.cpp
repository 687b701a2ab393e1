// The kernels that in_place.py calls. Each function returns null, or the text of an error.

#include <lambent/dlpack.hpp>
#include <lambent/interop.hpp>
#include <lambent/lambent.hpp>

using namespace lambent;

namespace {

template <class Work>
const char* error_of(const Work& work) {
    thread_local std::string message;
    try {
        work();
        return nullptr;
    } catch (const std::exception& error) {
        message = error.what();
        return message.c_str();
    }
}

/// PyTorch's current stream, so that the kernel comes in order with PyTorch's own work.
Queue queue_for(Device device, CUstream_st* stream) {
    return device.info().is_gpu ? wrap_cuda_stream(stream, device) : device.queue();
}

} // namespace

/// Applies the Mish activation to a matrix of floats with any strides, in place. On success it owns the tensor.
extern "C" const char* mish(DLManagedTensor* tensor, CUstream_st* stream) {
    return error_of([&] {
        const auto x = from_dlpack<float, 2>(tensor);
        queue_for(x.device(), stream).launch(x.shape(), [&](Index i, Index j) {
            x(i, j) *= tanh(log1p(exp(x(i, j))));
        });
    });
}

/// Makes the matrix with the elements 1 / (i + j + 1), and gives it away.
extern "C" const char* hilbert(const char* device_name, int n, CUstream_st* stream, DLManagedTensor** tensor) {
    return error_of([&] {
        const Array<double, 2> h(uninitialized, {n, n}, Device(device_name));
        launch(h.shape(), [&](Index i, Index j) { h(i, j) = 1.0 / (i + j + 1); });
        *tensor = to_dlpack(h, queue_for(h.device(), stream));
    });
}
