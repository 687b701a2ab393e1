#include "tools/src/installation.hpp"

#include "cache/src/key.hpp"
#include "tools/src/output.hpp"

#include <lambent/error.hpp>

#include <dlfcn.h>

namespace lambent::tools {
namespace {

namespace fs = std::filesystem;

/// The folder that has `landmark`: where it was to be installed, or else where the build folder has it.
fs::path find_folder(const char* installed, const char* built, const char* landmark) {
    const fs::path home = fs::canonical("/proc/self/exe").parent_path();
    for (const char* relative : {installed, built}) {
        if (fs::exists(home / relative / landmark)) return fs::canonical(home / relative);
    }
    throw Error("this installation of Lambent lacks " +
                safe((home / installed / landmark).lexically_normal().string()));
}

} // namespace

Installation Installation::find() {
    Dl_info object{};
    if (dladdr(cache::llvm_version().data(), &object) == 0) throw InternalError("the library cannot be found");
    return {.library = fs::canonical(object.dli_fname),
            .headers = find_folder(LAMBENT_HEADERS_FROM_COMMAND, "../include", "lambent/lambent.hpp"),
            .data = find_folder(LAMBENT_DATA_FROM_COMMAND, "../share/lambent", "repl.hpp")};
}

} // namespace lambent::tools
