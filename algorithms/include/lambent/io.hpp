#pragma once

// Arrays in NumPy's files, in pictures, and on the terminal. A file that cannot be read or written is an Error that
// names the cause. A file is replaced only once the new one is whole.

#include <lambent/expression.hpp>

#include <complex>
#include <filesystem>
#include <span>

namespace lambent {
namespace detail {

/// An element as files know it.
struct StoredType {
    Scalar part;
    bool is_complex = false;
    int components = 0; ///< Of a Vec. They make one more axis, the last.
};

template <class T>
struct Stored {
    static_assert(Number<T>, "lambent: files and pictures hold numbers, complex numbers and Vecs; "
                             "for a struct, take a member with transform(), or its numbers with as<T>()");
    static constexpr StoredType type() { return {scalar_of<T>()}; }
};
template <class T>
struct Stored<std::complex<T>> {
    static constexpr StoredType type() { return {scalar_of<T>(), true}; }
};
template <class T, int N>
struct Stored<Vec<T, N>> {
    static constexpr StoredType type() { return {scalar_of<T>(), false, N}; }
};

/// Writes elements that lie in host memory, in row-major order.
void write_npy(const std::filesystem::path& path, StoredType type, std::span<const std::int64_t> shape,
               const void* elements, HostCall call);

void save_array(const std::filesystem::path& path, StoredType type, const Strided& array, HostCall call);
Strided load_array(const std::filesystem::path& path, StoredType type, int rank, Device device, HostCall call);
void save_picture(const std::filesystem::path& path, StoredType type, const Strided& array, HostCall call);
Strided load_picture(const std::filesystem::path& path, Device device, HostCall call);
void show_array(StoredType type, const Strided& array, HostCall call);

/// With the components of a Vec as one of them.
template <class E>
constexpr int axes_to_draw() {
    static_assert(!is_complex<ValueOf<E>>, "lambent: to draw complex numbers, take abs(), arg(), real() or imag()");
    return rank_of<E> + int{Stored<ValueOf<E>>::type().components != 0};
}

} // namespace detail

/// Writes an array or an expression as a .npy file, which `numpy.load` reads. A Vec's components are the last axis.
template <detail::ArrayLike E>
void save(const std::filesystem::path& path, const E& source, detail::Location location = detail::here()) {
    const detail::HostCall call{"save()", location};
    const auto array = detail::array_of(source, call);
    detail::save_array(path, detail::Stored<detail::ValueOf<E>>::type(), detail::Inside::of(array), call);
}

/// Reads a .npy file of either order and byte order into a new row-major array. It converts the elements where NumPy
/// calls that safe, and otherwise throws.
template <class T, int Rank = 1>
Array<T, Rank> load(const std::filesystem::path& path, Device device = Device::preferred(),
                    detail::Location location = detail::here()) {
    constexpr detail::StoredType type = detail::Stored<std::remove_const_t<T>>::type();
    return Array<T, Rank>(detail::load_array(path, type, Rank, device, {"load()", location}));
}

/// Reads a PNG or JPEG file, upright, as height, width and channels: grey, grey and alpha, RGB, or RGBA.
template <class = void> // So that a program's own function of this name is preferred.
Array<std::uint8_t, 3> load_image(const std::filesystem::path& path, Device device = Device::preferred(),
                                  detail::Location location = detail::here()) {
    return Array<std::uint8_t, 3>(detail::load_picture(path, device, {"load_image()", location}));
}

/// Writes a PNG or JPEG file, as the path's ending says. Bytes are written as they are. Other numbers with two axes go
/// through a colour map, from their least to their greatest finite value. A third axis, or a Vec, holds 1 to 4
/// channels, with reals from 0 to 1 and integers from 0 to 255.
template <detail::ArrayLike E>
void save_image(const std::filesystem::path& path, const E& source, detail::Location location = detail::here()) {
    static_assert(detail::axes_to_draw<E>() == 2 || detail::axes_to_draw<E>() == 3,
                  "lambent: a picture has a height, a width, and perhaps channels");
    static_assert(detail::rank_of<E> > 1, "lambent: a picture has a height and a width");
    const detail::HostCall call{"save_image()", location};
    const auto array = detail::array_of(source, call);
    detail::save_picture(path, detail::Stored<detail::ValueOf<E>>::type(), detail::Inside::of(array), call);
}

/// Draws on the standard output: a line plot for one axis, and for more the picture that `save_image` would write.
/// It uses plain characters where that is no terminal, or NO_COLOR is set.
template <detail::ArrayLike E>
void show(const E& source, detail::Location location = detail::here()) {
    static_assert(detail::axes_to_draw<E>() <= 3, "lambent: show draws at most three axes; take a row() or a slice()");
    static_assert(detail::rank_of<E> > 1 || detail::axes_to_draw<E>() == 1,
                  "lambent: a line plot takes numbers; choose a component with transform()");
    const detail::HostCall call{"show()", location};
    const auto array = detail::array_of(source, call);
    detail::show_array(detail::Stored<detail::ValueOf<E>>::type(), detail::Inside::of(array), call);
}

} // namespace lambent
