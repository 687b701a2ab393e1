#pragma once

#include <lambent/detail/strided.hpp>

#include <utility>

namespace lambent::detail {

/// Is told of all that one thread asks of devices, but for its launches.
class Witness {
public:
    virtual ~Witness() = default;
    virtual void allocated(const Strided& array) = 0;
    virtual void zeroed(const Strided& array) = 0;
    virtual void did_something_else() = 0;
};

/// Usually null.
inline constinit thread_local Witness* current_witness = nullptr;

/// Sets `current_witness` while it lives. With null, the steps of something that the witness knows of go unseen.
class WitnessScope {
public:
    explicit WitnessScope(Witness* witness) : outer(std::exchange(current_witness, witness)) {}
    ~WitnessScope() { current_witness = outer; }
    WitnessScope(const WitnessScope&) = delete;
    WitnessScope& operator=(const WitnessScope&) = delete;

    Witness* const outer;
};

} // namespace lambent::detail
