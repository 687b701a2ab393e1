#include "runtime/src/base/host_call.hpp"
#include "runtime/src/interop/dlpack_types.hpp"
#include "runtime/src/interop/sharing.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
#include "runtime/src/queue/recording.hpp"

#include <lambent/dlpack.hpp>
#include <lambent/error.hpp>

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <optional>

namespace lambent::detail {
namespace {

DLDataType data_type_of(Scalar element) {
    std::uint8_t code = jit::is_signed(element.type) ? kDLInt : kDLUInt;
    if (jit::is_real(element.type) || element.format == Format::half) code = kDLFloat;
    if (element.format == Format::bfloat16) code = kDLBfloat;
    if (element.type == Type::boolean) code = dlpack_bool;
    return {code, static_cast<std::uint8_t>(8 * jit::size_of(element.type)), 1};
}

/// "float32", as in NumPy.
std::string name_of(DLDataType type) {
    constexpr std::array<std::string_view, 7> kinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
    if (type.code >= kinds.size()) return fmt::format("the type code {}", type.code);
    return fmt::format("{}{}{}", kinds[type.code], type.bits, type.lanes == 1 ? "" : fmt::format("x{}", type.lanes));
}

[[noreturn]] void refuse(HostCall call, std::string_view needed, std::string_view got) {
    throw Error(fmt::format("{} needs {}, but got {}", describe(call), needed, got));
}

/// DLPack gives all managed memory the device_id 0, whichever GPU it was allocated for.
int gpu_of_managed(const DLTensor& tensor) {
    backends::Driver& first = driver_of(state_of(Device("cuda")));
    const int owner = first.owner_of(static_cast<const std::byte*>(tensor.data) + tensor.byte_offset);
    return owner < 0 ? tensor.device.device_id : owner;
}

Device device_for(const DLTensor& tensor, HostCall call) {
    const DLDevice& where = tensor.device;
    // Later versions have values that this enumeration cannot hold.
    const auto type = std::bit_cast<std::array<std::int32_t, 2>>(where)[0];
    if (type == kDLCPU || type == kDLCUDAHost) return host_device();
    if (type == kDLCUDA) return Device(fmt::format("cuda:{}", where.device_id));
    if (type == kDLCUDAManaged) return Device(fmt::format("cuda:{}", gpu_of_managed(tensor)));
    if (type == kDLOpenCL) return Device(fmt::format("opencl:{}", where.device_id));
    refuse(call, "a tensor in host, CUDA or OpenCL memory", fmt::format("one with the device type {}", type));
}

DLDevice place_of(const DeviceState& device) {
    const Vendor vendor = vendor_of(device);
    if (vendor == Vendor::host) return {kDLCPU, 0};
    const std::size_t colon = device.name.find(':');
    return {vendor == Vendor::cuda ? kDLCUDA : kDLOpenCL,
            colon == std::string::npos ? 0 : std::stoi(device.name.substr(colon + 1))};
}

Layout layout_of(const DLTensor& tensor, TensorType type, HostCall call) {
    const DLDataType wanted = data_type_of(type.element);
    if (name_of(tensor.dtype) != name_of(wanted)) {
        refuse(call, "elements of " + name_of(wanted), name_of(tensor.dtype));
    }
    // An Array has at least one axis, so a scalar arrives as one element.
    if (tensor.ndim != type.rank && (tensor.ndim != 0 || type.rank != 1)) {
        refuse(call, fmt::format("a tensor of rank {}", type.rank), fmt::format("one of rank {}", tensor.ndim));
    }
    if (tensor.ndim > 0 && tensor.shape == nullptr) refuse(call, "a tensor with a shape", "null for it");
    constexpr std::int64_t one = 1;
    Layout layout = row_major(std::span(tensor.ndim == 0 ? &one : tensor.shape, type.rank), wanted.bits / 8, call);
    if (element_count(layout) == 0) return layout;

    // The stride of an axis with one element means nothing, and producers put anything there.
    auto reach = static_cast<double>(tensor.byte_offset);
    for (int axis = 0; axis < tensor.ndim && tensor.strides != nullptr; ++axis) {
        if (layout.shape[axis] == 1) continue;
        const std::int64_t stride = layout.strides[axis] = tensor.strides[axis];
        if (stride == 0 && !type.is_const) {
            refuse(call, "a const element type for a tensor that repeats its elements",
                   fmt::format("a writable one, with a stride of 0 along axis {}", axis));
        }
        reach += std::abs(static_cast<double>(stride)) * static_cast<double>(layout.shape[axis]) * layout.element_bytes;
    }
    if (reach > 0x1p62) refuse(call, "strides and an offset that stay within 2^62 bytes", "larger ones");
    layout.offset = static_cast<std::int64_t>(tensor.byte_offset);
    return layout;
}

template <class Tensor>
Strided take_over(Tensor* managed, TensorType type, HostCall call) {
    require_host(call);
    const DLTensor& tensor = managed->dl_tensor;
    const Layout layout = layout_of(tensor, type, call);
    Strided array = adopt_memory(state_of(device_for(tensor, call)), Allocation::Kind::owned, tensor.data, layout,
                                 layout.element_bytes, call);
    std::shared_ptr<void>& owner = array.allocation->owner;
    owner = std::shared_ptr<Tensor>(managed, [retained = owner](Tensor* finished) {
        if (finished->deleter != nullptr && !in_forked_child) finished->deleter(finished);
    });
    return array;
}

/// What an exported tensor keeps alive.
template <class Tensor>
struct Exported {
    Tensor managed{}; // NOLINT(bugprone-invalid-enum-default-initialization): `share` sets the device
    Strided array;
    bool writes = false;
    std::optional<Queue> queue;

