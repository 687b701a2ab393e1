#pragma once

// What `lambent repl` gives clang-repl before the first input.

#include <lambent/lambent.hpp>

#include <cstdio>
#include <cstdlib>
#include <fcntl.h>
#include <iostream>
#include <unistd.h>
#include <utility>
#include <vector>

namespace lambent_repl {

/// The socket on which the command waits for the outcome of each input.
inline constexpr int channel = 3;

inline bool has_succeeded = false;

inline void succeed() { has_succeeded = true; }

template <class T>
void print_value(const T& value) {
    constexpr bool is_byte = std::is_same_v<T, signed char> || std::is_same_v<T, unsigned char>;
    if constexpr (is_byte) {
        std::cout << int{value};
    } else if constexpr (requires { std::cout << value; }) {
        std::cout << std::boolalpha << value;
    } else if constexpr (requires { value.begin() != value.end(); }) {
        constexpr int most_shown = 100;
        int count = 0;
        std::cout << '[';
        for (const auto& element : value) {
            if (count++ == most_shown) break;
            std::cout << (count > 1 ? ", " : "");
            print_value(element);
        }
        std::cout << (count > most_shown ? ", ...]" : "]");
    } else if constexpr (lambent::detail::Compound<T>) {
        std::string text;
        lambent::detail::append_element<T>(text, &value);
        std::cout << text;
    } else if constexpr (std::is_same_v<T, lambent::Device>) {
        std::cout << value.name();
    } else {
        std::cout << "(an object of " << sizeof value << " bytes that has no operator<<)";
    }
}

/// `Show{}, x` prints x. The comma is the one operator that also takes an expression with no value.
struct Show {
    template <class T>
    void operator,(const T& value) const {
        print_value(value);
        std::cout << '\n';
    }
};

inline void show_exception() {
    try {
        throw;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
    } catch (...) {
        std::cerr << "something was thrown that is no std::exception\n";
    }
}

inline void run(void (*statement)()) {
    try {
        statement();
        succeed();
    } catch (...) {
        show_exception();
    }
}

/// Ends an input: shows what its kernels printed or raised, and lets the command go on.
inline void report() {
    const bool has_run = std::exchange(has_succeeded, false);
    run([] {
        if (lambent::stats().launches > 0) lambent::Device::preferred().wait();
    });
    std::fflush(nullptr);
    const char outcome = std::exchange(has_succeeded, false) && has_run ? '+' : '-';
    if (write(channel, &outcome, 1) != 1) std::_Exit(1);
}

/// Switches the output off, or on again.
inline void mute(bool is_silent) {
    static const int output = dup(STDOUT_FILENO);
    static const int errors = dup(STDERR_FILENO);
    static const int nowhere = open("/dev/null", O_WRONLY);
    std::fflush(nullptr);
    dup2(is_silent ? nowhere : output, STDOUT_FILENO);
    dup2(is_silent ? nowhere : errors, STDERR_FILENO);
}

inline void start() {
    std::set_terminate([] {
        if (std::current_exception()) show_exception();
        std::fflush(nullptr);
        std::_Exit(134);
    });
}

} // namespace lambent_repl

using namespace lambent;
