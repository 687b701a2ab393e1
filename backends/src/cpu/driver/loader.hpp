#pragma once

#include "backends/src/cpu/entry.hpp"

namespace lambent::backends::cpu {

/// A compiled kernel, linked into this process for as long as the object lives.
class LoadedCode {
public:
    /// Throws DeviceError if the bytes are no object file for this machine, or need a function that it lacks.
    explicit LoadedCode(std::string_view object);
    ~LoadedCode();
    LoadedCode(const LoadedCode&) = delete;
    LoadedCode& operator=(const LoadedCode&) = delete;

    Entry entry() const { return entry_; }

private:
    class Session;

    std::unique_ptr<Session> session_;
    Entry entry_;
};

} // namespace lambent::backends::cpu
