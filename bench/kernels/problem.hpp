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

enum class Set : std::uint8_t {
    twelve,   ///< Those with a source for each peer.
    open,     ///< Others that may be profiled.
    held_out, ///< Those that must not guide the compiler, so that they can still surprise it.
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

    /// Those of the sets up to this one.
    static std::vector<std::string> names(Set last = Set::held_out);

    Problem(const std::string& name, lambent::Device device, Size size);
    Problem(const Problem&) = delete;
    Problem& operator=(const Problem&) = delete;

    Case what;
    std::string source; ///< In portable/, if the peers share one.
    std::vector<Shape> shapes;
    /// The kernel is written for blocks. Otherwise Lambent's version ignores the Grid, and OpenCL may choose its own.
    bool needs_blocks = false;
    /// -ffast-math changes the OpenMP version's speed much, so that build is listed too.
    bool gains_from_fast_math = false;

    lambent::Array<std::uint8_t> output;
    /// The byte that fills the output before a check: all ones, which is a NaN, unless the kernel needs zeros there.
    std::uint8_t filler = 0xff;
    std::vector<Bytes> inputs;
    std::vector<lambent::Array<std::uint8_t>> input_arrays; ///< The same on the device.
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
        const lambent::Array<T> array(host, device_);
        input_arrays.push_back(array.template as<std::uint8_t>());
        return {host, array};
    }

private:
    lambent::Device device_;
    Size size_;
    std::vector<std::shared_ptr<void>> storage_;
};

/// Adds problems to the benchmark.
struct Listed {
    using SetUp = void (*)(Problem&);

    Listed(Set set, std::initializer_list<std::pair<const char*, SetUp>> named);
};

/// A number in [0, 1) from SplitMix64's mixing of a counter. It is quick enough to fill gigabytes.
double noise(std::uint64_t stream, std::uint64_t counter);

template <class T = float>
Input<T> random_input(Problem& problem, std::int64_t count, double low, double high) {
    const std::size_t stream = problem.inputs.size() + 1;
    return problem.make_input<T>(count,
                                 [=](std::int64_t i) { return static_cast<T>(low + (high - low) * noise(stream, i)); });
}

template <class T = float>
lambent::Array<T, 2> random_matrix(Problem& problem, std::int64_t rows, std::int64_t columns) {
    return random_input<T>(problem, rows * columns, -1, 1).array.reshape(rows, columns);
}

template <class T>
lambent::Array<T> input_of(Problem& problem, const std::vector<T>& values) {
    return problem.make_input<T>(std::ssize(values), [&](std::int64_t i) { return values[i]; }).array;
}

template <class T>
std::span<const T> elements_of(Problem::Bytes bytes) {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// The usual block sizes, each with blocks that cover an extent, for the peers of a kernel that has none.
std::vector<Shape> shapes_over(int x, int y = 1, int z = 1);

/// Such as "32 x 8 threads".
std::string describe(const Shape& shape);

enum class Stage : std::uint8_t {
    settled,     ///< After it has run for long enough to be tuned.
    first_guess, ///< As a short program sees it.
    parameters,  ///< The first guess, once every host number has become a parameter.
};

/// Lambent's version, at its best block size if it has one, with its result checked. The options' name is a suffix.
Version our_version(const Session& session, const Problem& problem, Stage stage,
                    const lambent::LaunchOptions& options = {});

/// The candidate that runs fastest.
Version fastest_of(const std::vector<Version>& candidates);

} // namespace bench
