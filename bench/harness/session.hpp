#pragma once

// All that a section of the benchmark needs. A section is one file in sections/ that defines a `const Section`.

#include "bench/harness/results.hpp"

#include <lambent/device.hpp>

#include <chrono>
#include <functional>
#include <map>
#include <string_view>

namespace bench {

/// One way of doing a case's work.
struct Version {
    std::string name;
    std::function<void()> run;          ///< Does the work once, or queues it.
    std::function<void()> wait = [] {}; ///< Returns when all that `run` queued has finished.
    std::string note{};                 ///< Such as the block size that won.
    bool aside = false;                 ///< Listed, but no like-for-like peer, so left out of the summaries.
    bool is_ours = false;               ///< Another stage of the first version, which gets summaries of its own.
};

/// What the command line asks for.
struct Options {
    std::vector<std::string> cases; ///< "section" or "section/case"; none means all.
    std::vector<std::string> peers; ///< The starts of their names; none means all.
    int rounds = 9;
    bool quick = false; ///< Tiny sizes, which test the benchmark and measure nothing.
};

/// The run of one section on one device.
class Session {
public:
    Session(const Options& options, std::string section, lambent::Device device, Results& results);

    const lambent::Device& device() const { return device_; }
    /// "cpu", "cuda", "opencl" or "check".
    std::string backend() const;
    const std::string& section() const { return section_; }
    int rounds() const { return options_.rounds; }
    bool quick() const { return options_.quick; }

    /// Ask before setting a case or a peer up, so that a filtered run is short.
    bool wants(std::string_view case_name) const;
    bool wants_peer(std::string_view peer) const;

    /// Says, once, that a peer is missing and how to get it.
    void skip(const std::string& peer, const std::string& remedy);

    /// Reports a wrong result or an error. The benchmark carries on, and fails at the end.
    void fail(const std::string& what);

    /// Lambent's version: `run`, and a wait for the device.
    Version ours(std::function<void()> run, std::string name = "lambent") const;

    bool can_tune() const { return backend() == "cpu" || device_.info().is_gpu; }
    /// Runs Lambent's version of one kernel until that has been tuned.
    void settle(Version& version, std::chrono::seconds patience = std::chrono::seconds(20)) const;

    /// Times the versions in turn, and reports each against the first. Check their results before this.
    void compare(const Case& what, const std::vector<Version>& versions);

    /// Reports times that the section took itself.
    void report(const Case& what, std::vector<Timing> timings);

private:
    double copy_bandwidth();

    const Options& options_;
    std::string section_;
    lambent::Device device_;
    Results& results_;
};

/// Registers a section. `run` is called for each chosen device, and returns at once where it has nothing to measure.
/// An exception from it goes to `Session::fail`.
struct Section {
    Section(const std::string& name, std::string what, void (*body)(Session&));

    static std::map<std::string, const Section*>& all();

    std::string summary;
    void (*run)(Session&);
};

/// Registers a measurement that needs a process of its own, such as one of a cold start.
struct Probe {
    using Figures = std::map<std::string, double>;
    using Measure = Figures (*)(Session&);

    Probe(std::string probe_name, Measure measure);

    static std::map<std::string, Measure>& all();

    /// Measures in a new process that has the same command line, and these further "NAME=value" settings.
    Figures run(const Session& session, const std::vector<std::string>& settings = {}) const;

    std::string name;
};

/// The wall-clock seconds that `work` takes.
double seconds_of(const std::function<void()>& work);

/// The seconds that a warm run takes, roughly. It is for choosing between block sizes.
double estimate(const Version& version);

} // namespace bench
