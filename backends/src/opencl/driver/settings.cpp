#include "backends/src/opencl/driver/device.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace lambent::backends::opencl {
namespace {

namespace fs = std::filesystem;

/// A version that lacked one of the options would end the process.
constexpr std::string_view faulty_intel_version = "2026.22.";

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

/// PoCL 7.1 would repeat a load after a barrier, past a store to the same place.
void repair_pocl() { setenv("POCL_PREGION_VALUE_REMAT", "0", 1); }

void repair_intel() {
    // The first pass crashes on a network of `min` and `max`. The second makes one store of those that end two
    // branches, and the vectoriser then sends all items to one array. The third vectorises a kernel's own loops, which
    // OpenCL C can forbid and SPIR-V cannot.
    constexpr std::string_view options =
        "-disable-x86-scalar-to-vector -sink-common-insts=false -disable-auto-vec-dir-insert";
    constexpr const char* name = "CL_CONFIG_LLVM_OPTIONS";
    const std::string given = variable(name);
    // They go after the user's own, since the last one holds.
    if (!given.ends_with(options))
        setenv(name, fmt::format("{}{}{}", given, given.empty() ? "" : " ", options).c_str(), 1);
}

/// None if it is no folder.
std::vector<fs::path> files_in(const fs::path& folder) {
    std::vector<fs::path> files;
    std::error_code error;
    for (fs::directory_iterator file(folder, error); !error && file != fs::directory_iterator();
         file.increment(error)) {
        files.push_back(file->path());
    }
    return files;
}

/// The libraries of the drivers that the loader would open.
std::vector<fs::path> driver_libraries() {
    std::vector<fs::path> libraries;
    std::istringstream listed(variable("OCL_ICD_FILENAMES"));
    for (std::string library; std::getline(listed, library, ':');) libraries.emplace_back(library);

    const std::string chosen = variable("OCL_ICD_VENDORS");
    std::vector<fs::path> files = files_in(chosen.empty() ? "/etc/OpenCL/vendors" : chosen);
    files.emplace_back(chosen);
    for (const fs::path& file : files) {
        std::string library;
        if (file.extension() == ".icd" && std::getline(std::ifstream(file), library)) libraries.emplace_back(library);
    }
    return libraries;
}

[[gnu::constructor]] void repair_before_the_program_starts() {
    void* loader = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (loader == nullptr) return;
    dlclose(loader);
    repair_pocl();
    // Opening a driver to ask would slow every start, but Intel's has its version in the name of a file beside it.
    const std::string versioned = fmt::format("libintelocl.so.{}", faulty_intel_version);
    for (const fs::path& library : driver_libraries()) {
        if (!library.filename().native().starts_with("libintelocl.so")) continue;
        for (const fs::path& file : files_in(library.parent_path())) {
            if (file.filename().native().starts_with(versioned)) repair_intel();
        }
    }
}

} // namespace

void switch_off_faulty_passes(const Properties& device) {
    if (device.target.pocl) repair_pocl();
    if (device.is_intel_cpu && device.info.driver.find(fmt::format(" {}", faulty_intel_version)) != std::string::npos) {
        repair_intel();
    }
}

} // namespace lambent::backends::opencl
