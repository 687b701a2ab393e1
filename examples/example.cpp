#include "example.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace example {
namespace {

std::string output_folder = ".";

/// Reports from a thread of its own, so that it can speak while the program waits for a kernel.
class Reporter {
public:
    void set(const char* stage, std::int64_t done, std::int64_t total) {
        const std::scoped_lock lock(mutex_);
        stage_ = stage;
        percent_ = total > 0 ? static_cast<int>(100 * done / total) : -1;
    }

private:
    void report(const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        const auto stopped = [&] { return stop.stop_requested(); };
        for (int seconds = 2; !wake_.wait_for(lock, stop, std::chrono::seconds(2), stopped); seconds += 2) {
            const std::string share = percent_ < 0 ? "" : ", " + std::to_string(percent_) + "%";
            std::fprintf(stderr, "[%d s] %s%s\n", seconds, stage_, share.c_str());
        }
    }

    std::mutex mutex_;
    std::condition_variable_any wake_;
    const char* stage_ = "";
    int percent_ = -1;
    std::jthread thread_{[this](const std::stop_token& stop) { report(stop); }};
};

[[noreturn]] void report_uncaught() {
    std::fflush(stdout);
    try {
        if (std::current_exception()) throw;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        std::_Exit(1);
    }
    std::abort();
}

} // namespace

int start(int argc, char** argv, const char* about, const Size& size) {
    int chosen = size.usual;
    std::string device;
    CLI::App app(about);
    app.add_option("--device", device, "cpu, cuda, opencl, check, or one such as cuda:1 (default: the best)");
    app.add_option("--size", chosen, size.meaning)->capture_default_str()->check(CLI::Range(size.least, size.most));
    app.add_option("--output", output_folder, "The folder for any picture")->check(CLI::ExistingDirectory);
    try {
        app.parse(argc, argv);
        if (chosen % size.multiple_of != 0) {
            throw CLI::ValidationError("--size", "must be a multiple of " + std::to_string(size.multiple_of));
        }
    } catch (const CLI::ParseError& error) {
        std::exit(app.exit(error) == 0 ? 0 : 2);
    }
    if (!device.empty()) setenv("LAMBENT_DEVICE", device.c_str(), 1);
    std::set_terminate(report_uncaught);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    try {
        const lambent::Device preferred = lambent::Device::preferred();
        std::printf("on %s (%s)\n", preferred.name().c_str(), preferred.info().model.c_str());
    } catch (const lambent::DeviceError& error) {
        std::fprintf(stderr, "%s\n", error.what());
        std::exit(77);
    }
    progress("running");
    return chosen;
}

void progress(const char* stage, std::int64_t done, std::int64_t total) {
    static Reporter reporter;
    reporter.set(stage, done, total);
}

void check(bool holds, const char* claim) {
    std::printf("%s: %s\n", holds ? "ok" : "FAILED", claim);
    if (!holds) std::exit(1);
}

std::string output(const char* file_name) {
    std::string path = output_folder + "/" + file_name;
    progress("writing the picture");
    std::printf("writing %s\n", path.c_str());
    return path;
}

} // namespace example
