#pragma once

#include "bench/peers/libraries.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace bench {

/// Elements in huge pages, as Lambent's arrays are.
template <class T>
class HostBuffer {
public:
    explicit HostBuffer(std::span<const T> values) : size_(values.size()) {
        constexpr std::size_t page = 2 << 20;
        const std::size_t bytes = ((values.size_bytes() / page) + 1) * page;
        memory_.reset(static_cast<T*>(std::aligned_alloc(page, bytes)), std::free);
        if (!memory_) throw std::bad_alloc();
        madvise(memory_.get(), bytes, MADV_HUGEPAGE);
        std::ranges::copy(values, begin());
    }

    T* begin() const { return memory_.get(); }
    T* end() const { return begin() + size_; }

private:
    std::shared_ptr<T> memory_;
    std::size_t size_;
};

template <class T>
Call<T> call(std::string name, const HostBuffer<T>& out, std::function<void()> run) {
    return {std::move(name), std::move(run), [] {}, [out] { return std::vector<T>(out.begin(), out.end()); }};
}

} // namespace bench
