#pragma once

#include <string>

namespace lambent::backends::cuda {

/// The CUDA toolkit's library of math functions, as LLVM bitcode.
struct Libdevice {
    std::string bitcode; ///< Empty if there is none.
    std::string absence; ///< Then: where it was looked for, and how to get it.
};

/// Reads the file that LAMBENT_LIBDEVICE names, or else the first that is found in a toolkit.
Libdevice find_libdevice();

/// What find_libdevice gave when it was first asked.
const Libdevice& libdevice();

} // namespace lambent::backends::cuda
