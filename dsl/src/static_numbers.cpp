#include "dsl/src/recorder.hpp"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace lambent::dsl {

void StaticNumbers::note(const void* first, std::size_t bytes) {
    const auto add_segments = [](dl_phdr_info* object, std::size_t /*unused*/, void* segments) {
        for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
            if (header.p_type != PT_LOAD || (header.p_flags & PF_W) == 0) continue;
            static_cast<std::vector<Segment>*>(segments)->push_back(
                {object->dlpi_addr + header.p_vaddr, header.p_memsz});
        }
        return 0;
    };
    if (segments_.empty()) dl_iterate_phdr(add_segments, &segments_);
    const auto holds_it = [address = reinterpret_cast<std::uintptr_t>(first)](const Segment& segment) {
        return address - segment.first < segment.bytes;
    };
    if (std::ranges::none_of(segments_, holds_it)) return;
    std::string& value = values_[first];
    if (value.size() < bytes) value.assign(static_cast<const char*>(first), bytes);
}

void StaticNumbers::forget(const void* first, std::size_t bytes) {
    values_.erase(values_.lower_bound(first), values_.lower_bound(static_cast<const char*>(first) + bytes));
}

bool StaticNumbers::have_changed() const {
    return std::ranges::any_of(
        values_, [](const auto& kept) { return std::memcmp(kept.first, kept.second.data(), kept.second.size()) != 0; });
}

} // namespace lambent::dsl