    static void release(Tensor* tensor) {
        const std::unique_ptr<Exported> self(static_cast<Exported*>(tensor->manager_ctx));
        if (!self->array.allocation) return;
        try {
            // Consumers let go while their work is still queued. The memory's next owner has to come after that work.
            if (!self->queue) return driver_of(self->array.allocation->device).finish_outside_work();
            const RecordingScope unrecorded(nullptr);
            hand_over(self->array, self->writes, &*self->queue, {"a DLPack deleter", nowhere()});
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): C code called this; a failed device says so again
        }
    }
};

template <class Tensor>
Tensor* share(const Strided& array, TensorType type, const Queue* queue, Location location) {
    hand_over(array, !type.is_const, queue, {"to_dlpack()", location});
    auto exported = std::make_unique<Exported<Tensor>>();
    exported->array = array;
    exported->writes = !type.is_const;
    if (queue != nullptr) exported->queue = *queue;

    DLTensor& tensor = exported->managed.dl_tensor;
    tensor.device = place_of(state_of(device_of(array)));
    tensor.ndim = type.rank;
    tensor.dtype = data_type_of(type.element);
    tensor.shape = exported->array.layout.shape.data();
    tensor.strides = exported->array.layout.strides.data();
    if (element_count(array.layout) != 0 && tensor.device.device_type == kDLOpenCL) {
        tensor.data = array.allocation->memory();
        tensor.byte_offset = array.layout.offset;
    } else if (element_count(array.layout) != 0) {
        tensor.data = reinterpret_cast<void*>(address_of(array)); // some consumers ignore byte_offset
    }
    exported->managed.manager_ctx = exported.get();
    exported->managed.deleter = Exported<Tensor>::release;
    return &exported.release()->managed;
}

} // namespace

Strided import_tensor(DLManagedTensor* tensor, TensorType type, Location location) {
    const HostCall call{"from_dlpack()", location};
    if (tensor == nullptr) refuse(call, "a tensor", "null");
    return take_over(tensor, type, call);
}

Strided import_tensor(DLManagedTensorVersioned* tensor, TensorType type, Location location) {
    const HostCall call{"from_dlpack()", location};
    if (tensor == nullptr) refuse(call, "a tensor", "null");
    if (tensor->version.major != 1) {
        refuse(call, "a tensor of DLPack 1", fmt::format("one of {}.{}", tensor->version.major, tensor->version.minor));
    }
    if ((tensor->flags & dlpack_read_only) != 0 && !type.is_const) {
        refuse(call, "a const element type for a read-only tensor", "a writable one");
    }
    return take_over(tensor, type, call);
}

void export_tensor(DLManagedTensor*& tensor, const Strided& array, TensorType type, const Queue* queue,
                   Location location) {
    tensor = share<DLManagedTensor>(array, type, queue, location);
}

void export_tensor(DLManagedTensorVersioned*& tensor, const Strided& array, TensorType type, const Queue* queue,
                   Location location) {
    tensor = share<DLManagedTensorVersioned>(array, type, queue, location);
    tensor->version = {1, 0};
    tensor->flags = type.is_const ? dlpack_read_only : 0;
}

} // namespace lambent::detail
