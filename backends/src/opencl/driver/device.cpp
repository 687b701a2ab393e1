#include "backends/src/opencl/driver/device.hpp"

#include "backends/src/opencl/driver/tiling.hpp"
#include "jit/src/ir.hpp"
#include "support/src/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace lambent::backends::opencl {
namespace {

constexpr cl_device_info intel_sub_group_sizes = 0x4108; // of cl_intel_required_subgroup_size

/// The answers of one device.
class Answers {
public:
    explicit Answers(cl_device_id device) : device_(device), extensions_(" " + text(CL_DEVICE_EXTENSIONS) + " ") {}

    template <class Value>
    Value get(cl_device_info question) const {
        return query<Value>(api().clGetDeviceInfo, device_, question);
    }
    std::vector<std::size_t> sizes(cl_device_info question) const {
        return query_list<std::size_t>(api().clGetDeviceInfo, device_, question);
    }
    std::string text(cl_device_info question) const { return query_text(api().clGetDeviceInfo, device_, question); }
    bool has(std::string_view extension) const {
        return extensions_.find(fmt::format(" {} ", extension)) != std::string::npos;
    }

    /// Such as "1.2", from "OpenCL 1.2 ..." or "OpenCL C 1.2 ...".
    std::string version(cl_device_info question = CL_DEVICE_VERSION) const {
        const std::string whole = text(question);
        return whole.substr(std::min(whole.find_first_of("0123456789"), whole.size()), 3);
    }

private:
    cl_device_id device_;
    std::string extensions_;
};

/// Sub-groups stand in for warps only if they can be made 32 wide, and work while other sub-groups are elsewhere.
bool has_fitting_sub_groups(const Answers& device) {
    const auto has = [&](std::string_view extension) { return device.has(extension); };
    constexpr std::array<std::string_view, 4> needed{"cl_intel_required_subgroup_size", "cl_khr_subgroup_shuffle",
                                                     "cl_khr_subgroup_ballot", "cl_khr_subgroup_non_uniform_vote"};
    return std::ranges::all_of(needed, has) &&
           std::ranges::count(device.sizes(intel_sub_group_sizes), jit::warp_size) > 0;
}

bool has_scoped_fence(const Answers& device) {
    if (device.version() < "3.0") return device.version(CL_DEVICE_OPENCL_C_VERSION) >= "2.0";
    constexpr cl_bitfield needed = CL_DEVICE_ATOMIC_ORDER_SEQ_CST | CL_DEVICE_ATOMIC_SCOPE_DEVICE;
    // OpenCL C has the names for that order and scope only if atomic operations take them too.
    return (device.get<cl_bitfield>(CL_DEVICE_ATOMIC_FENCE_CAPABILITIES) &
            device.get<cl_bitfield>(CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES) & needed) == needed;
}

bool has_fast_fma([[maybe_unused]] const Properties& found, const Answers& device) {
#ifdef __x86_64__
    // Intel's runtime never says so, though it uses the processor's instruction.
    if (found.is_intel_cpu) return __builtin_cpu_supports("fma");
#endif
    return (device.get<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_FMA) != 0;
}

std::string newer_c_option(const Answers& device) {
    if (device.version() >= "3.0") return "-cl-std=CL3.0";
    return device.version(CL_DEVICE_OPENCL_C_VERSION) >= "2.0" ? "-cl-std=CL2.0" : "";
}

void find_target(Properties& found, const Answers& device, Format format) {
    const std::string languages = device.version() >= "2.1" ? device.text(CL_DEVICE_IL_VERSION) : "";
    found.takes_spirv = languages.find("SPIR-V") != std::string::npos && api().clCreateProgramWithIL != nullptr &&
                        device.get<cl_uint>(CL_DEVICE_ADDRESS_BITS) == 64;
    found.has_exact_division_option =
        (device.get<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
    found.newer_c = newer_c_option(device);

    Target& target = found.target;
    target.device = device.text(CL_DEVICE_NAME);
    target.spirv = format == Format::spirv;
    target.spirv_1_4 = target.spirv && languages.find("SPIR-V_1.4") != std::string::npos;
    target.doubles = device.has("cl_khr_fp64");
    target.wide_atomics = device.has("cl_khr_int64_base_atomics") && device.has("cl_khr_int64_extended_atomics");
    target.exact_division = found.has_exact_division_option;
    target.sub_groups = (target.spirv ? target.spirv_1_4 : !found.newer_c.empty()) && has_fitting_sub_groups(device);
    target.scoped_fence = has_scoped_fence(device);
    target.ptx = device.has("cl_nv_compiler_options");
    target.pocl =
        query_text(api().clGetPlatformInfo, found.platform, CL_PLATFORM_NAME) == "Portable Computing Language";
    target.cpu = (device.get<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
    target.argument_bytes = static_cast<std::int64_t>(device.get<std::size_t>(CL_DEVICE_MAX_PARAMETER_SIZE));
    target.shared_bytes = static_cast<std::int64_t>(device.get<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE));
}

void find_limits(Properties& found, const Answers& device) {
    // The language's block operations are written for at most 32 warps.
    constexpr std::size_t most_threads = 1024;
    constexpr std::int64_t most_blocks = std::numeric_limits<std::int32_t>::max();
    DeviceInfo& info = found.info;
    info.memory_bytes = static_cast<std::int64_t>(device.get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE));
    info.compute_units = static_cast<int>(device.get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS));
    info.max_block_threads =
        static_cast<int>(std::min(device.get<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE), most_threads));
    const std::vector<std::size_t> block = device.sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        info.max_block[axis] = static_cast<int>(std::min<std::size_t>(block.at(axis), info.max_block_threads));
        info.max_blocks[axis] =
            axis > 0 && has(found.target, Quirk::short_grids) ? std::int64_t{most_groups_across} : most_blocks;
    }
    info.max_shared_bytes = found.target.shared_bytes;
    found.largest_allocation = static_cast<std::int64_t>(device.get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE));

    // OpenCL states no limit. A driver for CPUs keeps a whole work-group's local memory on one thread's stack.
    info.max_local_bytes = std::int64_t{256} << 10;
    found.group_local_bytes = info.is_gpu ? info.max_local_bytes * info.max_block_threads : std::int64_t{1} << 20;
}

