#include "backends/src/cuda/compiler/nvptx.hpp"

#include "jit/src/source.hpp"
#include "support/src/settings.hpp"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>

namespace lambent::backends::cuda {
namespace {

using support::setting;

std::vector<std::string> toolkits() {
    std::vector<std::string> folders;
    for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
        if (!setting(name).empty()) folders.push_back(setting(name));
    }
    llvm::SmallString<128> nvcc;
    if (const auto found = llvm::sys::findProgramByName("nvcc"); found && !llvm::sys::fs::real_path(*found, nvcc)) {
        folders.emplace_back(llvm::sys::path::parent_path(llvm::sys::path::parent_path(nvcc)));
    }
    folders.insert(folders.end(), {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"});
    return folders;
}

/// Empty unless the file is bitcode.
std::string read_bitcode(const std::string& path) {
    const auto file = llvm::MemoryBuffer::getFile(path);
    return file && (*file)->getBuffer().starts_with("BC\xc0\xde") ? (*file)->getBuffer().str() : "";
}

} // namespace

Libdevice find_libdevice() {
    if (const std::string path = support::path_setting("LAMBENT_LIBDEVICE"); !path.empty()) {
        return {read_bitcode(path),
                "LAMBENT_LIBDEVICE must name the file libdevice.10.bc, but is \"" + support::printable(path) + '"'};
    }
    std::string searched;
    for (const std::string& folder : toolkits()) {
        std::string bitcode = read_bitcode(folder + "/nvvm/libdevice/libdevice.10.bc");
        if (!bitcode.empty()) return {std::move(bitcode), {}};
        searched += (searched.empty() ? "" : ", ") + support::printable(folder);
    }
    return {{},
            "nvvm/libdevice/libdevice.10.bc is in none of " + searched +
                "\n  install the CUDA toolkit (Debian: nvidia-cuda-toolkit; conda: cuda-nvvm-tools), and set CUDA_HOME "
                "to its folder or LAMBENT_LIBDEVICE to the file"};
}

const Libdevice& libdevice() {
    static const Libdevice found = find_libdevice();
    return found;
}

} // namespace lambent::backends::cuda
