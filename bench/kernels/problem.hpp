#pragma once

#include "bench/harness/session.hpp"

#include <lambent/lambent.hpp>

#include <memory>
#include <span>
#include <variant>

namespace bench {

/// One way of dividing a problem into blocks.
struct Shape {
    lambent::Grid grid;
    int parameter = 0; ///< What the peers' kernels take at compile time, as BLOCK or a template argument; else 0.
};

/// An array that a kernel reads.
template <class T>
struct Input {
    std::span<const T> host;
    lambent::Array<T> array;
};

/// A kernel with its data and its check. The peers take the output, then the inputs, and then the numbers.
class Problem {
public:
    using Number = std::variant<int, float, double>;
    using Bytes = std::span<const std::byte>;

    enum class Size {
        tiny,
        full,
        blank, ///< Full, but the inputs are zeros and exist only on the device. It is for timing a compile.
    };

    /// The twelve kernels' names.
    static std::vector<std::string> names();

    Problem(const std::string& name, lambent::Device device, Size size);
    Problem(const Problem&) = delete;
    Problem& operator=(const Problem&) = delete;

    Case what;
    std::vector<Shape> shapes;
    /// The kernel is written for blocks. Otherwise Lambent's version ignores the Grid, and OpenCL may choose its own.
    bool needs_blocks = false;
    /// -ffast-math changes the OpenMP version's speed much, so that build is listed too.
    bool gains_from_fast_math = false;

    lambent::Array<std::uint8_t> output;
    /// The byte that fills the output before a check: all ones, which is a NaN, unless the kernel needs zeros there.
    std::uint8_t filler = 0xff;
    std::vector<Bytes> inputs;
    std::vector<Number> numbers;

    /// Launches Lambent's version.
    std::function<void(const lambent::Grid&, const lambent::LaunchOptions&)> launch;
    /// Throws unless these are the bytes of a right output.
    std::function<void(Bytes)> check;

    /// Chooses a size: for a test, a CPU of few cores, one of many, and a GPU.
    int pick(int tiny, int few_cores, int many_cores, int gpu) const;

    template <class T>
    lambent::Array<T> make_output(std::int64_t count) {
        const lambent::Array<T> array(count, device_);
        output = array.template as<std::uint8_t>();
        return array;
    }

    /// The next input, whose element i is `element(i)`.
    template <class T, class F>
    Input<T> make_input(std::int64_t count, F element) {
        if (size_ == Size::blank) return {{}, lambent::Array<T>(count, device_)};
        const auto values = std::make_shared_for_overwrite<T[]>(count);
        const std::span<T> host(values.get(), count);
        for (std::int64_t i = 0; i < count; ++i) host[i] = element(i);
        storage_.push_back(values);
        inputs.push_back(std::as_bytes(host));
        return {host, lambent::Array<T>(host, device_)};
    }

private:
    lambent::Device device_;
    Size size_;
    std::vector<std::shared_ptr<void>> storage_;
};

/// Such as "32 x 8 threads".
std::string describe(const Shape& shape);

/// Lambent's version, at its best block size if it has one, with its result checked.
Version tuned_version(const Session& session, const Problem& problem, const lambent::LaunchOptions& options = {});

/// The candidate that runs fastest.
Version fastest_of(const std::vector<Version>& candidates);

} // namespace bench