std::vector<std::string> find_deviations(const Properties& found, const Answers& device) {
    const Target& target = found.target;
    std::vector<std::string> deviations;
    const auto single = device.get<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG);
    if ((single & CL_FP_DENORM) == 0) deviations.emplace_back("Denormal floats may be flushed to zero.");
    if (!found.has_fast_fma) {
        deviations.emplace_back("A product of floats is rounded before it is added, and fma() of floats is slow.");
    }
    if (!target.exact_division && !target.doubles) {
        deviations.emplace_back("Division and sqrt of floats may be out by 2.5 and 3 ULP.");
    }
    if (!target.scoped_fence && !target.ptx) {
        deviations.emplace_back("fence() may order accesses only as the same block sees them.");
    }
    return deviations;
}

} // namespace

Format format_setting() {
    constexpr const char* name = "LAMBENT_OPENCL_FORMAT";
    const std::string word = support::word_setting(name);
    if (word.empty()) return Format::automatic;
    if (word == "c") return Format::c;
    if (word == "spirv" || word == "spir-v") return Format::spirv;
    support::reject_setting(name, "c or spirv");
}

bool is_usable(cl_device_id device) {
    const Answers answers(device);
    const bool little_endian = answers.get<cl_bool>(CL_DEVICE_ENDIAN_LITTLE) != 0;
    return answers.version() >= "1.2" && answers.text(CL_DEVICE_PROFILE) == "FULL_PROFILE" &&
           answers.get<cl_bool>(CL_DEVICE_AVAILABLE) != 0 && answers.get<cl_bool>(CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
           little_endian == (std::endian::native == std::endian::little);
}

Properties query_properties(cl_device_id device, Format format) {
    const Answers answers(device);
    Properties found;
    found.id = device;
    found.platform = answers.get<cl_platform_id>(CL_DEVICE_PLATFORM);
    find_target(found, answers, format);

    DeviceInfo& info = found.info;
    info.model = found.target.device;
    info.driver = fmt::format("{} {}", query_text(api().clGetPlatformInfo, found.platform, CL_PLATFORM_NAME),
                              answers.text(CL_DRIVER_VERSION));
    found.is_intel_cpu = found.target.cpu && info.driver.starts_with("Intel(R) OpenCL");
    found.has_fast_fma = has_fast_fma(found, answers);
    switch_off_faulty_passes(found);
    info.is_gpu = (answers.get<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
    info.has_double = found.target.doubles;
    info.has_64_bit_atomics = found.target.wide_atomics;
    info.has_forward_progress = found.target.ptx; // OpenCL promises none, but this is CUDA's hardware
    info.deviations = find_deviations(found, answers);
    find_limits(found, answers);
    return found;
}

} // namespace lambent::backends::opencl
