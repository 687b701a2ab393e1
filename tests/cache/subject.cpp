// The program that the scripts run as real processes. It launches a kernel, checks the result, and prints its counters.
// Each argument is NAME=VALUE; see `main`.

#include "cache/src/disk_cache.hpp"

#include <lambent/lambent.hpp>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <dirent.h>
#include <dlfcn.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

using namespace lambent;

namespace {

constinit std::string_view fault;
constinit int folders_listed = 0;

bool is_being_cached(int descriptor) {
    std::array<char, 4096> path{};
    const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
    return readlink(link.c_str(), path.data(), path.size() - 1) > 0 &&
           std::string_view(path.data()).ends_with(".lambent-partial");
}

/// Makes permissions hold for root too.
void drop_capabilities() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> none{};
    if (syscall(SYS_capset, &header, none.data()) != 0) std::exit(77);
}

/// Replaces the code of every entry, and gives it a checksum that is right.
void spoil_code() {
    const cache::Folder folder(*cache::configured_path(), cache::Folder::Trust::own_files);
    for (const cache::File& file : folder.list()) {
        if (file.name.kind != cache::Kind::kernel) continue;
        auto entry = cache::decode<cache::Entry>(file.name.key, *folder.read(file.name));
        entry.code = "this is no machine code, and no driver will take it";
        folder.write(file.name, cache::encode(file.name.key, entry));
    }
}

void fill_cache(int count) {
    const cache::Folder folder(*cache::configured_path(), cache::Folder::Trust::own_files);
    cache::Entry entry;
    entry.summary.name = "filler";
    for (int index = 0; index < count; ++index) {
        const cache::Key key = cache::hash({std::to_string(index)});
        folder.write({key}, cache::encode(key, entry));
    }
}

void heat(const std::string& name, float step, int offset, int terms) {
    constexpr int size = 100;
    const Array<float> from = Array<float>(std::vector<float>(size + offset, 2)).slice({offset, size + offset});
    const Array<float> to(size);
    const auto body = [&](Index i) {
        to[i] = 1;
        for (int term = 0; term < terms; ++term) to[i] += step * from[i];
    };
    launch(size, body, {.name = name});
    float expected = 1;
    for (int term = 0; term < terms; ++term) expected += step * 2;
    if (to.to_vector() != std::vector<float>(size, expected)) throw Error("the result is wrong");
}

} // namespace

// These two stand in for the C library's, in Lambent too.
extern "C" ssize_t write(int descriptor, const void* bytes, std::size_t count) {
    constexpr std::size_t larger_than_notes = 1000;
    if (fault == "full" && is_being_cached(descriptor)) return errno = ENOSPC, -1;
    if (fault == "kill" && count > larger_than_notes && is_being_cached(descriptor)) {
        syscall(SYS_write, descriptor, bytes, count / 2);
        std::raise(SIGKILL);
    }
    return syscall(SYS_write, descriptor, bytes, count);
}

extern "C" DIR* fdopendir(int descriptor) {
    ++folders_listed;
    return reinterpret_cast<DIR* (*)(int)>(dlsym(RTLD_NEXT, "fdopendir"))(descriptor);
}

int main(int argc, char** argv) try {
    const auto option = [&](const std::string& name, const char* usual) {
        for (const std::string_view argument : std::span(argv, argc)) {
            if (argument.starts_with(name + '=')) return argument.substr(name.size() + 1).data();
        }
        return usual;
    };
    const auto number = [&](const char* name, const char* usual) { return std::stoi(option(name, usual)); };
    fault = option("fault", "");
    if (fault == "spoil") return spoil_code(), 0;
    if (number("fill", "0") > 0) return fill_cache(number("fill", "0")), 0;
    if (fault == "powerless") drop_capabilities();
    if (fault == "driver") const_cast<DeviceInfo&>(Device::preferred().info()).driver = "upgraded";

    // With `count`, the loop in the kernel gets longer each time. With `again`, the kernel gets a second step and
    // offset.
    const std::string name = option("name", "heat");
    const float step = std::stof(option("step", "0.1"));
    for (int index = 0; index < number("count", "1"); ++index) {
        heat(name, step, number("offset", "0"), number("terms", "1") + index);
    }
    if (number("again", "0") != 0) heat(name, step + 1, 1, 1);
    for (int repeats = number("repeat", "0"); repeats > 0; --repeats) heat(name, step, 0, 1);
    std::printf("compiles=%d disk_hits=%d", static_cast<int>(stats().compiles), static_cast<int>(stats().disk_hits));
    if (number("repeat", "0") > 0) std::printf(" tunings=%d", static_cast<int>(stats().tunings));
    std::printf("\n");
    if (fault == "count") std::printf("folders_listed=%d\n", folders_listed);
} catch (const DeviceError& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return std::string_view(error.what()).find("there is no device") != std::string_view::npos ? 77 : 1;
} catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
