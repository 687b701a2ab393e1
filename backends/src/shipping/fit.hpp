#pragma once

// Which devices can run code that was compiled with none at hand.

#include "backends/src/driver.hpp"

namespace lambent::backends {

/// The devices for which the algorithms cut up their work alike.
enum class DeviceClass : std::uint8_t {
    sse2, ///< And NEON, whose vectors are as long.
    avx2,
    avx512,
    serial,    ///< OpenCL on a CPU.
    small_gpu, ///< It is taken to have no more than OpenCL 1.2 promises, and blocks of 256 threads.
    large_gpu, ///< Blocks of 1,024 threads with `large_gpu_shared_bytes`, which may wait for each other.
};

inline constexpr int device_class_count = 6;
inline constexpr std::int64_t large_gpu_shared_bytes = 96 << 10;

/// The device's own class, and then each other whose kernels it can run.
std::vector<DeviceClass> classes_of(const Driver& driver);

/// The `--target` that is meant for this device, such as "cuda:sm_90".
std::string target_for(const Driver& driver);

/// The `--target` that is sure to suit it. For OpenCL it names the very driver.
std::string exact_target_for(const Driver& driver);

/// What some code needs of a device.
struct CodeKind {
    std::string backend;
    /// On CUDA "sm_80" or "sm_90a" for a cubin, and "compute_80" for PTX. Elsewhere it is Compiler::target().
    std::string variety;

    friend bool operator==(const CodeKind&, const CodeKind&) = default;
};

/// 0 if the device cannot run such code. Otherwise more is better.
int suitability(const Driver& driver, const CodeKind& kind);

/// As Driver::load.
std::unique_ptr<Program> load_shipped(Driver& driver, const CodeKind& kind, const Executable& executable);

} // namespace lambent::backends
