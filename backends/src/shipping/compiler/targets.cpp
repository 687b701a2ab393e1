#include "backends/src/shipping/compiler/targets.hpp"

#include "backends/src/cpu/compiler/target.hpp"
#include "backends/src/cuda/assembly.hpp"
#include "backends/src/cuda/compiler/nvptx.hpp"
#include "backends/src/cuda/compiler/ptxas.hpp"
#include "backends/src/opencl/target.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace lambent::backends {
namespace {

constexpr std::array capabilities{50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};

DeviceInfo limits(bool is_gpu, std::int64_t shared_bytes) {
    DeviceInfo info;
    info.is_gpu = is_gpu;
    info.max_shared_bytes = shared_bytes;
    info.max_local_bytes = 512 << 10;
    return info;
}

/// A target whose compiler's output is shipped as it is.
ExportTarget plain_target(std::string name, DeviceClass device_class, const CodeKind& kind) {
    const std::shared_ptr<const Compiler> compiler = make_compiler(kind.backend, kind.variety);
    const auto make = [=](const ExportTarget::Compile& compile) {
        return std::vector<Shipped>{{kind, compile(*compiler)}};
    };
    return {std::move(name), device_class, limits(device_class == DeviceClass::small_gpu, 1 << 20),
            kind.backend == "check", make};
}

// The code is tuned for an early processor of each kind, whose gathers are slow, and not for the one that exports it.
ExportTarget cpu_target(cpu::Vectors vectors) {
    if (is_of_x86(vectors) == cpu::is_arm) {
        throw UnknownTarget(fmt::format("kernels for cpu:{} must be exported on {}", name_of(vectors),
                                        cpu::is_arm ? "an x86-64 machine" : "an AArch64 machine"));
    }
    cpu::Target target = cpu::Target::parse(name_of(vectors));
    const bool is_widest = vectors == cpu::Vectors::avx512, is_narrowest = vectors < cpu::Vectors::avx2;
    target.processor = is_widest ? "icelake-server" : !is_narrowest ? "haswell" : cpu::is_arm ? "generic" : "x86-64";
    return plain_target(fmt::format("cpu:{}", name_of(vectors)),
                        is_widest      ? DeviceClass::avx512
                        : is_narrowest ? DeviceClass::sse2
                                       : DeviceClass::avx2,
                        {"cpu", target.text()});
}

ExportTarget opencl_target(const opencl::Target& target) {
    return plain_target("opencl", target.cpu ? DeviceClass::serial : DeviceClass::small_gpu, {"opencl", print(target)});
}

/// OpenCL C for each kind of driver that has repairs of its own, and for other GPUs with and without what 1.2 lacks.
std::vector<ExportTarget> opencl_targets() {
    const std::array<opencl::Target, 6> dialects{{
        {.device = "NVIDIA's GPUs", .exact_division = true, .ptx = true},
        {.device = "PoCL on a CPU", .exact_division = true, .pocl = true, .cpu = true},
        {.device = "PoCL on a CPU", .exact_division = true, .scoped_fence = true, .pocl = true, .cpu = true},
        {.device = "Intel's runtime for CPUs", .scoped_fence = true, .cpu = true},
        {.device = "other GPUs", .exact_division = true},
        {.device = "other GPUs", .exact_division = true, .scoped_fence = true},
    }};
    std::vector<ExportTarget> targets;
    for (opencl::Target dialect : dialects) {
        dialect.doubles = dialect.wide_atomics = true;
        dialect.shared_bytes = 1 << 20;
        targets.push_back(opencl_target(dialect));
    }
    return targets;
}

Executable compile_ptx(const ExportTarget::Compile& compile, int capability) {
    return compile(*make_compiler("cuda", fmt::format("sm_{}", capability)));
}

/// With no assembler there is only PTX.
std::vector<Shipped> make_for_cuda(const ExportTarget::Compile& compile, int capability,
                                   const std::optional<std::string>& ptxas) {
    std::vector<Shipped> made;
    Executable ptx = compile_ptx(compile, capability);
    if (ptxas) {
        const auto assembler = [&](Executable executable) { return cuda::run_ptxas(*ptxas, std::move(executable)); };
        made.push_back({{"cuda", cuda::architecture_of(ptx.code)}, cuda::assemble_with(assembler, ptx)});
    }
    // PTX with a suffix is for one GPU alone, so later ones get that of an earlier generation.
    while (cuda::architecture_of(ptx.code).ends_with('a')) {
        capability = (capability / 10 * 10) - 10;
        ptx = compile_ptx(compile, capability);
    }
    CodeKind kind{"cuda", "compute" + cuda::architecture_of(ptx.code).substr(2)};
    made.push_back({std::move(kind), std::move(ptx)});
    return made;
}

ExportTarget cuda_target(int capability, bool has_cubins) {
    const std::string name = fmt::format("cuda:{}_{}", has_cubins ? "sm" : "compute", capability);
    if (cuda::libdevice().path.empty())
        throw Error(
            fmt::format("exporting for {} takes the math library libdevice\n  {}", name, cuda::libdevice().absence));
    const std::optional<std::string> ptxas = has_cubins ? cuda::find_ptxas() : std::nullopt;
    if (has_cubins && !ptxas) {
        throw Error(fmt::format("exporting for {} takes the CUDA toolkit's ptxas; put it on PATH, or export only PTX "
                                "with cuda:compute_{}",
                                name, capability));
    }
    const bool is_large = capability >= 70 && capability != 75;
    return {name, is_large ? DeviceClass::large_gpu : DeviceClass::small_gpu, limits(true, 227 << 10), false,
            [=](const ExportTarget::Compile& compile) { return make_for_cuda(compile, capability, ptxas); }};
}

/// `word` is what `export_targets` has left of the text.
std::vector<ExportTarget> targets_named(llvm::StringRef word) {
    using cpu::Vectors;
    if (word == "opencl") return opencl_targets();
    if (word == "check") return {plain_target("check", DeviceClass::sse2, {"check", "check"})};
    if (word == "cpu") {
        std::vector<ExportTarget> targets;
        for (const Vectors vectors : cpu::native_vectors()) targets.push_back(cpu_target(vectors));
        return targets;
    }
    if (!word.consume_front("cuda")) {
        const bool is_cpu = word.consume_front("cpu");
        const std::optional<Vectors> vectors = cpu::vectors_named(word);
        if (vectors && *vectors != Vectors::portable) return {cpu_target(*vectors)};
        if (is_cpu) return {};
    }
    const bool has_cubins = !word.consume_front("compute");
    if (has_cubins) word.consume_front("sm");
    word.consume_back("a");
    int capability = 0;
    if (word.getAsInteger(10, capability) || std::ranges::count(capabilities, capability) == 0) return {};
    return {cuda_target(capability, has_cubins)};
}

} // namespace

std::vector<ExportTarget> export_targets(std::string_view typed) {
    const auto [backend, rest] = llvm::StringRef(typed).trim().split(':');
    if (backend.equals_insensitive("opencl") && rest.contains(" device="))
        return {opencl_target(opencl::parse_target(rest.trim()))};
    std::string word = llvm::StringRef(typed).lower();
    std::erase_if(word, [](char letter) { return llvm::StringRef(" \t:_-.").contains(letter); });
    std::vector<ExportTarget> targets = targets_named(word);
    if (!targets.empty()) return targets;
    throw UnknownTarget(
        fmt::format("there is no target \"{}\"\n  the targets are cpu, cpu:sse2, cpu:avx2, cpu:avx512, cpu:neon, "
                    "opencl, check, and "
                    "cuda:sm_N, or cuda:compute_N for PTX alone\n  N is the oldest compute capability to serve: {}",
                    support::printable(typed), fmt::join(capabilities, ", ")));
}

} // namespace lambent::backends
