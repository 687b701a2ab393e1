#include "backends/src/shipping/fit.hpp"

#include "backends/src/cpu/vectors.hpp"
#include "backends/src/opencl/target.hpp"

#include <charconv>

namespace lambent::backends {
namespace {

constexpr std::string_view ptx_prefix = "compute_";

int capability_in(std::string_view name) {
    int capability = 0;
    std::from_chars(name.data() + name.find('_') + 1, name.data() + name.size(), capability);
    return capability;
}

// A cubin runs on the later GPUs of its generation, unless it has a suffix. The driver assembles PTX for any later one.
int cuda_suitability(int device, std::string_view variety) {
    constexpr int above_all_ptx = 10'000;
    const int code = capability_in(variety);
    if (code > device) return 0;
    if (variety.starts_with(ptx_prefix)) return code;
    return (variety.ends_with('a') ? code == device : code / 10 == device / 10) ? above_all_ptx + code : 0;
}

int cpu_suitability(std::string_view variety) {
    const std::optional<cpu::Vectors> vectors = cpu::vectors_named(variety.substr(0, variety.find(' ')));
    return vectors && includes(cpu::chosen_vectors(), *vectors) ? 1 + static_cast<int>(*vectors) : 0;
}

// The code must have this driver's repairs, and give the results that its own would. Whether the device has a kernel's
// types and memory is asked for each kernel.
int opencl_suitability(const opencl::Target& device, const opencl::Target& code) {
    const bool is_its_driver =
        code.spirv == device.spirv && code.ptx == device.ptx && code.pocl == device.pocl && code.cpu == device.cpu;
    const bool divides_in_doubles = !code.exact_division && code.doubles;
    const bool divides_alike = divides_in_doubles ? device.doubles : device.exact_division || !device.doubles;
    const bool has_the_means = code.spirv_1_4 <= device.spirv_1_4 && code.sub_groups <= device.sub_groups &&
                               code.argument_bytes <= device.argument_bytes;
    if (!is_its_driver || !divides_alike || !has_the_means) return 0;
    if (!device.ptx && code.scoped_fence != device.scoped_fence) return 0;
    return code.device == device.device ? 3 : divides_in_doubles ? 1 : 2;
}

} // namespace

std::vector<DeviceClass> classes_of(const Driver& driver) {
    using enum DeviceClass;
    const DeviceInfo& info = driver.info();
    if (info.is_gpu && info.max_block_threads >= 1024 && info.max_shared_bytes >= large_gpu_shared_bytes &&
        info.has_forward_progress && info.has_64_bit_atomics)
        return {large_gpu, small_gpu};
    if (info.is_gpu) return {small_gpu};
    if (driver.backend() == "opencl") return {serial};
    const cpu::Vectors vectors = cpu::chosen_vectors();
    if (vectors == cpu::Vectors::avx512) return {avx512, avx2, sse2};
    return vectors == cpu::Vectors::avx2 ? std::vector{avx2, sse2} : std::vector{sse2};
}

std::string target_for(const Driver& driver) {
    if (driver.backend() == "cuda") return "cuda:" + driver.target();
    if (driver.backend() != "cpu") return std::string(driver.backend());
    return "cpu:" + std::string(name_of(std::max(cpu::chosen_vectors(), cpu::native_vectors().front())));
}

std::string exact_target_for(const Driver& driver) {
    return driver.backend() == "opencl" ? "opencl:" + driver.target() : target_for(driver);
}

int suitability(const Driver& driver, const CodeKind& kind) {
    if (kind.backend != driver.backend()) return 0;
    if (kind.backend == "cuda") return cuda_suitability(capability_in(driver.target()), kind.variety);
    if (kind.backend == "cpu") return cpu_suitability(kind.variety);
    if (kind.backend != "opencl") return 1;
    return opencl_suitability(opencl::parse_target(driver.target()), opencl::parse_target(kind.variety));
}

std::unique_ptr<Program> load_shipped(Driver& driver, const CodeKind& kind, const Executable& executable) {
    return kind.variety.starts_with(ptx_prefix) ? driver.load(driver.assemble(executable)) : driver.load(executable);
}

} // namespace lambent::backends
