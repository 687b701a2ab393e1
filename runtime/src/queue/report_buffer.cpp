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

bool ReportBuffer::is_full() const { return launches_.size() >= most_launches; }

std::uint32_t ReportBuffer::add(DeviceState& device, backends::Stream& stream, const Submission& submission) {
    const jit::ReportingLaunch& launch = submission.shape;
    if (memory_ == nullptr) {
        // Not from the pool, which may wait for queues.
        void* memory = device.driver->allocate(total_bytes);
        if (memory == nullptr) {
            throw OutOfMemory(fmt::format("{} needs {} on {} for its prints and checks, but {}",
                                          jit::describe(*launch.source), support::describe_size(total_bytes),
                                          device.name, device.driver->limit_met(total_bytes, false)));
        }
        stream.zero({memory}, total_bytes);
        memory_ = memory;
        launches_.reserve(most_launches);
    }
    if (launches_.empty()) owners_.clear();
    if (owners_.empty() || owners_.back().get() != submission.owner)
        owners_.push_back(submission.owner->shared_from_this());
    launches_.push_back(launch);
    return static_cast<std::uint32_t>(launches_.size() - 1);
}

void ReportBuffer::collect(backends::Stream& stream) {
    std::array<std::uint32_t, jit::report_layout::header_words> header{};
    read_words(stream, pointer(), header);
    if (header == decltype(header){}) return launches_.clear();

    std::vector<std::uint32_t> words(jit::used_report_words(header));
    read_words(stream, pointer(), words);
    // The next stream of this queue may be another, so the zeros are waited for.
    stream.zero(pointer(), std::ssize(words) * word_bytes);
    stream.finish();
    const jit::Reports reports = jit::decode_reports(words, launches_);
    launches_.clear();

    std::fwrite(reports.printed.data(), 1, reports.printed.size(), stdout);
    std::fflush(stdout);
    if (reports.prints_were_lost) support::tell("some prints were lost, because there were too many between two waits");
    if (reports.failure) throw KernelError(*reports.failure);
}

} // namespace lambent::detail
