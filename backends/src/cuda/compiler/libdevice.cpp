#include "backends/src/cuda/compiler/nvptx.hpp"

#include "jit/src/source.hpp"
#include "support/src/settings.hpp"

#include <fmt/core.h>
#include <llvm/BinaryFormat/Magic.h>
#include <llvm/Support/FileSystem.h>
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

Libdevice examine(const std::string& path, std::string absence) {
    llvm::file_magic magic;
    llvm::sys::fs::file_status status;
    if (llvm::identify_magic(path, magic) || magic != llvm::file_magic::bitcode ||
        llvm::sys::fs::status(path, status)) {
        return {{}, "none", std::move(absence)};
    }
    return {path, fmt::format("{}@{}", status.getSize(), llvm::sys::toTimeT(status.getLastModificationTime())), {}};
}

} // namespace

Libdevice find_libdevice() {
    if (const std::string path = support::path_setting("LAMBENT_LIBDEVICE"); !path.empty()) {
        return examine(path, "LAMBENT_LIBDEVICE must name the file libdevice.10.bc, but is \"" +
                                 support::printable(path) + '"');
    }
    std::string searched;
    for (const std::string& folder : toolkits()) {
        if (Libdevice found = examine(folder + "/nvvm/libdevice/libdevice.10.bc", ""); !found.path.empty())
            return found;
        searched += (searched.empty() ? "" : ", ") + support::printable(folder);
    }
    return {{},
            "none",
            "nvvm/libdevice/libdevice.10.bc is in none of " + searched +
                "\n  install the CUDA toolkit (Debian: nvidia-cuda-toolkit; conda: cuda-nvvm-tools), and set CUDA_HOME "
                "to its folder or LAMBENT_LIBDEVICE to the file"};
}

const Libdevice& libdevice() {
    static const Libdevice found = find_libdevice();
    return found;
}

} // namespace lambent::backends::cuda
