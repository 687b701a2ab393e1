// Runs random kernels on devices, and shrinks those that go wrong. Kernels run only in child processes, so that a crash
// or a hang is one more failure to shrink.

#include "judge.hpp"

#include <lambent/device.hpp>
#include <lambent/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <cctype>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <getopt.h>
#include <map>
#include <set>
#include <sys/mman.h>
#include <sys/wait.h>
#include <system_error>
#include <unistd.h>

namespace fuzz {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* usage = R"(usage: fuzz_kernels [options] [device...]
Compares `check` with plain C++, and each device with `check`. Ctrl-C ends the run with its summary.
  --seed N      the first program (0)
  --count N     how many programs (1000)
  --seconds N   stop after this long, if that comes first
  --failures N  stop after this many failures (40)
  --jobs N      processes (1)
  --shrink N    seconds to spend shrinking a failure (120)
  --stray       programs about indices, which may go out of bounds
  --gradient    programs in double, whose derivatives are compared with dual numbers
  --keep        keep the kernels in the disk cache
  --print       show the programs, and run nothing
  --help        show this
)";

constexpr int exit_skipped = 77;
constexpr unsigned seconds_for_a_program = 120, seconds_for_a_stray = 4;
constexpr int programs_for_a_process = 1000;
constexpr std::size_t shrunk_of_a_kind = 3;

struct Options {
    std::uint64_t seed = 0, count = 1000, seconds = 1'000'000, jobs = 1, shrink = 120, failures = 40;
    unsigned patience = seconds_for_a_program;
    bool print = false, keep = false, stray = false, gradient = false;
    std::vector<std::string> devices;

    Program program(std::uint64_t number) const { return stray ? generate_stray(number) : generate(number, gradient); }
};

Options parse(int count, char** words) {
    Options options;
    const std::array numbers{&options.seed, &options.count,  &options.seconds,
                             &options.jobs, &options.shrink, &options.failures};
    const option known[] = {{"seed", 1, nullptr, 0},       {"count", 1, nullptr, 1},  {"seconds", 1, nullptr, 2},
                            {"jobs", 1, nullptr, 3},       {"shrink", 1, nullptr, 4}, {"failures", 1, nullptr, 5},
                            {"print", 0, nullptr, 'p'},    {"keep", 0, nullptr, 'k'}, {"stray", 0, nullptr, 's'},
                            {"gradient", 0, nullptr, 'g'}, {"help", 0, nullptr, 'h'}, {}};
    for (int found = 0; (found = getopt_long(count, words, "", known, nullptr)) != -1;) {
        char* end = optarg;
        if (found < std::ssize(numbers)) *numbers[found] = std::strtoull(optarg, &end, 10);
        if (found == 'p') {
            options.print = true;
        } else if (found == 'k') {
            options.keep = true;
        } else if (found == 's') {
            options.stray = true;
        } else if (found == 'g') {
            options.gradient = true;
        } else if (found == 'h') {
            fmt::print("{}", usage);
            std::exit(0);
        } else if (found == '?' || std::isdigit(static_cast<unsigned char>(*optarg)) == 0 || *end != 0 ||
                   options.jobs == 0) {
            throw std::invalid_argument(usage);
        }
    }
    if (options.stray && options.gradient) throw std::invalid_argument(usage);
    options.devices.assign(words + optind, words + count);
    std::erase(options.devices, "check");
    return options;
}

/// An object that child processes share with this one.
template <class T>
std::shared_ptr<T> make_inherited() {
    void* memory = mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    return {new (memory) T{}, [](T* object) { munmap(object, sizeof(T)); }};
}

/// What a child is doing, and how that failed.
struct Notes {
    std::uint64_t seed;
    std::array<char, 128> kind;
    std::array<char, 8192> details;

