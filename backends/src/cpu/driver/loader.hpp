#pragma once

#include "backends/src/cpu/entry.hpp"

namespace lambent::backends::cpu {

/// A compiled kernel, linked into this process for as long as the object lives.
class LoadedCode {
public:
    /// Throws DeviceError if the bytes are no object file for this machine, or need a function that it lacks.
    explicit LoadedCode(std::string_view object);

    Entry entry() const { return entry_; }

private:
    std::shared_ptr<std::byte> memory_;
    Entry entry_ = nullptr;
};

} // namespace lambent::backends::cpu
