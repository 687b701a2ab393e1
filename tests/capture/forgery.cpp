#include "tests/capture/forgery.hpp"

#include "dsl/src/build.hpp"
#include "jit/src/passes/passes.hpp"

#include <cstring>
#include <sstream>

namespace lambent::test {

capture::Capture read_capture(const std::string& file) {
    std::istringstream stream(file);
    return capture::read(stream, std::ssize(file));
}

std::string write_capture(const capture::Capture& capture) {
    std::ostringstream stream;
    capture::write(stream, capture);
    return stream.str();
}

std::string resealed(std::string file) {
    if (file.size() < 56) return file;
    const std::uint64_t size = file.size();
    std::uint64_t record = 0;
    std::memcpy(&file[24], &size, 8);
    std::memcpy(&record, &file[32], 8);
    std::memcpy(&file[40], dsl::wide_hash(std::string_view(file).substr(56, record)).data(), 16);
    return file;
}

bool survives(const std::string& file) {
    capture::Capture capture;
    try {
        capture = read_capture(file);
    } catch (const capture::Unreadable&) {
        return false;
    }
    dsl::Built built = capture::traced(capture);
    jit::lower(built.kernel, built.source, {jit::Checked::all, jit::Failures{0}});
    jit::optimize(built.kernel);
    return true;
}

} // namespace lambent::test
