#pragma once

// What the examples share: flags, progress and checks.

#include <lambent/lambent.hpp>

#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

namespace example {

/// What `--size` means to an example.
struct Size {
    const char* meaning;
    int usual;
    int least = 1;
    int most = 1 << 30;
    int multiple_of = 1;
};

/// Reads the command line, makes `--device` the preferred device, and gives the size. From here on an uncaught
/// exception prints its message and exits with 1. A bad flag exits with 2, and a device that is absent with 77.
int start(int argc, char** argv, const char* about, const Size& size);

/// Says what the program is doing. It is shown every two seconds, so a short run shows nothing.
void progress(const char* stage, std::int64_t done = 0, std::int64_t total = 0);

/// Prints the claim, and exits with 1 unless it holds.
void check(bool holds, const char* claim);

/// Red, green, blue and opacity.
using Pixel = lambent::Vec<std::uint8_t, 4>;

/// The path for a file in the folder that `--output` names. It prints "writing PATH".
std::string output(const char* file_name);

/// The wall-clock time that `work` takes.
template <class F>
double milliseconds(const F& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

} // namespace example
