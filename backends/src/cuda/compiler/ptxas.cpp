#include "backends/src/cuda/compiler/ptxas.hpp"

#include "backends/src/cuda/assembly.hpp"
#include "backends/src/cuda/compiler/nvptx.hpp"

#include <lambent/error.hpp>

#include <fmt/core.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

#include <filesystem>

namespace lambent::backends::cuda {
namespace {

/// A temporary file, which is removed with this.
class Scratch {
public:
    explicit Scratch(const char* suffix) {
        require(llvm::sys::fs::createTemporaryFile("lambent", suffix, path_));
        remover_.setFile(path_);
    }

    llvm::StringRef path() const { return path_; }
    void write(llvm::StringRef text) const { require(llvm::sys::writeFileWithEncoding(path_, text)); }

    std::string read() const {
        const auto bytes = llvm::MemoryBuffer::getFile(path_);
        require(bytes.getError());
        return (*bytes)->getBuffer().str();
    }

private:
    static void require(std::error_code error) {
        if (error) throw Error("cannot use a temporary file for ptxas: " + error.message());
    }

    llvm::SmallString<128> path_;
    llvm::FileRemover remover_;
};

/// A block has 64K registers. Threads get them in eights, and warps in fours.
std::int64_t most_threads_with(std::int64_t registers) {
    const std::int64_t for_four_warps = std::max<std::int64_t>((registers + 7) / 8, 1) * 8 * 4 * jit::warp_size;
    return std::min<std::int64_t>((64 << 10) / for_four_warps * 4 * jit::warp_size, 1024);
}

} // namespace

std::optional<std::string> find_ptxas() {
    std::string beside = (std::filesystem::path(libdevice().path) / "../../../bin/ptxas").lexically_normal();
    if (!libdevice().path.empty() && llvm::sys::fs::can_execute(beside)) return beside;
    const auto found = llvm::sys::findProgramByName("ptxas");
    return found ? std::optional(*found) : std::nullopt;
}

std::string architecture_of(std::string_view ptx) {
    return llvm::StringRef(ptx).split("\n.target ").second.take_while(support::is_word).str();
}

jit::Executable run_ptxas(const std::string& program, jit::Executable executable) {
    const Scratch ptx("ptx"), cubin("cubin"), messages("log");
    const std::string architecture = architecture_of(executable.code);
    ptx.write(executable.code);
    std::string trouble;
    const int status = llvm::sys::ExecuteAndWait(
        program, {program, "--verbose", "--gpu-name", architecture, "--output-file", cubin.path(), ptx.path()},
        std::nullopt, {llvm::StringRef(), messages.path(), messages.path()}, 0, 0, &trouble);
    const std::string log = messages.read();
    std::int64_t registers = 0;
    if (status != 0 || llvm::StringRef(log).split(": Used ").second.consumeInteger(10, registers)) {
        throw Error(fmt::format("{} cannot assemble a kernel for {}: {}", support::printable(program), architecture,
                                support::printable(llvm::StringRef(trouble + log).trim())));
    }
    executable.code = cubin.read();
    note_spills(log, executable);
    executable.figures["registers"] = registers;
    executable.figures["most_threads"] = most_threads_with(registers);
    return executable;
}

} // namespace lambent::backends::cuda
