// A layer for the OpenCL loader, under which devices deny `double`, a fast `fma` and fences beyond the work-group.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>

#include <algorithm>
#include <cstring>
#include <string_view>

namespace {

const cl_icd_dispatch* below = nullptr;

cl_int get_device_info(cl_device_id device, cl_device_info question, std::size_t room, void* value, std::size_t* size) {
    const cl_int status = below->clGetDeviceInfo(device, question, room, value, size);
    if (status != CL_SUCCESS || value == nullptr) return status;
    const auto deny = [value](cl_bitfield bits) { *static_cast<cl_bitfield*>(value) &= ~bits; };
    if (question == CL_DEVICE_SINGLE_FP_CONFIG) deny(CL_FP_FMA);
    if (question == CL_DEVICE_ATOMIC_FENCE_CAPABILITIES) deny(CL_DEVICE_ATOMIC_SCOPE_DEVICE);
    if (question == CL_DEVICE_EXTENSIONS) {
        constexpr std::string_view doubles = "cl_khr_fp64";
        char* found = std::strstr(static_cast<char*>(value), "cl_khr_fp64");
        if (found != nullptr) std::fill_n(found, doubles.size(), ' ');
    }
    return status;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_int clGetLayerInfo(cl_layer_info question, std::size_t /*room*/, void* value, std::size_t* size) {
    if (question != CL_LAYER_API_VERSION) return CL_INVALID_VALUE;
    if (value != nullptr) *static_cast<cl_layer_api_version*>(value) = CL_LAYER_API_VERSION_100;
    if (size != nullptr) *size = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint /*count*/, const cl_icd_dispatch* next, cl_uint* own_count, const cl_icd_dispatch** own) {
    static cl_icd_dispatch table{};
    below = next;
    table.clGetDeviceInfo = get_device_info;
    *own = &table;
    *own_count = sizeof(table) / sizeof(void*);
    return CL_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
