#include "backends/src/cpu/compiler/target.hpp"

#include "jit/src/source.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <cstdlib>
#include <dlfcn.h>
#include <optional>
#include <set>

namespace lambent::backends::cpu {
namespace {

constexpr std::array<std::string_view, 4> names{"portable", "sse2", "avx2", "avx512"};

/// What each kind needs. LLVM adds the features that these imply.
std::string features_of(Vectors vectors) {
    const std::string avx2 = "+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+popcnt";
    if (vectors == Vectors::avx512) return avx2 + ",+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl";
    return vectors == Vectors::avx2 ? avx2 : "+sse2";
}

std::optional<Vectors> vectors_named(llvm::StringRef name) {
    const auto* found = std::ranges::find(names, name.trim().lower());
    if (found == names.end()) return std::nullopt;
    return static_cast<Vectors>(found - names.begin());
}

Target detect() {
    Target target{.triple = llvm::sys::getProcessTriple(), .processor = llvm::sys::getHostCPUName().str()};
    std::set<std::string> present;
    for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
        if (feature.getValue()) present.insert("+" + feature.getKey().str());
    }
    for (const std::string& feature : present) target.features += (target.features.empty() ? "" : ",") + feature;
    if (!target.triple.starts_with("x86_64")) return target;

    for (const Vectors vectors : {Vectors::sse2, Vectors::avx2, Vectors::avx512}) {
        const std::string needed = features_of(vectors);
        llvm::SmallVector<llvm::StringRef> each;
        llvm::StringRef(needed).split(each, ',');
        if (std::ranges::all_of(each, [&](llvm::StringRef name) { return present.contains(name.str()); })) {
            target.vectors = vectors;
        }
    }
    target.has_vector_math = find_vector_function("_ZGVbN4v_erff") != nullptr; // among the last that glibc added
    return target;
}

Target held_to(Target target, Vectors vectors) {
    if (vectors == Vectors::portable) {
        target.has_vector_math = false;
    } else {
        target.features = features_of(vectors);
    }
    target.vectors = vectors;
    return target;
}

} // namespace

Target Target::of_host() {
    Target host = detect();
    const char* setting = std::getenv("LAMBENT_CPU_TARGET");
    if (setting == nullptr || llvm::StringRef(setting).trim().empty()) return host;

    const std::optional<Vectors> wanted = vectors_named(setting);
    if (!wanted) {
        throw DeviceError(fmt::format("LAMBENT_CPU_TARGET must be avx512, avx2, sse2 or portable, but it is \"{}\"",
                                      support::printable(setting)));
    }
    if (*wanted > host.vectors) {
        throw DeviceError(fmt::format("LAMBENT_CPU_TARGET asks for {}, but the best that this processor has is {}",
                                      names[static_cast<int>(*wanted)], host.vectors_name()));
    }
    return held_to(std::move(host), *wanted);
}

Target Target::parse(std::string_view text) {
    llvm::SmallVector<llvm::StringRef> words;
    llvm::StringRef(text).split(words, ' ');
    const std::optional<Vectors> vectors = vectors_named(words[0]);
    if (vectors && words.size() == 1) {
        Target host = detect();
        if (host.vectors != Vectors::portable || *vectors == Vectors::portable) return held_to(host, *vectors);
    }
    if (vectors && words.size() == 5 && (words[1] == "libmvec" || words[1] == "libm")) {
        return {*vectors, words[1] == "libmvec", words[2].str(), words[3].str(), words[4].str()};
    }
    throw Error(fmt::format("a cpu target is avx512, avx2 or sse2 on an x86-64 machine, or portable, or "
                            "\"VECTORS MATH TRIPLE PROCESSOR FEATURES\", but got \"{}\"",
                            support::printable(text)));
}

std::string Target::text() const {
    return fmt::format("{} {} {} {} {}", vectors_name(), has_vector_math ? "libmvec" : "libm", triple, processor,
                       features);
}

std::string_view Target::vectors_name() const { return names[static_cast<int>(vectors)]; }

bool Target::has_fast_gather() const {
    if (vectors < Vectors::avx2) return false;
    // On those of Intel's, the microcode that closes the leak called Downfall makes a gather several times slower.
    constexpr std::array<std::string_view, 9> slow{"znver",      "bdver",   "haswell",   "skylake",   "cascadelake",
                                                   "cooperlake", "icelake", "tigerlake", "rocketlake"};
    return std::ranges::none_of(slow, [this](std::string_view family) { return processor.starts_with(family); });
}

void* find_vector_function(const std::string& name) {
    static void* const library = dlopen("libmvec.so.1", RTLD_LAZY | RTLD_LOCAL);
    return library == nullptr ? nullptr : dlsym(library, name.c_str());
}

} // namespace lambent::backends::cpu
