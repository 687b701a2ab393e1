// The loops in kernels/openmp and kernels/portable. g++ builds them as the benchmark runs, so -march=native means the
// machine that is timed.

#include "bench/harness/process.hpp"
#include "bench/peers/peer.hpp"

#include <fmt/core.h>

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstring>

namespace bench {
namespace {

/// Memory in huge pages where the system has them.
std::shared_ptr<void> allocate(std::size_t bytes) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    madvise(memory, bytes, MADV_HUGEPAGE);
    return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

/// The loop, and a function that calls it with the problem's numbers. They are read from volatile variables, since a
/// compiler that works ahead of time does not know them.
std::string program_for(const Problem& problem) {
    const bool is_portable = !problem.source.empty();
    const std::string loop = is_portable
                                 ? fmt::format("{}{}{}", source_of("preludes/host.h"), source_of("preludes/openmp.h"),
                                               source_of("portable/" + problem.source + ".c"))
                                 : std::string(source_of("openmp/" + problem.what.name + ".cpp"));
    return fmt::format(R"({}
struct Pointer {{ void* address; template <class T> operator T*() const {{ return static_cast<T*>(address); }} }};
template <class T> T unknown(T value) {{ return *static_cast<volatile T*>(&value); }}
#define ARRAY(k) Pointer{{arrays[k]}}
#define NUMBER(T, value) unknown<T>(value)
extern "C" void entry(void** arrays) {{ {} }}
)",
                       loop, call_of(problem, is_portable ? "run" : problem.what.name));
}

/// There is a candidate for each flag.
Setup set_up(const Problem& problem, const std::vector<std::string>& flags) {
    const std::size_t output_bytes = problem.output.size();
    std::vector<std::shared_ptr<void>> memory{allocate(output_bytes)};
    std::vector<void*> arrays{memory.back().get()};
    for (const Problem::Bytes input : problem.inputs) {
        memory.push_back(allocate(input.size()));
        arrays.push_back(std::memcpy(memory.back().get(), input.data(), input.size()));
    }
    void* output = arrays.front();
    std::vector<Version> candidates;
    for (const std::string& flag : flags) {
        const auto run = [entry = build_openmp(program_for(problem), flag), memory, arrays]() mutable {
            entry(arrays.data());
        };
        candidates.push_back({.name = "", .run = run, .note = flag == "-DSIMD" ? "omp simd" : ""});
    }
    return {.candidates = candidates,
            .clear = [=, filler = problem.filler] { std::memset(output, filler, output_bytes); },
            .read = [=](std::span<std::byte> to) { std::memcpy(to.data(), output, to.size()); }};
}

} // namespace

OpenMPEntry build_openmp(const std::string& source, const std::string& flag) {
    const TemporaryFolder folder;
    const std::string stem = folder.path() + "/loop";
    write_file(stem + ".cpp", source);
    // Without errno, sqrt is one instruction. The macro only makes glibc declare the vector math that Lambent calls
    // too.
    run_program({"g++", "-std=gnu++20", "-O3", "-march=native", "-fopenmp", "-fno-math-errno", "-D__FAST_MATH__=1",
                 flag, "-fPIC", "-c", stem + ".cpp", "-o", stem + ".o"});
    // A step of its own, because linking with -ffast-math would flush denormals in the whole process.
    run_program({"g++", "-shared", "-fopenmp", "-Wl,-Bsymbolic", stem + ".o", "-o", stem + ".so"});
    // It is never closed, because OpenMP's threads outlive it.
    void* library = dlopen((stem + ".so").c_str(), RTLD_NOW);
    if (!library) throw std::runtime_error(dlerror());
    return reinterpret_cast<OpenMPEntry>(dlsym(library, "entry"));
}

void add_openmp_peers(Session& session, std::vector<Peer>& peers) {
    if (!is_installed("g++")) return session.skip("openmp", "apt install g++");
    const auto exact = [](const Problem& problem, auto) {
        return problem.source.empty() ? set_up(problem, {"-USIMD"}) : set_up(problem, {"-USIMD", "-DSIMD"});
    };
    peers.push_back({"openmp", exact});
    const auto fast = [](const Problem& problem, auto) {
        return problem.gains_from_fast_math ? set_up(problem, {"-ffast-math"}) : Setup{};
    };
    peers.push_back({"openmp-fast-math", fast, true});
}

} // namespace bench
