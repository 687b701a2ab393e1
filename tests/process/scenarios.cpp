// What happens at the edges of a process. Each scenario is a run of its own, and CTest checks what it prints.
// The program is linked with -ffast-math, which makes the host flush denormals.

#include <lambent/lambent.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <locale>
#include <map>

using namespace lambent;

namespace {

Array<int> global;

void enqueue_work() {
    global = Array<int>(1000);
    for (int step = 0; step < 50; ++step) launch(1000, [](Index i) { global[i] += 1; }, {.name = "a \"quoted\"\nname"});
}

void exit_with_work_queued() {
    enqueue_work();
    launch(1, [](Index) { print("at exit: {}\n", global[999]); });
    std::exit(0);
}

void fork_after_a_launch() {
    enqueue_work();
    if (fork() == 0) {
        try {
            std::printf("child: %d\n", global.read(0));
        } catch (const Error& error) {
            std::printf("child: %s\n", error.what());
        }
        std::exit(0);
    }
    int status = 0;
    wait(&status);
    std::printf("parent: %d, status %d\n", global.read(0), status);
}

void constants_in_another_locale() {
    std::locale::global(std::locale("de_DE"));
    const Array<double> out(5);
    const Array<float> tiny(std::vector{0x1p-140F});
    launch(1, [&](Index) {
        out[0] = 0.1;
        out[1] = -0.0;
        out[2] = HUGE_VAL;
        out[3] = Var<double>(0x1p-1073) * 2.0;
        out[4] = tiny[0] + 0x1p-140F;
        print("{} ", out[0]);
    });
    for (const std::uint64_t bits : out.as<std::uint64_t>().to_vector())
        std::printf("%llx ", static_cast<unsigned long long>(bits));
    std::printf("%.1f\n", 0.5);
}

} // namespace

int main(int argc, char** argv) {
    constexpr int skipped = 77;
    try {
        Device::preferred();
    } catch (const DeviceError& error) {
        std::printf("skipped: %s\n", error.what());
        return skipped;
    }
    const std::map<std::string, void (*)()> scenarios{{"exit", exit_with_work_queued},
                                                      {"fork", fork_after_a_launch},
                                                      {"locale", constants_in_another_locale},
                                                      {"profile", enqueue_work}};
    scenarios.at(argc > 1 ? argv[1] : "")();
}
