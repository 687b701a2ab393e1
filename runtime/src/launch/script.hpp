#pragma once

// What one call of an algorithm asked of a device, in terms of the arrays and numbers that it was given. A later call
// that differs only in those can play the script, and so plans nothing and traces nothing.

#include "dsl/src/recorder.hpp"
#include "runtime/src/queue/witness.hpp"

#include <lambent/detail/arrays.hpp>
#include <lambent/launch.hpp>

#include <boost/container/small_vector.hpp>

#include <variant>

namespace lambent::detail {

/// What may differ between the calls that share a script.
struct Cast {
    /// One array of each allocation. The others of that allocation lie at the same distances from it in every call.
    boost::container::small_vector<const Strided*, 8> arrays;
    boost::container::small_vector<const Operand*, 8> numbers;
};

class Script final : public Witness {
public:
    /// Runs `work`, which sets `result`. There is no script if that did what one cannot repeat.
    static std::unique_ptr<Script> record(const Cast& cast, Body work, const Strided& result);

    /// Gives what `result` was. One thread at a time may play it.
    Strided play(const Cast& cast, HostCall call);

    /// The one that this thread is recording, or null.
    static Script* current() { return static_cast<Script*>(current_witness); }

    /// The next host number that the kernel in hand records is this one of the cast.
    void expect(const Operand& number);
    /// Its kernel has been traced, for the default queue.
    void launched(const Domain& domain, const dsl::Recorder& recorder);

    void allocated(const Strided& array) override;
    void zeroed(const Strided& array) override;
    void did_something_else() override { is_spoilt_ = true; }

private:
    /// An array in the allocation of another: one of the cast's, or after those, one that the script has allocated.
    struct Place {
        std::size_t source;
        Layout layout; ///< Its offset counts from that of the other.
    };
    struct Allocate {
        Device device;
        Layout layout;
    };
    struct Launch {
        Domain domain;
        dsl::Tape tape;
        dsl::Hash shape;
        std::vector<Place> places;
        std::vector<std::pair<std::size_t, std::size_t>> numbers; ///< Which of the tape's is which of the cast's.
    };

    Place place_of(const Strided& array);

    std::vector<std::variant<Allocate, Place, Launch>> steps_; ///< A Place is zeroed.
    Place result_{};

    // Only while it is recorded.
    const Cast* cast_ = nullptr;
    std::vector<Strided> sources_;
    std::vector<std::pair<std::size_t, std::size_t>> expected_;
    bool is_spoilt_ = false;
};

/// Launches a trace that has been launched before, with other arrays of the same layouts. launch.cpp defines it.
void launch_again(const Domain& domain, const dsl::Tape& tape, const dsl::Hash& shape, std::span<const Strided> arrays);

} // namespace lambent::detail
