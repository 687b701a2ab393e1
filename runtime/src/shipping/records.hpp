#pragma once

// The parts of exports and of the cache's traces that only the build which wrote them can read.

#include "backends/src/shipping/fit.hpp"
#include "runtime/src/shipping/forms.hpp"

namespace lambent::shipping {

/// A trace with its lines in place of its sites, which point into a program.
struct StoredTrace {
    StoredTrace() = default;
    StoredTrace(dsl::Tape traced, const LaunchOptions& options);

    /// Its sites point into this.
    detail::KeptTrace open() const;

    detail::KeptTrace trace;
    std::vector<jit::Site> lines;
};

/// Bits, by backends::DeviceClass.
using DeviceClasses = std::uint32_t;
inline constexpr DeviceClasses every_class = ~DeviceClasses{0};
constexpr DeviceClasses only(backends::DeviceClass one) { return DeviceClasses{1} << static_cast<int>(one); }

/// A launch that a program has made, or would make by another plan.
struct NotedLaunch {
    StoredTrace trace;
    std::string signature;
    Assumptions assumptions;
    DeviceClasses classes = every_class; ///< That have a use for it.
};

/// All that detail::derive was given.
struct NotedDerivation {
    StoredTrace trace; ///< With the launch's numbers.
    detail::Domain domain;
    std::vector<detail::Layout> layouts;
    std::vector<jit::Givens::Array> arrays;
    std::vector<bool> is_parameter, is_steady;
    DeviceClasses classes = every_class;
    bool has_run = true;        ///< Otherwise it is that of another plan, and its sizes say nothing.
    jit::Givens::Crowd crowd{}; ///< Of the device that it ran on. It is right on any, if not the fastest.
};

/// What one file of the cache keeps for an export.
struct Notes {
    std::string target{}; ///< Of the device that ran them, if one did.
    std::vector<NotedLaunch> launches{};
    std::vector<NotedDerivation> derivations{};
};

struct Terms {
    Assumptions assumptions;
    Needs needs;
};

/// Its traces have no sites, and their steps count the distinct lines of the launch's.
struct StoredDerivation {
    Reliance reliance;
    detail::Derivation derivation;
};

/// Gives each line one site, which its steps then name.
void merge_sites(dsl::Tape& tape);

/// The traces that a derivation has.
std::vector<detail::KeptTrace*> traces_of(detail::Derivation& derivation);

/// A Notes, Terms, StoredDerivation or jit::Executable as compressed bytes.
template <class Record>
std::string pack(const Record& record);

/// Throws Error on bytes that `pack` did not give.
template <class Record>
Record unpack(std::string_view bytes);

} // namespace lambent::shipping
