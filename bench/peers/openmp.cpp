// The loops in kernels/openmp. g++ builds them as the benchmark runs, so -march=native means the machine that is timed.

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
    std::string arguments = "Pointer{arrays[0]}";
    for (std::size_t k = 1; k <= problem.inputs.size(); ++k) arguments += fmt::format(", Pointer{{arrays[{}]}}", k);
    constexpr const char* types[] = {"int", "float", "double"};
    for (const Problem::Number& number : problem.numbers) {
        const double value = std::visit([](double any) { return any; }, number);
        arguments += fmt::format(", unknown<{}>({})", types[number.index()], value);
    }
    return fmt::format(R"({}
struct Pointer {{ void* address; template <class T> operator T*() const {{ return static_cast<T*>(address); }} }};
template <class T> T unknown(volatile T value) {{ return value; }}
extern "C" void run(void** arrays) {{ {}({}); }}
)",
                       source_of("openmp/" + problem.what.name + ".cpp"), problem.what.name, arguments);
}

using Entry = void (*)(void**);

Entry build(const Problem& problem, const std::string& math_flag) {
    const TemporaryFolder folder;
    const std::string stem = folder.path() + "/loop";
    write_file(stem + ".cpp", program_for(problem));
    run_program(
        {"g++", "-O3", "-march=native", "-fopenmp", math_flag, "-fPIC", "-c", stem + ".cpp", "-o", stem + ".o"});
    // A step of its own, because linking with -ffast-math would flush denormals in the whole process.
    run_program({"g++", "-shared", "-fopenmp", "-Wl,-Bsymbolic", stem + ".o", "-o", stem + ".so"});
    // It is never closed, because OpenMP's threads outlive it.
    void* library = dlopen((stem + ".so").c_str(), RTLD_NOW);
    if (!library) throw std::runtime_error(dlerror());
    return reinterpret_cast<Entry>(dlsym(library, "run"));
}

Setup set_up(const Problem& problem, const std::string& math_flag) {
    const std::size_t output_bytes = problem.output.size();
    std::vector<std::shared_ptr<void>> memory{allocate(output_bytes)};
    std::vector<void*> arrays{memory.back().get()};
    for (const Problem::Bytes input : problem.inputs) {
        memory.push_back(allocate(input.size()));
        arrays.push_back(std::memcpy(memory.back().get(), input.data(), input.size()));
    }
    void* output = arrays.front();
    const auto run = [entry = build(problem, math_flag), memory, arrays]() mutable { entry(arrays.data()); };
    return {.candidates = {{.name = "", .run = run}},
            .clear = [=, filler = problem.filler] { std::memset(output, filler, output_bytes); },
            .read = [=](std::span<std::byte> to) { std::memcpy(to.data(), output, to.size()); }};
}

} // namespace

void add_openmp_peers(Session& session, std::vector<Peer>& peers) {
    if (!is_installed("g++")) return session.skip("openmp", "apt install g++");
    // Without errno, sqrt is one instruction and its loops can be vectorised. No result changes.
    peers.push_back({"openmp", [](const Problem& problem, auto) { return set_up(problem, "-fno-math-errno"); }});
    const auto fast = [](const Problem& problem, auto) {
        return problem.gains_from_fast_math ? set_up(problem, "-ffast-math") : Setup{};
    };
    peers.push_back({"openmp-fast-math", fast, true});
}

} // namespace bench
