#include "backends/src/cpu/compiler/target.hpp"

#include "jit/src/source.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>

#include <algorithm>
#include <set>

namespace lambent::backends::cpu {
namespace {

/// What each kind needs. LLVM adds the features that these imply.
std::string features_of(Vectors vectors) {
    const std::string avx2 = "+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+popcnt";
    if (vectors == Vectors::avx512) return avx2 + ",+avx512bw,+avx512cd,+avx512dq,+avx512f,+avx512vl";
    return vectors == Vectors::avx2 ? avx2 : "+" + std::string(name_of(vectors));
}

const char* vector_library(Vectors vectors) { return vectors == Vectors::neon ? "sleef" : "libmvec"; }

Target detect() {
    Target target{.triple = llvm::sys::getProcessTriple(), .processor = llvm::sys::getHostCPUName().str()};
    std::set<std::string> present;
    for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
        if (feature.getValue()) present.insert("+" + feature.getKey().str());
    }
    for (const std::string& feature : present) target.features += (target.features.empty() ? "" : ",") + feature;
    // The code is shaped for NEON, so SVE stays off. LSE has an instruction for each atomic operation.
    if (is_arm) target.features = present.contains("+lse") ? "+neon,+lse" : "+neon";

    target.vectors = best_vectors();
    // It is among the last that glibc added.
    target.has_vector_math = find_vector_function(is_arm ? "_ZGVnN4v_erff" : "_ZGVbN4v_erff") != nullptr;
    return target;
}

} // namespace

Target Target::parse(std::string_view text) {
    if (text == "host") return detect();
    llvm::SmallVector<llvm::StringRef> words;
    llvm::StringRef(text).split(words, ' ');
    const std::optional<Vectors> vectors = vectors_named(words[0]);
    if (vectors && words.size() == 1 && includes(native_vectors().back(), *vectors)) {
        Target host = detect();
        host.vectors = *vectors;
        host.has_vector_math &= *vectors != Vectors::portable;
        if (*vectors != Vectors::portable) host.features = features_of(*vectors);
        return host;
    }
    if (vectors && words.size() == 5 && (words[1] == vector_library(*vectors) || words[1] == "libm")) {
        return {*vectors, words[1] != "libm", words[2].str(), words[3].str(), words[4].str()};
    }
    throw Error(fmt::format("a cpu target is avx512, avx2 or sse2 on an x86-64 machine, neon on AArch64, portable, or "
                            "\"VECTORS MATH TRIPLE PROCESSOR FEATURES\", but got \"{}\"",
                            support::printable(text)));
}

std::string Target::text() const {
    return fmt::format("{} {} {} {} {}", name_of(vectors), has_vector_math ? vector_library(vectors) : "libm", triple,
                       processor, features);
}

bool Target::has_fast_gather() const {
    if (vectors < Vectors::avx2) return false;
    // On those of Intel's, the microcode that closes the leak called Downfall makes a gather several times slower.
    constexpr std::array<std::string_view, 9> slow{"znver",      "bdver",   "haswell",   "skylake",   "cascadelake",
                                                   "cooperlake", "icelake", "tigerlake", "rocketlake"};
    return std::ranges::none_of(slow, [this](std::string_view family) { return processor.starts_with(family); });
}

} // namespace lambent::backends::cpu
