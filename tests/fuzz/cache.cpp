// A target for libFuzzer: the readers of the cache's files, and of the IR in them, meet any bytes with an Error.

#include "jit/src/cache/entry.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"

#include <cstdlib>
#include <optional>

namespace {

using namespace lambent;

std::optional<jit::Kernel> read_kernel(std::string_view text) {
    try {
        jit::Kernel kernel = jit::parse(text);
        jit::verify(kernel, "parsing");
        return kernel;
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    cache::try_decoding(bytes);
    if (const auto kernel = read_kernel(bytes)) {
        const std::string text = jit::print(*kernel);
        if (jit::print(jit::parse(text)) != text) std::abort();
    }
    return 0;
}
