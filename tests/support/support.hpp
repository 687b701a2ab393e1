#pragma once

// What the tests of the public API share.

#include <lambent/lambent.hpp>

#include <doctest/doctest.h>

#include <cstdio>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

namespace lambent::test {

/// The message of the E that `action` throws, or a sentence that says that it threw nothing.
template <class E>
std::string message_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const E& error) {
        return error.what();
    }
    return "nothing was thrown";
}

/// `file.cpp:line`, as messages show it, for the line that is `offset` lines from the caller's.
std::string line(int offset = 0, const char* file = __builtin_FILE(), int number = __builtin_LINE());

/// What `action` writes to `stream`.
std::string output_of(std::FILE* stream, const std::function<void()>& action);

/// 0, 1, 2 and so on.
template <class T>
std::vector<T> ramp(std::size_t size) {
    std::vector<T> values(size);
    std::iota(values.begin(), values.end(), T{});
    return values;
}

inline bool runs_on(const std::string& backend) { return Device::preferred().name().starts_with(backend); }

} // namespace lambent::test

/// Checks that `text` has `part` in it, and shows both if it has not.
#define CHECK_HAS(text, part) CHECK(doctest::String((text).c_str()) == doctest::Contains(std::string(part).c_str()))

template <class T>
struct doctest::StringMaker<std::vector<T>> {
    static String convert(const std::vector<T>& values) {
        String text;
        for (std::size_t index = 0; index < values.size() && index < 64; ++index) text += toString(values[index]) + " ";
        return text;
    }
};
