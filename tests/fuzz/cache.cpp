// A target for libFuzzer: the readers of the cache's files, and of the IR in them, meet any bytes with an Error.

#include "cache/src/entry.hpp"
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

template <class Decode>
bool succeeds(Decode decode) {
    try {
        decode();
        return true;
    } catch (const cache::Unreadable&) {
        return false;
    }
}

void decode_as_everything(std::string_view file) {
    const bool is_entry = succeeds([&] { cache::decode<cache::Entry>({}, file); });
    const bool has_summary = succeeds([&] { cache::decode_summary({}, file, std::ssize(file)); });
    if (is_entry && !has_summary) std::abort();
    succeeds([&] { cache::decode<cache::Captures>({}, file); });
    succeeds([&] { cache::decode<cache::History>({}, file); });
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    decode_as_everything(bytes);
    decode_as_everything(cache::seal({}, bytes));
    if (const auto kernel = read_kernel(bytes)) {
        const std::string text = jit::print(*kernel);
        if (jit::print(jit::parse(text)) != text) std::abort();
    }
    return 0;
}
