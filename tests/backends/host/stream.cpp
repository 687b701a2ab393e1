#include "backends/src/backend.hpp"
#include "backends/src/host/host_driver.hpp"
#include "backends/src/host/host_stream.hpp"

#include <lambent/error.hpp>

#include <doctest/doctest.h>

#include <latch>
#include <numeric>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace lambent;
using namespace lambent::backends;
using namespace std::chrono_literals;

namespace {

class Action final : public HostProgram {
public:
    explicit Action(std::function<void(const Launch&)> body, bool brief = false)
        : body_(std::move(body)), brief_(brief) {}

    void run(const Launch& launch) const override { body_(launch); }
    bool is_brief(const Launch& /*launch*/) const override { return brief_; }
    Launch with(std::span<const std::uint64_t> parameters = {}) const {
        return {.program = this, .parameters = parameters, .buffers = {}};
    }

private:
    std::function<void(const Launch&)> body_;
    bool brief_;
};

/// The exit status of a child process that runs `body`, or -1 if a signal ends it.
int status_of_child(const std::function<void()>& body) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        alarm(20);
        body();
        _exit(1);
    }
    int status = 0;
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

} // namespace

TEST_CASE("exit() with work queued is clean") {
    CHECK(status_of_child([] {
              static const Action slow([](const Launch&) { std::this_thread::sleep_for(20ms); });
              static auto* const stream = new HostStream;
              for (int count = 0; count < 3000; ++count) stream->launch(slow.with());
              std::exit(0);
          }) == 0);
}

TEST_CASE("work runs in order, with its own copy of the parameters") {
    std::vector<std::uint64_t> seen;
    const auto note = [&](const Launch& launch) { seen.push_back(launch.parameters[0]); };
    const Action queued(note);
    const Action brief(note, true);
    std::vector<std::uint64_t> expected(20000);
    std::iota(expected.begin(), expected.end(), 0);

    HostStream stream;
    for (const std::uint64_t number : expected) stream.launch((number % 3 == 0 ? queued : brief).with({&number, 1}));
    stream.finish();
    CHECK(seen == expected);
}

TEST_CASE("a brief launch on an idle stream runs on the caller's thread") {
    std::thread::id runner;
    const Action brief([&](const Launch&) { runner = std::this_thread::get_id(); }, true);
    HostStream stream;
    stream.launch(brief.with());
    CHECK((runner == std::this_thread::get_id()));
}

TEST_CASE("work goes on with nobody waiting, and a marker orders two streams") {
    std::latch started(1);
    std::latch go(1);
    int value = 0;
    const Action blocked([&](const Launch&) {
        started.count_down();
        go.wait();
        std::this_thread::sleep_for(2ms);
        value = 1;
    });
    const Action follower([&](const Launch&) { value *= 7; }, true);

    HostStream first;
    HostStream second;
    const auto before = first.record();
    first.launch(blocked.with());
    const auto after = first.record();
    second.wait(after);
    second.launch(follower.with());
    started.wait();
    CHECK(before->done());
    CHECK_FALSE(after->done());
    go.count_down();
    second.finish();
    CHECK(value == 7);
    CHECK((after->since(*before) >= 2ms));
}

TEST_CASE("an error comes out of the next finish, once, and later work still runs") {
    for (const bool brief : {false, true}) {
        bool ran = false;
        const Action failing([](const Launch&) { throw KernelError("failed"); }, brief);
        const Action later([&](const Launch&) { ran = true; });
        HostStream stream;
        stream.launch(failing.with());
        stream.launch(later.with());
        CHECK_THROWS_WITH_AS(stream.finish(), "lambent: failed", KernelError);
        CHECK(ran);
        CHECK_NOTHROW(stream.finish());
    }
}

TEST_CASE("a stream that lost its thread to fork() says so") {
    const Action nothing([](const Launch&) {});
    HostStream stream;
    stream.launch(nothing.with());
    CHECK(status_of_child([&] {
              try {
                  stream.finish();
              } catch (const DeviceError&) {
                  _exit(0);
              }
          }) == 0);
}

TEST_CASE("memory of every size is aligned, and is zeroed and copied to the byte") {
    const auto driver = std::move(check::discover().drivers.front());
    CHECK(driver->allocate(std::int64_t{1} << 50) == nullptr);
    CHECK(driver->free_bytes() > 0);
    const auto stream = driver->make_stream();
    for (const std::int64_t bytes : {3, 4097, 2 << 20, (17 << 20) + 5}) {
        void* from = driver->allocate(bytes);
        void* to = driver->allocate(bytes);
        CHECK(reinterpret_cast<std::uintptr_t>(from) % 64 == 0);
        std::string text(bytes, 'x');
        stream->upload({from}, text.data(), bytes);
        stream->zero({from, 1}, bytes - 2);
        stream->copy({to}, {from}, bytes);
        stream->download(text.data(), {to}, bytes);
        stream->finish();
        CHECK((text == 'x' + std::string(bytes - 2, '\0') + 'x'));
        driver->release(from, bytes);
        driver->release(to, bytes);
    }
}
