#include "backends/src/cuda/driver/stream.hpp"

#include "backends/src/cuda/driver/program.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

namespace lambent::backends::cuda {
namespace {

class CudaMarker final : public Marker {
public:
    CudaMarker(Context& context, StreamHandle stream) : context_(&context), event_(context) {
        const Context::Scope scope(context);
        context.call("make an event", &Api::create_event, event_.out(), 0);
        context.call("record an event", &Api::record_event, event_.get(), stream);
    }

    EventHandle handle() const { return event_.get(); }

    bool done() override {
        const Context::Scope scope(*context_);
        const Context::Unobtrusive unobtrusive(*context_);
        const Result result = context_->api.query_event(handle());
        if (result != Result::not_ready) context_->check(result, "query an event");
        return result == Result::success;
    }

    void wait() override { context_->call("wait for an event", &Api::wait_for_event, handle()); }

    std::chrono::nanoseconds since(Marker& earlier) override {
        const Context::Scope scope(*context_);
        const Context::Unobtrusive unobtrusive(*context_);
        float milliseconds = 0;
        context_->call("time two events", &Api::elapsed_milliseconds, &milliseconds,
                       static_cast<CudaMarker&>(earlier).handle(), handle());
        return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double, std::milli>(milliseconds));
    }

private:
    Context* context_;
    Owned<EventHandle, &Api::destroy_event> event_;
};

struct CudaReplay final : Replay {
    explicit CudaReplay(Context& context) : executable(context) {}

    Owned<ExecutableHandle, &Api::destroy_executable> executable;
};

} // namespace

CudaStream::CudaStream(Context& context) : context_(&context), own_(context), words_(most_direct_words) {
    context.call("make a stream", &Api::create_stream, own_.out(), non_blocking_stream);
    handle_ = own_.get();
}

CudaStream::CudaStream(Context& context, StreamHandle borrowed)
    : context_(&context), own_(context), handle_(borrowed), words_(most_direct_words) {
    ContextHandle owner = nullptr;
    context.call("use this stream", &Api::stream_context, borrowed, &owner);
    if (owner != context.handle()) {
        throw Error(fmt::format("a queue of cuda:{} needs a stream of that device's primary context, but this stream "
                                "belongs to another context",
                                context.ordinal()));
    }
}

void CudaStream::launch(const Launch& launch) {
    const auto& program = static_cast<const CudaProgram&>(*launch.program);
    if (program.word_count() > words_.size()) {
        capture_is_whole_ = false;
        if (capturing_) return;
        make_room(program.word_count());
    }
    program.launch(launch, handle_, words_.data(), table_ ? &*table_ : nullptr);
}

void CudaStream::make_room(std::size_t word_count) {
    if (table_) finish(); // queued launches may still read it
    words_.resize(most_direct_words);
    table_.emplace(*context_, handle_, word_count);
    words_.resize(word_count);
}

void CudaStream::zero(Pointer to, std::int64_t bytes) {
    context_->call("zero memory", &Api::set_bytes, address_of(to), 0, bytes, handle_);
}

void CudaStream::copy(Pointer to, Pointer from, std::int64_t bytes) {
    context_->call("copy memory", &Api::copy, address_of(to), address_of(from), bytes, handle_);
}

void CudaStream::upload(Pointer to, const void* from, std::int64_t bytes) {
    context_->call("copy from the host", &Api::upload, address_of(to), from, bytes, handle_);
}

void CudaStream::download(void* to, Pointer from, std::int64_t bytes) {
    context_->call("copy to the host", &Api::download, to, address_of(from), bytes, handle_);
}

bool CudaStream::copy_from_peer(Pointer to, Driver& peer, Pointer from, std::int64_t bytes) {
    auto* other = dynamic_cast<ContextDriver*>(&peer);
    if (other == nullptr) return false;
    context_->call("copy from another GPU", &Api::copy_from_peer, address_of(to), context_->handle(), address_of(from),
                   other->context().handle(), bytes, handle_);
    return true;
}

std::unique_ptr<Replay> CudaStream::capture(const std::function<void(Stream&)>& work) {
    const Context::Scope scope(*context_);
    Owned<GraphHandle, &Api::destroy_graph> graph(*context_);
    capturing_ = capture_is_whole_ = true;
    context_->call("begin a graph", &Api::begin_capture, handle_, CaptureMode::relaxed);
    try {
        work(*this);
    } catch (...) {
        context_->api.end_capture(handle_, graph.out()); // the first failure is the one to report
        throw;
    }
    context_->call("end a graph", &Api::end_capture, handle_, graph.out());
    capturing_ = false;
    if (!capture_is_whole_) return nullptr;

    auto replay = std::make_unique<CudaReplay>(*context_);
    context_->call("prepare a graph", &Api::instantiate_graph, replay->executable.out(), graph.get(), 0);
    return replay;
}

void CudaStream::replay(const Replay& work) {
    context_->call("replay a graph", &Api::launch_executable, static_cast<const CudaReplay&>(work).executable.get(),
                   handle_);
}

std::shared_ptr<Marker> CudaStream::record() { return std::make_shared<CudaMarker>(*context_, handle_); }

bool CudaStream::can_be_timed() {
    const Context::Scope scope(*context_);
    int status = 0;
    return context_->api.capture_status(handle_, &status) == Result::success && status == 0;
}

void CudaStream::wait(const std::shared_ptr<Marker>& marker) {
    context_->call("order two queues", &Api::stream_wait, handle_, static_cast<CudaMarker&>(*marker).handle(), 0);
}

void CudaStream::finish() { context_->call("finish its work", &Api::finish_stream, handle_); }

} // namespace lambent::backends::cuda