    /// Called in the child. Gives nothing if the program failed.
    std::optional<Verdict> try_program(const Program& program, const Options& options) {
        alarm(options.patience);
        Verdict verdict = judge(program, options.devices);
        const std::optional<Failure>& failure = verdict.failure;
        if (!failure) return verdict;
        failure->kind.copy(kind.data(), kind.size() - 1);
        failure->details.copy(details.data(), details.size() - 1);
        return std::nullopt;
    }

    /// Called in the parent, with the child's status.
    std::optional<Failure> outcome(int status) const {
        if (WIFSIGNALED(status)) return Failure{WTERMSIG(status) == SIGALRM ? "a hang" : strsignal(WTERMSIG(status))};
        if (WEXITSTATUS(status) != 0) return Failure{fmt::format("exit status {}", WEXITSTATUS(status))};
        if (kind[0] != 0) return Failure{kind.data(), details.data()};
        return std::nullopt;
    }
};

volatile std::sig_atomic_t interrupted = 0;

/// Unlike with std::signal, a `wait` is then broken off.
void on_interruption(void (*handler)(int)) {
    struct sigaction action{};
    action.sa_handler = handler;
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

pid_t start(const std::function<void()>& work) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (child > 0) return child;
    on_interruption(SIG_DFL);
    work();
    std::fflush(nullptr);
    std::_Exit(0);
}

int finish(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    return status;
}

bool devices_exist(const Options& options) {
    return finish(start([&] {
               try {
                   for (const std::string& name : options.devices) {
                       const lambent::Device device(name);
                       fmt::print("{}: {}, {}\n", name, device.info().model, device.info().driver);
                   }
               } catch (const lambent::Error& error) {
                   fmt::print(stderr, "skipped: {}\n", error.what());
                   std::_Exit(exit_skipped);
               }
           })) != W_EXITCODE(exit_skipped, 0);
}

std::optional<Failure> judge_in_a_child(const Program& program, const Options& options) {
    const auto notes = make_inherited<Notes>();
    return notes->outcome(finish(start([&] {
        if (std::freopen("/dev/null", "w", stderr) != nullptr) notes->try_program(program, options);
    })));
}

void show_shrunk(std::uint64_t seed, Failure failure, Options options) {
    if (options.stray) options.patience = seconds_for_a_stray;
    const auto deadline = Clock::now() + std::chrono::seconds(options.shrink);
    // A driver can take a second to start, so only a crash or a hang gets a process for each attempt.
    // A program that strays has no plain run to find an endless loop in it first.
    const bool is_fatal = failure.details.empty() || options.stray;
    if (!is_fatal) alarm(options.shrink + seconds_for_a_program);
    int attempts = 0;
    const Program small = shrink(options.program(seed), [&](Program candidate) {
        if (Clock::now() >= deadline) return false;
        // Under one name, a constant that differs from an earlier attempt's would be a parameter from the start.
        candidate.name += fmt::format(", attempt {}", ++attempts);
        const auto outcome =
            is_fatal ? judge_in_a_child(candidate, options) : judge(candidate, options.devices).failure;
        if (!outcome || outcome->kind != failure.kind) return false;
        failure = *outcome;
        return true;
    });
    fmt::print("\nseed {}, shrunk: {}: {}\n{}", seed, failure.kind, failure.details, print(small));
}

struct Progress {
    std::atomic<std::uint64_t> started, passed, reported, only_ran, refused, without_derivative, with_gradient_inside;
};

