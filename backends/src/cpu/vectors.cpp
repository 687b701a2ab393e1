#include "backends/src/cpu/vectors.hpp"

#include "support/src/settings.hpp"
#include "support/src/text.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <dlfcn.h>

namespace lambent::backends::cpu {
namespace {

constexpr std::array<std::string_view, 5> names{"portable", "neon", "sse2", "avx2", "avx512"};

} // namespace

std::string_view name_of(Vectors vectors) { return names[static_cast<int>(vectors)]; }

std::optional<Vectors> vectors_named(std::string_view name) {
    const auto* found = std::ranges::find(names, name);
    if (found == names.end()) return std::nullopt;
    return static_cast<Vectors>(found - names.begin());
}

std::span<const Vectors> native_vectors() {
    static constexpr std::array all{Vectors::neon, Vectors::sse2, Vectors::avx2, Vectors::avx512};
    return is_arm ? std::span(all).first(1) : std::span(all).subspan(1);
}

Vectors best_vectors() {
#ifdef __x86_64__
    __builtin_cpu_init(); // A global's constructor may come here before the compiler's own has run.
    // Levels 3 and 4 of the x86-64 ABI have every feature that the compiler turns on for the two.
    if (__builtin_cpu_supports("x86-64-v4")) return Vectors::avx512;
    return __builtin_cpu_supports("x86-64-v3") ? Vectors::avx2 : Vectors::sse2;
#else
    return Vectors::neon;
#endif
}

bool is_amd() {
#ifdef __x86_64__
    return __builtin_cpu_is("amd") != 0;
#else
    return false;
#endif
}

Vectors chosen_vectors() {
    constexpr const char* name = "LAMBENT_CPU_TARGET";
    const std::string word = support::word_setting(name);
    const std::optional<Vectors> wanted = word.empty() ? best_vectors() : vectors_named(word);
    if (!wanted) {
        throw DeviceError(fmt::format("{} must be avx512, avx2, sse2, neon or portable, but it is \"{}\"", name,
                                      support::printable(support::setting(name))));
    }
    if (!includes(best_vectors(), *wanted)) {
        throw DeviceError(fmt::format("{} asks for {}, but the best that this processor has is {}", name, word,
                                      name_of(best_vectors())));
    }
    return *wanted;
}

void* find_vector_function(const std::string& name) {
    static void* const library = dlopen(is_arm ? "libsleefgnuabi.so.3" : "libmvec.so.1", RTLD_LAZY | RTLD_LOCAL);
    return library == nullptr ? nullptr : dlsym(library, name.c_str());
}

} // namespace lambent::backends::cpu
