#include "runtime/src/queue/queue_state.hpp"

#include "runtime/src/memory/device_state.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <cstdio>

namespace lambent::detail {
namespace {

constexpr std::size_t most_launches = 4096;
constexpr std::int64_t word_bytes = sizeof(std::uint32_t);
constexpr std::int64_t total_bytes = jit::report_layout::total_words * word_bytes;

void read_words(backends::Stream& stream, backends::Pointer from, std::span<std::uint32_t> words) {
    stream.download(words.data(), from, std::ssize(words) * word_bytes);
    stream.finish();
}

} // namespace

CapturedLaunches::CapturedLaunches(std::size_t count) {
    static constinit std::atomic<std::uint32_t> taken = 0;
    constexpr std::uint32_t half = 1U << 30;
    first_serial = half + (taken.fetch_add(static_cast<std::uint32_t>(count)) % half);
}

bool ReportBuffer::is_full() const { return launches_.size() + captured_.size() >= most_launches; }

backends::Pointer ReportBuffer::memory_for(const jit::Source& kernel, DeviceState& device, backends::Stream& stream) {
    if (memory_ != nullptr) return {memory_};
    // Not from the pool, which may wait for queues.
    void* memory = device.driver->allocate(total_bytes);
    if (memory == nullptr) {
        throw OutOfMemory(fmt::format("{} needs {} on {} for its prints and checks, but {}", jit::describe(kernel),
                                      support::describe_size(total_bytes), device.name,
                                      device.driver->limit_met(total_bytes, false)));
    }
    stream.zero({memory}, total_bytes);
    memory_ = memory;
    launches_.reserve(most_launches);
    return {memory_};
}

std::uint32_t ReportBuffer::add(const Submission& submission) {
    if (launches_.empty()) owners_.clear();
    if (owners_.empty() || owners_.back().get() != submission.owner)
        owners_.push_back(submission.owner->shared_from_this());
    launches_.push_back(submission.shape);
    return static_cast<std::uint32_t>(launches_.size() - 1);
}

void ReportBuffer::add(const std::shared_ptr<const CapturedLaunches>& captured) {
    if (captured_.empty() || captured_.back() != captured) captured_.push_back(captured);
}

const jit::ReportingLaunch* ReportBuffer::find(std::uint32_t serial) const {
    if (serial < launches_.size()) return &launches_[serial];
    for (const auto& captured : captured_) {
        const std::uint32_t position = serial - captured->first_serial;
        if (position < captured->launches.size()) return &captured->launches[position];
    }
    return nullptr;
}

void ReportBuffer::collect(backends::Stream& stream) {
    std::array<std::uint32_t, jit::report_layout::header_words> header{};
    read_words(stream, {memory_}, header);
    jit::Reports reports;
    if (header != decltype(header){}) {
        std::vector<std::uint32_t> words(jit::used_report_words(header));
        read_words(stream, {memory_}, words);
        // The next stream of this queue may be another, so the zeros are waited for.
        stream.zero({memory_}, std::ssize(words) * word_bytes);
        stream.finish();
        reports = jit::decode_reports(words, [this](std::uint32_t serial) { return find(serial); });
    }
    launches_.clear();
    captured_.clear();

    if (!reports.printed.empty()) {
        std::fwrite(reports.printed.data(), 1, reports.printed.size(), stdout);
        std::fflush(stdout);
    }
    if (reports.prints_were_lost) support::tell("some prints were lost, because there were too many between two waits");
    if (reports.failure) throw KernelError(*reports.failure);
}

} // namespace lambent::detail
