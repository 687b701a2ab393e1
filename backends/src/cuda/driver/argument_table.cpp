#include "backends/src/cuda/driver/argument_table.hpp"

#include <algorithm>

namespace lambent::backends::cuda {

ArgumentTable::ArgumentTable(Context& context, StreamHandle stream, std::size_t most_words)
    : context_(&context), stream_(stream), most_words_(most_words), table_(context), slots_(context) {
    constexpr std::string_view what = "allocate a table of arguments";
    const std::size_t bytes = most_words * sizeof(std::uint64_t);
    const Context::Scope scope(context);
    context.call(what, &Api::allocate, table_.out(), bytes);
    context.call(what, &Api::allocate_host, slots_.out(), slot_count * bytes, 0);
    while (slot_was_read_.size() < slot_count) {
        context.call(what, &Api::create_event, slot_was_read_.emplace_back(context).out(), untimed_event);
    }
}

Address ArgumentTable::upload(std::span<const std::uint64_t> words) {
    constexpr std::string_view what = "pass a kernel its arguments";
    std::uint64_t* slot = static_cast<std::uint64_t*>(slots_.get()) + (next_slot_ * most_words_);
    EventHandle was_read = slot_was_read_[next_slot_].get();
    next_slot_ = (next_slot_ + 1) % slot_count;

    const Context::Scope scope(*context_);
    context_->call(what, &Api::wait_for_event, was_read); // one that was never recorded counts as done
    std::ranges::copy(words, slot);
    context_->call(what, &Api::upload, table_.get(), slot, words.size_bytes(), stream_);
    context_->call(what, &Api::record_event, was_read, stream_);
    return table_.get();
}

} // namespace lambent::backends::cuda
