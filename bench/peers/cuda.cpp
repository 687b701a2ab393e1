// The kernels in kernels/cuda and kernels/portable, built ahead by nvcc or on the spot by NVRTC, and launched with a
// raw cuLaunchKernel.
// The driver and NVRTC are loaded on demand, so the benchmark starts without them.

#include "bench/peers/peer.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <dlfcn.h>

#include <regex>

namespace bench {

const void* nvcc_kernel(const std::string& name);

namespace {

template <class Status>
void check(Status status, const char* call) {
    if (status != Status{}) throw std::runtime_error(fmt::format("{} gave error {}", call, static_cast<int>(status)));
}

void* driver() {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    return library;
}

void* nvrtc() {
    static void* const library = dlopen(fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000).c_str(), RTLD_NOW);
    return library;
}

#define CHECKED(call, ...) check(call(__VA_ARGS__), #call)
#define FROM(library, call, ...)                                                                                       \
    do {                                                                                                               \
        static const auto address = reinterpret_cast<decltype(&(call))>(dlsym(library(), #call));                      \
        check(address(__VA_ARGS__), #call);                                                                            \
    } while (false)

using Function = std::shared_ptr<CUfunc_st>;
using Builder = Function (*)(const Problem& problem, const std::string& name);

Function built_by_nvcc(const Problem& /*problem*/, const std::string& name) {
    CUfunction function = nullptr;
    CHECKED(cudaGetFuncBySymbol, &function, nvcc_kernel(name));
    return {std::shared_ptr<void>(), function};
}

Function compile(const std::string& source, const std::string& name) {
    int device = 0, major = 0, minor = 0;
    CHECKED(cudaGetDevice, &device);
    CHECKED(cudaDeviceGetAttribute, &major, cudaDevAttrComputeCapabilityMajor, device);
    CHECKED(cudaDeviceGetAttribute, &minor, cudaDevAttrComputeCapabilityMinor, device);
    const std::string architecture = fmt::format("-arch=sm_{}{}", major, minor);
    const char* flags[] = {architecture.c_str()};

    nvrtcProgram program = nullptr;
    FROM(nvrtc, nvrtcCreateProgram, &program, source.c_str(), nullptr, 0, nullptr, nullptr);
    const std::shared_ptr<_nvrtcProgram> compiled(program,
                                                  [](nvrtcProgram done) { FROM(nvrtc, nvrtcDestroyProgram, &done); });
    FROM(nvrtc, nvrtcAddNameExpression, program, name.c_str());
    FROM(nvrtc, nvrtcCompileProgram, program, 1, flags);
    const char* symbol = nullptr;
    FROM(nvrtc, nvrtcGetLoweredName, program, name.c_str(), &symbol);
    std::size_t size = 0;
    FROM(nvrtc, nvrtcGetCUBINSize, program, &size);
    std::vector<char> cubin(size);
    FROM(nvrtc, nvrtcGetCUBIN, program, cubin.data());

    CUmodule module = nullptr;
    FROM(driver, cuModuleLoadData, &module, cubin.data());
    const std::shared_ptr<CUmod_st> loaded(module, [](CUmodule done) { FROM(driver, cuModuleUnload, done); });
    CUfunction function = nullptr;
    FROM(driver, cuModuleGetFunction, &function, module, symbol);
    return {loaded, function};
}

std::string source_for(const Problem& problem) {
    if (problem.source.empty()) return std::string(source_of("cuda/" + problem.what.name + ".cu"));
    return fmt::format("{}{}", source_of("preludes/cuda.h"), source_of("portable/" + problem.source + ".c"));
}

Function built_by_nvrtc(const Problem& problem, const std::string& name) { return compile(source_for(problem), name); }

/// The kernel is inlined into one that takes only the arrays, and passes it the numbers as constants.
Function built_with_constants(const Problem& problem, const std::string& name) {
    std::string parameters = "void* __restrict__ array0";
    for (std::size_t k = 1; k <= problem.inputs.size(); ++k)
        parameters += fmt::format(", void* __restrict__ array{}", k);
    const std::string inlined =
        std::regex_replace(source_for(problem), std::regex("__global__"), "__device__ __forceinline__");
    return compile(fmt::format(R"({}
struct Pointer {{ void* address; template <class T> __device__ operator T*() const {{ return static_cast<T*>(address); }} }};
#define ARRAY(k) Pointer{{array##k}}
#define NUMBER(T, value) T(value)
__global__ void entry({}) {{ {} }}
)",
                               inlined, parameters, call_of(problem, problem.source.empty() ? name : "run")),
                   "entry");
}

/// A problem on the GPU, and the addresses of a kernel's arguments.
class Arguments {
public:
    explicit Arguments(const Problem& problem) : numbers_(problem.numbers) {
        allocate(problem.output.size());
        for (const Problem::Bytes input : problem.inputs) {
            CHECKED(cudaMemcpy, allocate(input.size()), input.data(), input.size(), cudaMemcpyHostToDevice);
        }
        CHECKED(cudaDeviceSynchronize);
        for (void*& array : arrays_) addresses_.push_back(static_cast<void*>(&array));
        for (Problem::Number& number : numbers_) std::visit([&](auto& value) { addresses_.push_back(&value); }, number);
    }

    void* output() const { return arrays_.front(); }
    void** addresses() { return addresses_.data(); }

private:
    void* allocate(std::size_t bytes) {
        CHECKED(cudaMalloc, &arrays_.emplace_back(), bytes);
        return memory_.emplace_back(arrays_.back(), cudaFree).get();
    }

    std::vector<std::shared_ptr<void>> memory_;
    std::vector<void*> arrays_;
    std::vector<Problem::Number> numbers_;
    std::vector<void*> addresses_;
};

Setup set_up(const Problem& problem, std::span<const Shape> shapes, const std::string& kernel, Builder build) {
    const auto arguments = std::make_shared<Arguments>(problem);
    cudaStream_t handle = nullptr;
    CHECKED(cudaStreamCreateWithFlags, &handle, cudaStreamNonBlocking);
    const std::shared_ptr<CUstream_st> stream(handle, cudaStreamDestroy);
    const auto wait = [stream] { CHECKED(cudaStreamSynchronize, stream.get()); };

    Setup setup;
    std::map<std::string, Function> functions;
    for (const Shape& shape : shapes) {
        const std::string name = shape.parameter ? fmt::format("{}<{}>", kernel, shape.parameter) : kernel;
        if (!functions[name]) setup.compile_seconds += seconds_of([&] { functions[name] = build(problem, name); });
        const auto run = [=, function = functions[name], grid = shape.grid] {
            FROM(driver, cuLaunchKernel, function.get(), grid.blocks.x, grid.blocks.y, grid.blocks.z, grid.threads.x,
                 grid.threads.y, 1, 0, stream.get(), arguments->addresses(), nullptr);
        };
        setup.candidates.push_back({"", run, wait, describe(shape)});
    }
    setup.clear = [=, filler = problem.filler, bytes = problem.output.size()] {
        CHECKED(cudaMemsetAsync, arguments->output(), filler, bytes, stream.get());
    };
    setup.read = [=](std::span<std::byte> to) {
        wait();
        CHECKED(cudaMemcpy, to.data(), arguments->output(), to.size(), cudaMemcpyDeviceToHost);
    };
    return setup;
}

Peer peer_of(const std::string& name, Builder build) {
    return {name, [build](const Problem& problem, auto shapes) {
                return set_up(problem, shapes, problem.source.empty() ? problem.what.name : problem.source, build);
            }};
}

Setup vectorised_triad(const Problem& problem, std::span<const Shape> shapes) {
    if (problem.what.name != "triad") return {};
    std::vector<Shape> quarters(shapes.begin(), shapes.end());
    for (Shape& shape : quarters) shape.grid.blocks.x = (shape.grid.blocks.x + 3) / 4;
    return set_up(problem, quarters, "triad_float4", built_by_nvcc);
}

} // namespace

void add_cuda_peers(Session& session, std::vector<Peer>& peers, Purpose purpose) {
    const std::string name(session.device().name());
    const std::size_t colon = name.find(':');
    CHECKED(cudaSetDevice, colon == std::string::npos ? 0 : std::stoi(name.substr(colon + 1)));
    if (purpose == Purpose::running) {
        peers.push_back(peer_of("nvcc", built_by_nvcc));
        peers.push_back({"nvcc-float4", vectorised_triad, true});
    }
    if (!nvrtc()) return session.skip("nvrtc", "put the CUDA toolkit's lib64 on LD_LIBRARY_PATH");
    peers.push_back(purpose == Purpose::running ? peer_of("nvcc-constants", built_with_constants)
                                                : peer_of("nvrtc", built_by_nvrtc));
}

} // namespace bench
