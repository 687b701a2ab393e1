#pragma once

// Arrays to and from DLPack, the format in which PyTorch, NumPy, JAX and CuPy share tensors without copies.

#include <lambent/queue.hpp>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace lambent {
namespace detail {

/// What the compiled code needs to know of an array's type.
struct TensorType {
    Scalar element;
    int rank;
    bool is_const;
};

template <class T, int Rank>
constexpr TensorType tensor_type_of() {
    using Element = std::remove_const_t<T>;
    static_assert(Number<Element>, "lambent: a DLPack tensor holds plain numbers; as<U>() reinterprets an Array");
    return {scalar_of<Element>(), Rank, std::is_const_v<T>};
}

Strided import_tensor(DLManagedTensor* tensor, TensorType type, Location location);
Strided import_tensor(DLManagedTensorVersioned* tensor, TensorType type, Location location);
void export_tensor(DLManagedTensor*& tensor, const Strided& array, TensorType type, const Queue* queue,
                   Location location);
void export_tensor(DLManagedTensorVersioned*& tensor, const Strided& array, TensorType type, const Queue* queue,
                   Location location);

template <class Tensor, class T, int Rank>
Tensor* tensor_of(const Array<T, Rank>& array, const Queue* queue, Location location) {
    static_assert(!std::is_const_v<T> || std::is_same_v<Tensor, DLManagedTensorVersioned>,
                  "lambent: only to_dlpack<DLManagedTensorVersioned> can say that an array is read-only");
    Tensor* tensor = nullptr;
    export_tensor(tensor, Inside::of(array), tensor_type_of<T, Rank>(), queue, location);
    return tensor;
}

} // namespace detail

/// Takes over a DLManagedTensor or DLManagedTensorVersioned with exactly this type and rank. The last array that names
/// it waits for its work, and then calls its deleter. If this throws, the tensor is still the caller's.
template <class T, int Rank = 1, class Tensor>
Array<T, Rank> from_dlpack(Tensor* tensor, detail::Location location = detail::here()) {
    return Array<T, Rank>(detail::import_tensor(tensor, detail::tensor_type_of<T, Rank>(), location));
}

/// A tensor that keeps the array's memory alive until its deleter is called. This waits for the work on the array.
/// On CUDA the deleter waits for the whole GPU, where the consumer may still have work queued.
template <class Tensor = DLManagedTensor, class T, int Rank>
[[nodiscard]] Tensor* to_dlpack(const Array<T, Rank>& array, detail::Location location = detail::here()) {
    return detail::tensor_of<Tensor>(array, nullptr, location);
}

/// Likewise without waiting, for a consumer that works on the stream of `queue`. The tensor keeps the queue too, and
/// its memory is not used again before the work that the stream had when the deleter was called.
template <class Tensor = DLManagedTensor, class T, int Rank>
[[nodiscard]] Tensor* to_dlpack(const Array<T, Rank>& array, const Queue& queue,
                                detail::Location location = detail::here()) {
    return detail::tensor_of<Tensor>(array, &queue, location);
}

} // namespace lambent
