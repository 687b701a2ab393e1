#pragma once

// The part of CUDA's driver API that Lambent calls. It is declared here and loaded at run time, so that the library
// builds and runs without CUDA.

#include <cstddef>
#include <cstdint>
#include <string>

namespace lambent::backends::cuda {

using Address = std::uint64_t;
using ContextHandle = struct OpaqueContext*;
using StreamHandle = struct OpaqueStream*;
using EventHandle = struct OpaqueEvent*;
using LinkHandle = struct OpaqueLink*;
using ModuleHandle = struct OpaqueModule*;
using FunctionHandle = struct OpaqueFunction*;
using GraphHandle = struct OpaqueGraph*;
using ExecutableHandle = struct OpaqueExecutable*;

enum class Result : int {
    success = 0,
    invalid_value = 1,
    out_of_memory = 2,
    uncorrectable_memory_error = 214,
    contained = 226,
    not_ready = 600,
    illegal_address = 700,
    launch_timeout = 702,
    context_destroyed = 709,
    assertion = 710,
    stack_error = 714,
    illegal_instruction = 715,
    misaligned_address = 716,
    invalid_address_space = 717,
    invalid_program_counter = 718,
    launch_failed = 719,
    tensor_memory_leak = 721,
    client_terminated = 810,
    external_device = 911,
};

enum class DeviceAttribute : int {
    max_block_threads = 1,
    max_block_x = 2,
    max_block_y = 3,
    max_block_z = 4,
    max_grid_x = 5,
    max_grid_y = 6,
    max_grid_z = 7,
    multiprocessors = 16,
    compute_mode = 20,
    multiprocessor_threads = 39,
    capability_major = 75,
    capability_minor = 76,
    max_shared_bytes_on_request = 97,
};

enum class FunctionAttribute : int {
    max_block_threads = 0,
    local_bytes = 3,
    registers = 4,
    max_dynamic_shared_bytes = 8
};
enum class PointerAttribute : int { device_ordinal = 9 };
enum class JitOption : int { log = 3, log_size = 4, errors = 5, errors_size = 6, verbose = 12 };
enum class JitInput : int { ptx = 1 };
enum class CaptureMode : int { relaxed = 2 };

/// The keys of the list that hands a launch its arguments in one piece.
enum class LaunchKey : std::uintptr_t { end = 0, arguments = 1, arguments_size = 2 };

inline constexpr int prohibited_compute_mode = 2;
inline constexpr unsigned untimed_event = 2;
inline constexpr unsigned non_blocking_stream = 1;
inline constexpr unsigned portable_host_memory = 1;

// X(our name, the driver's symbol, parameters)
// clang-format off
#define LAMBENT_CUDA_FUNCTIONS(X)                                                                                      \
    X(initialize,             cuInit,                      unsigned)                                                   \
    X(driver_version,         cuDriverGetVersion,          int*)                                                       \
    X(error_name,             cuGetErrorName,              Result, const char**)                                       \
    X(error_text,             cuGetErrorString,            Result, const char**)                                       \
    X(device_count,           cuDeviceGetCount,            int*)                                                       \
    X(device,                 cuDeviceGet,                 int*, int)                                                  \
    X(device_name,            cuDeviceGetName,             char*, int, int)                                            \
    X(device_bytes,           cuDeviceTotalMem_v2,         std::size_t*, int)                                          \
    X(device_attribute,       cuDeviceGetAttribute,        int*, DeviceAttribute, int)                                 \
    X(retain_primary_context, cuDevicePrimaryCtxRetain,    ContextHandle*, int)                                        \
    X(current_context,        cuCtxGetCurrent,             ContextHandle*)                                             \
    X(set_context,            cuCtxSetCurrent,             ContextHandle)                                              \
    X(finish_context,         cuCtxSynchronize,            void)                                                       \
    X(memory_state,           cuMemGetInfo_v2,             std::size_t*, std::size_t*)                                 \
    X(allocate,               cuMemAlloc_v2,               Address*, std::size_t)                                      \
    X(release,                cuMemFree_v2,                Address)                                                    \
    X(allocate_host,          cuMemHostAlloc,              void**, std::size_t, unsigned)                              \
    X(release_host,           cuMemFreeHost,               void*)                                                      \
    X(pointer_attribute,      cuPointerGetAttribute,       void*, PointerAttribute, Address)                           \
    X(set_bytes,              cuMemsetD8Async,             Address, unsigned char, std::size_t, StreamHandle)          \
    X(copy,                   cuMemcpyDtoDAsync_v2,        Address, Address, std::size_t, StreamHandle)                \
    X(upload,                 cuMemcpyHtoDAsync_v2,        Address, const void*, std::size_t, StreamHandle)            \
    X(download,               cuMemcpyDtoHAsync_v2,        void*, Address, std::size_t, StreamHandle)                  \
    X(copy_from_peer,         cuMemcpyPeerAsync,           Address, ContextHandle, Address, ContextHandle,             \
                                                           std::size_t, StreamHandle)                                  \
    X(create_stream,          cuStreamCreate,              StreamHandle*, unsigned)                                    \
    X(destroy_stream,         cuStreamDestroy_v2,          StreamHandle)                                               \
    X(stream_context,         cuStreamGetCtx,              StreamHandle, ContextHandle*)                               \
    X(finish_stream,          cuStreamSynchronize,         StreamHandle)                                               \
    X(stream_wait,            cuStreamWaitEvent,           StreamHandle, EventHandle, unsigned)                        \
    X(create_event,           cuEventCreate,               EventHandle*, unsigned)                                     \
    X(destroy_event,          cuEventDestroy_v2,           EventHandle)                                                \
    X(record_event,           cuEventRecord,               EventHandle, StreamHandle)                                  \
    X(query_event,            cuEventQuery,                EventHandle)                                                \
    X(wait_for_event,         cuEventSynchronize,          EventHandle)                                                \
    X(elapsed_milliseconds,   cuEventElapsedTime,          float*, EventHandle, EventHandle)                           \
    X(begin_link,             cuLinkCreate_v2,             unsigned, JitOption*, void**, LinkHandle*)                  \
    X(add_to_link,            cuLinkAddData_v2,            LinkHandle, JitInput, void*, std::size_t, const char*,      \
                                                           unsigned, JitOption*, void**)                               \
    X(complete_link,          cuLinkComplete,              LinkHandle, void**, std::size_t*)                           \
    X(destroy_link,           cuLinkDestroy,               LinkHandle)                                                 \
    X(load_module,            cuModuleLoadData,            ModuleHandle*, const void*)                                 \
    X(unload_module,          cuModuleUnload,              ModuleHandle)                                               \
    X(find_function,          cuModuleGetFunction,         FunctionHandle*, ModuleHandle, const char*)                 \
    X(function_attribute,     cuFuncGetAttribute,          int*, FunctionAttribute, FunctionHandle)                    \
    X(set_function_attribute, cuFuncSetAttribute,          FunctionHandle, FunctionAttribute, int)                     \
    X(launch,                 cuLaunchKernel,              FunctionHandle, unsigned, unsigned, unsigned, unsigned,     \
                                                           unsigned, unsigned, unsigned, StreamHandle, void**, void**) \
    X(capture_status,         cuStreamIsCapturing,         StreamHandle, int*)                                         \
    X(exchange_capture_mode,  cuThreadExchangeStreamCaptureMode, CaptureMode*)                                         \
    X(begin_capture,          cuStreamBeginCapture_v2,     StreamHandle, CaptureMode)                                  \
    X(end_capture,            cuStreamEndCapture,          StreamHandle, GraphHandle*)                                 \
    X(destroy_graph,          cuGraphDestroy,              GraphHandle)                                                \
    X(instantiate_graph,      cuGraphInstantiateWithFlags, ExecutableHandle*, GraphHandle, unsigned long long)         \
    X(launch_executable,      cuGraphLaunch,               ExecutableHandle, StreamHandle)                             \
    X(destroy_executable,     cuGraphExecDestroy,          ExecutableHandle)
// clang-format on

/// The driver's functions.
struct Api {
#define LAMBENT_CUDA_MEMBER(name, symbol, ...) Result (*name)(__VA_ARGS__) = nullptr;
    LAMBENT_CUDA_FUNCTIONS(LAMBENT_CUDA_MEMBER)
#undef LAMBENT_CUDA_MEMBER
    /// Null before CUDA 12.0. Only kernels for sm_90a need it.
    Result (*encode_tensor_map)(void*, int, unsigned, Address, const std::uint64_t*, const std::uint64_t*,
                                const unsigned*, const unsigned*, int, int, int, int) = nullptr;

    /// "out of memory (CUDA_ERROR_OUT_OF_MEMORY)"
    std::string describe(Result result) const;
};

/// Fills in the table from libcuda.so.1, which stays loaded. If it cannot, it returns why, and what to do about it.
std::string load_api(Api& api);

} // namespace lambent::backends::cuda
