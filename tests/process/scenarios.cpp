// What happens at the edges of a process. Each scenario is a run of its own, and CTest checks what it prints.
// The program is linked with -ffast-math, which makes the host flush denormals.

#include <lambent/lambent.hpp>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <locale>
#include <map>

using namespace lambent;

namespace {

constexpr int skipped = 77;

Array<int> global;

void require_device() {
    try {
        Device::preferred();
    } catch (const DeviceError& error) {
        std::printf("skipped: %s\n", error.what());
        std::exit(skipped);
    }
}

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

/// Forks and exits as soon as the first of the other schedules has been compiled, while the rest are still to come.
void leave_while_tuning() {
    const Array<float> x(1 << 16);
    while (stats().tuning_compiles == 0) {
        launch(x.size(), [&](Index i) {
            for (auto k : range(i % 64)) x[i] = sqrt(x[i] + k);
        });
        x.read(0);
    }
    if (fork() == 0) std::exit(0);
    int status = 0;
    wait(&status);
    std::printf("status %d\n", status);
    std::exit(0);
}

/// It is made before `main`, and so is destroyed after all that Lambent makes later.
struct LateUser {
    bool is_wanted = false;

    LateUser() = default;
    LateUser(const LateUser&) = delete;
    LateUser& operator=(const LateUser&) = delete;
    ~LateUser() { // NOLINT(bugprone-exception-escape)
        if (!is_wanted) return;
        const Array<int> out(1, Device("cpu"));
        reverse_through_shared(out, 64);
        launch(1, [&](Index) { print("late: {}\n", out[0]); });
    }

    static void reverse_through_shared(const Array<int>& out, int threads) {
        launch(Grid{.threads = {threads}}, [&] {
            const auto t = thread_idx().x;
            const auto tile = shared<int>(threads);
            tile[t] = t;
            sync_threads();
            $if (t == 0) out[0] = tile[threads - 1];
        });
    }
} late_user;

void launch_from_a_destructor() {
    enqueue_work();
    LateUser::reverse_through_shared(Array<int>(1, Device("cpu")), 32);
    late_user.is_wanted = true;
}

/// Each child is stopped at another moment of its loop.
void exit_from_a_signal_handler() {
    int clean = 0;
    for (int round = 0; round < 6; ++round) {
        if (fork() == 0) {
            require_device();
            const Array<int> small(4), large(Device::preferred().name() == "check" ? 100 : 300'000);
            const auto step = [&] {
                for (const Array<int>& array : {small, large}) launch(array.size(), [&](Index i) { array[i] += 1; });
                global = small.clone();
                global.read(0);
            };
            step();
            std::signal(SIGALRM, [](int) { std::exit(0); }); // NOLINT(bugprone-signal-handler)
            ualarm(2000 + (round * 700), 0);
            for (;;) step();
        }
        int status = 0;
        wait(&status);
        if (WEXITSTATUS(status) == skipped) std::exit(skipped);
        clean += status == 0 ? 1 : 0;
    }
    std::printf("%d ended\n", clean);
}

/// As `cudaDeviceReset()` does at the end of many programs.
void reset_cuda_before_exit() {
    static const Queue queue;
    static const Graph graph([] { launch(1, [](Index) {}); });
    enqueue_work();
    graph.replay(queue);
    queue.wait();
    const int last = global.read(999);
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    std::printf("%d, reset with status %d\n", last,
                reinterpret_cast<int (*)(int)>(dlsym(driver, "cuDevicePrimaryCtxReset_v2"))(0));
}

/// The two builds of the plug-in take turns under one name.
void reload_a_plug_in() {
    const Array<int> out(1);
    const std::filesystem::path path = std::filesystem::absolute("plug_in." + Device::preferred().name() + ".so");
    for (const char* build : {FIRST_PLUG_IN, SECOND_PLUG_IN}) {
        std::filesystem::remove(path);
        std::filesystem::copy_file(std::filesystem::read_symlink("/proc/self/exe").replace_filename(build), path);
        void* library = dlopen(path.c_str(), RTLD_NOW);
        reinterpret_cast<void (*)(const Array<int>&)>(dlsym(library, "run"))(out);
        dlclose(library);
        std::printf("%d ", out.read(0));
    }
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
    const std::string name = argc > 1 ? argv[1] : "";
    if (name != "signal") require_device(); // That one forks first.
    const std::map<std::string, void (*)()> scenarios{{"exit", exit_with_work_queued},
                                                      {"fork", fork_after_a_launch},
                                                      {"destructor", launch_from_a_destructor},
                                                      {"tuning", leave_while_tuning},
                                                      {"signal", exit_from_a_signal_handler},
                                                      {"plug_in", reload_a_plug_in},
                                                      {"reset", reset_cuda_before_exit},
                                                      {"locale", constants_in_another_locale},
                                                      {"profile", enqueue_work}};
    scenarios.at(name)();
}
