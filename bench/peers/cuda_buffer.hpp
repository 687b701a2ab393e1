#pragma once

#include "bench/peers/libraries.hpp"

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

namespace bench {

template <class Status>
void check(Status status, const char* call) {
    if (status != Status{}) throw std::runtime_error(std::string(call) + " gave error " + std::to_string(status));
}

template <class T>
class Buffer {
public:
    explicit Buffer(std::size_t size) : size_(static_cast<int>(size)) {
        T* memory = nullptr;
        check(cudaMalloc(&memory, size * sizeof(T)), "cudaMalloc");
        memory_.reset(memory, cudaFree);
    }

    explicit Buffer(std::span<const T> values) : Buffer(values.size()) {
        check(cudaMemcpy(begin(), values.data(), values.size_bytes(), cudaMemcpyHostToDevice), "cudaMemcpy");
    }

    T* begin() const { return memory_.get(); }
    T* end() const { return begin() + size_; }
    int size() const { return size_; }

    std::vector<T> download() const {
        std::vector<T> values(size_);
        check(cudaMemcpy(values.data(), begin(), size_ * sizeof(T), cudaMemcpyDeviceToHost), "cudaMemcpy");
        return values;
    }

private:
    std::shared_ptr<T> memory_;
    int size_;
};

inline void wait() { check(cudaDeviceSynchronize(), "cudaDeviceSynchronize"); }

} // namespace bench
