#pragma once

// What `lambent cache export` writes. docs/shipping.md has the format; raise format_version with any change to it.

#include "backends/src/shipping/fit.hpp"
#include "dsl/src/tape.hpp"

#include <lambent/error.hpp>

namespace lambent::shipping {

inline constexpr std::string_view magic = "LAMBENT KERNELS\n";
inline constexpr std::int64_t format_version = 1;

struct Target {
    std::string name; ///< As `--target` takes it.
    backends::CodeKind kind;

    friend bool operator==(const Target&, const Target&) = default;
};

struct Form {
    std::size_t target = 0, code = 0; ///< Positions in the export's lists.
    std::string scope;                ///< The launches that it is for, in a word or two.
    jit::Figures figures;
    std::string terms; ///< A packed Terms.
};

struct Kernel {
    std::string name; ///< The user's, or empty.
    jit::Site site;   ///< Of its first launch.
    std::string signature;
    std::vector<Form> forms{};
    std::map<std::string, std::string> refusals{}; ///< By a target's name: why a form for it is missing.
};

struct Export {
    std::string build; ///< As `build_of_sources`.
    std::vector<Target> targets{};
    std::map<dsl::Hash, Kernel> kernels{};                       ///< By detail::lasting_shape_of.
    std::map<dsl::Hash, std::vector<std::string>> derivations{}; ///< Packed StoredDerivations, by `derivation_key`.
    std::vector<std::string> codes{};                            ///< Packed jit::Executables.
};

/// Lambent's version and a hash of its sources. Both libraries of one build have the same.
std::string_view build_of_sources();

/// The names of its targets, each once.
std::vector<std::string> target_names(const Export& kernels);

/// A file is no export that this release can read.
class Unreadable : public Error {
public:
    /// `origin` names the file.
    Unreadable(const std::string& origin, const std::string& cause_and_cure)
        : Error("cannot load the kernels in " + origin + ": " + cause_and_cure) {}
};

std::string encode(const Export& kernels);

/// Throws Unreadable. The export may be another build's.
Export decode(std::string_view bytes, const std::string& origin);

/// Likewise.
Export read_export(const std::string& path);

/// A path in quotes, safe to show.
std::string quoted(const std::string& path);

} // namespace lambent::shipping
