#pragma once

#include <lambent/detail/arrays.hpp>
#include <lambent/shape.hpp>

namespace lambent {
namespace detail {

/// A contiguous range of host memory that keeps itself alive.
template <class T>
class HostElements {
public:
    using value_type = std::remove_const_t<T>;

    HostElements() = default;
    HostElements(std::shared_ptr<void> memory, std::int64_t size) : memory_(std::move(memory)), size_(size) {}

    T* data() const { return static_cast<T*>(memory_.get()); }
    std::int64_t size() const { return memory_ ? size_ : 0; }
    T* begin() const { return data(); }
    T* end() const { return data() + size(); }
    T& operator[](std::int64_t index) const { return data()[index]; }

private:
    std::shared_ptr<void> memory_;
    std::int64_t size_ = 0;
};

} // namespace detail

/// Host memory that a queue copies to and from without waiting. A copy of the handle names the same memory, which
/// lives until the last queued copy has finished.
template <class T>
class Pinned : public detail::HostElements<T> {
public:
    using detail::HostElements<T>::HostElements;
};

/// `size` zeroed elements of host memory that `device` reaches at full speed.
template <class T>
Pinned<T> pinned(detail::Size size, Device device = Device::preferred(), detail::Location location = detail::here()) {
    static_assert(std::is_trivially_copyable_v<T>, "lambent: pinned memory holds only trivially copyable types");
    return {detail::allocate_pinned(device, size, sizeof(T), location), size};
}

/// An array's elements on the host, in row-major order. What is written here is in the array once this is destroyed,
/// unless it was mapped with Access::read.
template <class T, int Rank = 1>
class Mapped : public detail::HostElements<T> {
public:
    Mapped(std::shared_ptr<void> memory, std::int64_t size, const Shape<Rank>& shape)
        : detail::HostElements<T>(std::move(memory), size), shape_(shape) {}
    Mapped(Mapped&&) noexcept = default;
    Mapped& operator=(Mapped&&) noexcept = default;

    /// An element, by one index for each axis. As with `[]`, nothing is checked.
    template <std::integral... I>
        requires(sizeof...(I) == Rank)
    T& operator()(I... indices) const {
        std::int64_t flat = 0;
        std::size_t axis = 0;
        ((flat = (flat * shape_[axis++]) + static_cast<std::int64_t>(indices)), ...);
        return (*this)[flat];
    }

private:
    Shape<Rank> shape_;
};

} // namespace lambent
