#include "backends/src/host/host_driver.hpp"

#include "backends/src/host/host_stream.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sys/mman.h>
#include <unistd.h>

namespace lambent::backends {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20;

// Large blocks start at different distances into their first huge page. Otherwise the same element of every array
// would compete for one cache set.
constexpr std::size_t stagger_step = 4096 + 256;
constexpr std::size_t stagger_count = 16;

constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

std::int64_t physical_bytes() {
    static const std::int64_t bytes = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
    return bytes;
}

/// Not a whole number of huge pages, or touching the last few bytes would make all of one more resident.
std::size_t mapped_size(std::size_t size) {
    return round_up(size + (stagger_count * stagger_step), static_cast<std::size_t>(sysconf(_SC_PAGESIZE)));
}

void* map_large(std::size_t size) {
    const std::size_t kept = mapped_size(size);
    void* mapping = mmap(nullptr, kept + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;

    const auto address = reinterpret_cast<std::uintptr_t>(mapping);
    const std::size_t before = round_up(address, huge_page) - address;
    std::byte* first = static_cast<std::byte*>(mapping) + before;
    if (before != 0) munmap(mapping, before);
    munmap(first + kept, huge_page - before);
    madvise(first, kept, MADV_HUGEPAGE); // only advice: where it is refused, small pages serve

    static std::atomic<std::size_t> blocks = 0;
    return first + (blocks++ % stagger_count * stagger_step);
}

} // namespace

void* HostDriver::allocate(std::int64_t bytes) {
    if (bytes < 0 || bytes > physical_bytes()) return nullptr;
    const auto size = static_cast<std::size_t>(bytes);
    if (size >= huge_page) return map_large(size);
    return std::aligned_alloc(cache_line, round_up(std::max(size, cache_line), cache_line));
}

void HostDriver::release(void* memory, std::int64_t bytes) noexcept {
    const auto size = static_cast<std::size_t>(bytes);
    if (size < huge_page) return std::free(memory);
    munmap(static_cast<std::byte*>(memory) - (reinterpret_cast<std::uintptr_t>(memory) % huge_page), mapped_size(size));
}

std::int64_t HostDriver::free_bytes() {
    // Unlike sysconf's figure, this one counts the file cache, which the system gives up on demand.
    std::ifstream table("/proc/meminfo");
    for (std::string word; table >> word;) {
        std::int64_t kibibytes = 0;
        if (word == "MemAvailable:" && table >> kibibytes) return kibibytes * 1024;
    }
    return std::int64_t{sysconf(_SC_AVPHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

std::unique_ptr<Stream> HostDriver::make_stream() { return std::make_unique<HostStream>(); }

DeviceInfo HostDriver::host_info() {
    constexpr std::int64_t most_blocks = std::numeric_limits<std::int32_t>::max();
    DeviceInfo info;
    info.memory_bytes = physical_bytes();
    info.compute_units = 1;
    info.max_block_threads = 1024;
    info.max_block = {1024, 1024, 1024};
    info.max_blocks = {most_blocks, most_blocks, most_blocks};
    info.max_shared_bytes = most_host_shared_bytes;
    info.max_local_bytes = std::int64_t{512} << 10;
    return info;
}

} // namespace lambent::backends
