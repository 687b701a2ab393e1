
#include "backends/src/opencl/driver/device.hpp"
#include "backends/src/opencl/driver/program.hpp"

#include <pthread.h>

#include <list>
#include <mutex>
#include <optional>

namespace lambent::backends::opencl {
namespace {

cl_mem memory_of(Pointer pointer) { return static_cast<cl_mem>(pointer.memory); }

class OpenclMarker final : public Marker {
public:
    explicit OpenclMarker(cl_command_queue queue) : event_(enqueue_marker(queue)) {}

    cl_event event() const { return event_.get(); }

    bool done() override {
        const auto state = query<cl_int>(api().clGetEventInfo, event(), CL_EVENT_COMMAND_EXECUTION_STATUS);
        if (state < 0) check(state, "finish queued work");
        return state == CL_COMPLETE;
    }

    void wait() override {
        cl_event waited = event();
        check(api().clWaitForEvents(1, &waited), "finish queued work");
    }

    std::chrono::nanoseconds since(Marker& earlier) override {
        return std::chrono::nanoseconds(time() - static_cast<OpenclMarker&>(earlier).time());
    }

private:
    std::int64_t time() const {
        cl_ulong nanoseconds = 0;
        const cl_int status = api().clGetEventProfilingInfo(event(), CL_PROFILING_COMMAND_END, sizeof(nanoseconds),
                                                            &nanoseconds, nullptr);
        check(status, "time an event, which takes a queue with CL_QUEUE_PROFILING_ENABLE");
        return static_cast<std::int64_t>(nanoseconds);
    }

    Owned<cl_event> event_;
};

/// While this lives, `fork` waits for a queue. Intel's CPU runtime finishes its queues at exit, and would hang in a
/// child, which lacks the threads to.
class IdleAtFork {
public:
    explicit IdleAtFork(cl_command_queue queue) {
        [[maybe_unused]] static const int watching = pthread_atfork(finish_all, unlock, unlock);
        const std::scoped_lock lock(all().mutex);
        place_ = all().queues.insert(all().queues.end(), queue);
    }

    IdleAtFork(const IdleAtFork&) = delete;
    IdleAtFork& operator=(const IdleAtFork&) = delete;

    ~IdleAtFork() {
        const std::scoped_lock lock(all().mutex);
        all().queues.erase(place_);
    }

private:
    struct Queues {
        std::mutex mutex;
        std::list<cl_command_queue> queues;
    };

    static Queues& all() {
        static Queues queues;
        return queues;
    }

    static void finish_all() {
        all().mutex.lock();
        for (cl_command_queue queue : all().queues) api().clFinish(queue); // the next wait reports a failure
    }

    static void unlock() { all().mutex.unlock(); }

    std::list<cl_command_queue>::iterator place_;
};

class OpenclStream final : public Stream {
public:
    OpenclStream(Owned<cl_command_queue> queue, bool must_idle_at_fork) : queue_(std::move(queue)) {
        if (must_idle_at_fork) idle_at_fork_.emplace(queue_.get());
    }

    void launch(const Launch& launch) override {
        static_cast<const OpenclProgram*>(launch.program)->enqueue(queue(), launch);
        flush();
    }

    void zero(Pointer to, std::int64_t bytes) override {
        if (bytes == 0) return;
        // Drivers fill one pattern at a time, so it is the widest that the offset and the size are multiples of.
        static constexpr std::array<char, 16> zeros{};
        const auto bits = static_cast<std::size_t>(to.offset | bytes) | zeros.size();
        start(api().clEnqueueFillBuffer(queue(), memory_of(to), zeros.data(), bits & -bits, to.offset, bytes, 0,
                                        nullptr, nullptr),
              "fill an array");
    }

    void copy(Pointer to, Pointer from, std::int64_t bytes) override {
        if (bytes == 0) return;
        start(api().clEnqueueCopyBuffer(queue(), memory_of(from), memory_of(to), from.offset, to.offset, bytes, 0,
                                        nullptr, nullptr),
              "copy an array");
    }

    void upload(Pointer to, const void* from, std::int64_t bytes) override {
        if (bytes == 0) return;
        start(api().clEnqueueWriteBuffer(queue(), memory_of(to), CL_FALSE, to.offset, bytes, from, 0, nullptr, nullptr),
              "copy to the device");
    }

    void download(void* to, Pointer from, std::int64_t bytes) override {
        if (bytes == 0) return;
        start(
            api().clEnqueueReadBuffer(queue(), memory_of(from), CL_FALSE, from.offset, bytes, to, 0, nullptr, nullptr),
            "copy from the device");
    }

    std::shared_ptr<Marker> record() override {
        backlog_.add(queue());
        return std::make_shared<OpenclMarker>(queue());
    }

    bool can_be_timed() override {
        return (query<cl_command_queue_properties>(api().clGetCommandQueueInfo, queue(), CL_QUEUE_PROPERTIES) &
                CL_QUEUE_PROFILING_ENABLE) != 0;
    }

    void wait(const std::shared_ptr<Marker>& marker) override {
        cl_event event = static_cast<OpenclMarker&>(*marker).event();
        start(api().clEnqueueBarrierWithWaitList(queue(), 1, &event, nullptr), "wait for another queue");
    }

    // clFinish might also wait for what other threads add meanwhile.
    void finish() override { OpenclMarker(queue()).wait(); }

    void* native() override {
        note_shared_queue();
        return queue();
    }

private:
    cl_command_queue queue() const { return queue_.get(); }

    /// A driver may hold a command back until its queue is flushed.
    void flush() {
        check(api().clFlush(queue()), "start queued work");
        backlog_.add(queue());
    }

    void start(cl_int status, std::string_view action) {
        check(status, action);
        flush();
    }

    Owned<cl_command_queue> queue_;
    Backlog backlog_;
    std::optional<IdleAtFork> idle_at_fork_;
};

} // namespace

std::unique_ptr<Stream> make_stream(Owned<cl_command_queue> queue, const Properties& device) {
    return std::make_unique<OpenclStream>(std::move(queue), device.is_intel_cpu);
}

} // namespace lambent::backends::opencl
