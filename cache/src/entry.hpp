#pragma once

// What the cache's files hold. docs/cache.md has their format; raise format_version with any change to it.

#include "cache/src/key.hpp"
#include "jit/src/source.hpp"

#include <lambent/error.hpp>

#include <map>

namespace lambent::cache {

inline constexpr std::int64_t format_version = 1;

/// What a listing shows of a compiled kernel.
struct Summary {
    std::string name; ///< The user's, or empty.
    jit::Site site;   ///< Of the launch that compiled it.
    std::string device;
    std::string signature;
    std::int64_t compile_microseconds = 0;
    std::int64_t created = 0; ///< In nanoseconds since 1970.
};

/// Something outside the kernel that its code depends on: "the driver" is "CUDA 13.0".
struct Circumstance {
    std::string subject, value;
};

/// A launch fact: "argument 2" is, or is not, "16-byte aligned".
struct Fact {
    std::string subject, property;
    bool holds = false;
    std::string line{}; ///< Where the subject is first used, or empty.
};

/// One use of a host number.
struct Number {
    std::int64_t position = 0; ///< Among all of the trace's numbers.
    std::string line;          ///< Such as "heat.cpp:41".
    std::string value;
    bool is_parameter = false;
};

/// A run of a trace's steps that one line recorded.
struct Passage {
    std::string line;
    Key shape;
};

/// All that went into a compiled kernel, in the user's terms.
struct Recipe {
    std::vector<Circumstance> circumstances;
    Key shape;                     ///< Of the trace. Facts and numbers of one shape correspond by position.
    std::int64_t steps = 0;        ///< In the trace.
    std::vector<Passage> passages; ///< Only the first of a long trace.
    std::vector<Fact> facts;
    std::vector<Number> numbers; ///< Likewise.
};

inline constexpr std::string_view build_subject = "the Lambent build";

/// The value of the circumstance that has that subject.
std::string build_of(const Recipe& recipe);

/// Why a kernel had to be compiled.
struct Reason {
    std::string earlier; ///< The key of the nearest earlier entry of the same kernel, or empty.
    std::vector<std::string> differences;
};

/// A compiled kernel.
struct Entry {
    Summary summary;
    Recipe recipe;
    Reason reason;
    std::string backend, target; ///< What makes its compiler again.
    std::string ir;              ///< What that compiler was given.
    std::vector<jit::Site> sites;
    std::map<std::string, std::int64_t> figures;
    std::string code;
};

/// What earlier processes learnt about the host numbers of one shape of trace at one launch site.
struct Captures {
    std::vector<std::uint64_t> values; ///< The bits of every number at the first launch.
    std::vector<std::int64_t> changed; ///< The positions of those that were the first to change.
};

/// The latest entries of one kernel, oldest first.
struct History {
    std::vector<Key> keys;
};

/// What an export needs in order to compile kernels for other devices.
struct Traces {
    std::string build; ///< Only that one can read the notes.
    std::string notes;
};

/// A file cannot be decoded.
class Unreadable : public Error {
public:
    explicit Unreadable(const std::string& why) : Error("a cache entry cannot be read: " + why), problem(why) {}
    std::string problem;
};

/// A file is cut short, altered, or under the wrong name.
class Damaged : public Unreadable {
public:
    using Unreadable::Unreadable;
};

/// A file is in the format of another release.
class UnknownVersion : public Unreadable {
public:
    explicit UnknownVersion(std::int64_t found)
        : Unreadable("it has format " + std::to_string(found) + ", and this release reads format " +
                     std::to_string(format_version)) {}
};

/// A header, with the checksum, and then the contents.
std::string seal(const Key& key, std::string_view contents);

/// The bytes of the file for an Entry, a Captures, a History or a Traces.
template <class Record>
std::string encode(const Key& key, const Record& record);

/// The record that `encode` was given. Any other bytes throw Damaged or UnknownVersion.
template <class Record>
Record decode(const Key& key, std::string_view bytes);

/// An Entry's summary from the first bytes of its file, without the checksum's protection.
Summary decode_summary(const Key& key, std::string_view first_bytes, std::int64_t file_size);

/// What changed from one recipe to another, in sentences that are safe to show. A long list is cut short.
std::vector<std::string> differences(const Recipe& before, const Recipe& after);

/// How far apart two recipes are. Any two with one shape of trace are nearer than two without.
std::size_t distance(const Recipe& before, const Recipe& after);

/// `kernel "blur" at blur.cpp:28`, or `the kernel launched at blur.cpp:28`.
std::string describe(const Summary& summary);

/// What the entries of "the same kernel" share: its name, or else its launch site. It is the key of their History.
Key identity_of(const Summary& summary);

} // namespace lambent::cache
