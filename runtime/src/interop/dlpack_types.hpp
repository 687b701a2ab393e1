#pragma once

// DLPack's header, and what its later versions add to the 0.6 that some distributions still ship.

#include <dlpack/dlpack.h>

#include <cstdint>

#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
    struct {
        std::uint32_t major, minor;
    } version;
    void* manager_ctx;
    void (*deleter)(DLManagedTensorVersioned* self);
    std::uint64_t flags;
    DLTensor dl_tensor;
};
#endif

namespace lambent::detail {

inline constexpr std::uint8_t dlpack_bool = 6;       ///< kDLBool
inline constexpr std::uint64_t dlpack_read_only = 1; ///< DLPACK_FLAG_BITMASK_READ_ONLY

} // namespace lambent::detail