/// Gives the seeds that failed. The first few of each kind are shrunk as the search goes on.
std::vector<std::uint64_t> search(const Options& options, Progress& progress) {
    const auto deadline = Clock::now() + std::chrono::seconds(options.seconds);
    const auto work = [&](Notes& notes) {
        for (int done = 0; done < programs_for_a_process && Clock::now() < deadline; ++done) {
            const std::uint64_t number = progress.started++;
            notes.seed = options.seed + number;
            const auto verdict =
                number < options.count ? notes.try_program(options.program(notes.seed), options) : std::nullopt;
            if (!verdict) return;
            const Verdict::Extent extent = verdict->extent;
            ++progress.passed;
            if (extent == Verdict::Extent::reported) ++progress.reported;
            if (extent == Verdict::Extent::ran) ++progress.only_ran;
            if (extent == Verdict::Extent::refused) ++progress.refused;
            if (verdict->has_gradient_inside) ++progress.with_gradient_inside;
            if (extent == Verdict::Extent::has_no_derivative) {
                ++progress.without_derivative;
                fmt::print("seed {} is refused: {}\n", notes.seed, verdict->refusal);
                std::fflush(stdout);
            }
        }
    };
    std::map<pid_t, std::shared_ptr<Notes>> children; // One that shrinks has no notes.
    std::multiset<std::string> kinds;
    std::vector<std::uint64_t> failed;
    while (true) {
        while (children.size() < options.jobs && progress.started < options.count && Clock::now() < deadline &&
               kinds.size() < options.failures) {
            const auto notes = make_inherited<Notes>();
            children[start([&] { work(*notes); })] = notes;
        }
        if (children.empty()) return failed;
        int status = 0;
        const auto child = children.extract(wait(&status));
        if (interrupted != 0) {
            for (const auto& [process, notes] : children) kill(process, SIGTERM);
            return failed;
        }
        if (!child || !child.mapped()) continue;
        const auto failure = child.mapped()->outcome(status);
        if (!failure) continue;
        const std::uint64_t seed = child.mapped()->seed;
        fmt::print("seed {}: {}: {}\n", seed, failure->kind, failure->details);
        kinds.insert(failure->kind);
        failed.push_back(seed);
        if (options.shrink > 0 && kinds.count(failure->kind) <= shrunk_of_a_kind) {
            children[start([&] { show_shrunk(seed, *failure, options); })] = nullptr;
        }
    }
}

int run(const Options& options) {
    if (options.print) {
        for (std::uint64_t seed = options.seed; seed < options.seed + options.count; ++seed) {
            fmt::print("// seed {}\n{}\n", seed, print(options.program(seed)));
        }
        return 0;
    }
    // Lambent's cache would remember which constants became parameters, and no program is worth keeping in any cache.
    if (!options.keep) setenv("LAMBENT_CACHE_SIZE", "0", 1);
    setenv("LAMBENT_LOG", "off", 0); // Every program is launched from one line.
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    setenv("POCL_KERNEL_CACHE", "0", 1);
    // No program here is large enough to be given packets otherwise.
    setenv("LAMBENT_CUDA_PACKETS", "1", 0);
    if (!devices_exist(options)) return exit_skipped;

    on_interruption([](int) { interrupted = 1; });
    const auto started = Clock::now();
    const auto progress = make_inherited<Progress>();
    const std::vector<std::uint64_t> failed = search(options, *progress);
    fmt::print("{} programs from seed {} passed and {} failed, in {:.1f} s{}{}\n", progress->passed.load(),
               options.seed, failed.size(), std::chrono::duration<double>(Clock::now() - started).count(),
               failed.empty() ? "" : ": ", fmt::join(failed, ", "));
    if (options.stray) {
        fmt::print("of those that passed, {} went out of bounds, and {} more had an index that overflows\n",
                   progress->reported.load(), progress->only_ran.load());
    } else if (options.gradient) {
        fmt::print(
            "of those that passed, {} were refused a derivative, {} were refused for a lock or their size, and {} "
            "had no slope to compare; gradient() applied to {}\n",
            progress->without_derivative.load(), progress->refused.load(), progress->only_ran.load(),
            progress->with_gradient_inside.load());
    } else if (!options.devices.empty()) {
        fmt::print(
            "of those that passed, {} under Math::fast only had to run, and {} were refused for a lock or their size\n",
            progress->only_ran.load(), progress->refused.load());
    }
    return failed.empty() ? 0 : 1;
}

} // namespace
} // namespace fuzz

int main(int count, char** words) {
    try {
        return fuzz::run(fuzz::parse(count, words));
    } catch (const std::invalid_argument& error) {
        fmt::print(stderr, "{}", error.what());
        return 2;
    }
}
