// What OutOfMemory says where the limit is not the memory that is free.

#include "tests/support/support.hpp"

#include <fstream>
#include <sys/resource.h>
#include <unistd.h>

using namespace lambent;
using namespace lambent::test;

namespace {

// A sanitizer ends the process when it gets no address space.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

constexpr std::int64_t mebibyte = 1 << 20;

/// While it lives, the process's address space can grow by only so much.
class Confinement {
public:
    explicit Confinement(std::int64_t room) {
        std::int64_t pages = 0;
        std::ifstream("/proc/self/statm") >> pages;
        REQUIRE(getrlimit(RLIMIT_AS, &before_) == 0);
        const rlimit limit{static_cast<rlim_t>((pages * sysconf(_SC_PAGESIZE)) + room), before_.rlim_max};
        REQUIRE(setrlimit(RLIMIT_AS, &limit) == 0);
    }
    ~Confinement() { setrlimit(RLIMIT_AS, &before_); }
    Confinement(const Confinement&) = delete;
    Confinement& operator=(const Confinement&) = delete;

private:
    rlimit before_{};
};

} // namespace

TEST_CASE("under a limit on address space, OutOfMemory names that limit" * doctest::skip(is_sanitized)) {
    for (const Device& device : Device::all()) {
        if (device.info().is_gpu) continue;
        CAPTURE(device.name());
        CHECK(Array<int>(1, device).read(0) == 0); // which starts its threads
        const Confinement confinement(300 * mebibyte);
        const std::string limit = "the process's address space is limited to";
        CHECK_HAS(message_of<OutOfMemory>([&] { Array<char>(400 * mebibyte, device); }), limit);
        CHECK_HAS(message_of<OutOfMemory>([&] { pinned<char>(400 * mebibyte, device); }), limit);
        // Memory that nothing has used yet counts too.
        const Array<char> first(uninitialized, 160 * mebibyte, device);
        CHECK_HAS(message_of<OutOfMemory>([&] { Array<char>(uninitialized, 160 * mebibyte, device); }), limit);
    }
}
