// Array::mapped.

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/memory/allocation.hpp"
#include "runtime/src/memory/device_state.hpp"
#include "runtime/src/memory/layout.hpp"
#include "runtime/src/queue/journal.hpp"
#include "runtime/src/queue/queue_state.hpp"
#include "runtime/src/queue/recording.hpp"

#include <lambent/error.hpp>

namespace lambent::detail {
namespace {

/// The host's access to an array: to its own memory where that is possible, and otherwise to a pinned copy.
class HostAccess {
public:
    HostAccess(const Strided& array, Access access, bool is_const, HostCall call)
        : array_(array), writes_(access != Access::read), call_(call),
          queue_(&default_queue(array.allocation->device)) {
        // A reader whose elements are not const could write to them, and that must not reach the array.
        if (array.allocation->is_on_host() && is_contiguous(array.layout) && (writes_ || is_const)) {
            const ArrayUse use{&array, writes_};
            // An empty turn puts the queue behind all the work that conflicts.
            static_cast<void>(Turn(*queue_, {&use, 1}));
        } else {
            copy_ = allocate_pinned(Device(queue_->device), count(), array.layout.element_bytes, call.location);
            // Elements that the host leaves alone keep their values, as they do where there is no copy.
            const bool holds_nothing =
                array.allocation->kind == Allocation::Kind::array && !array.allocation->was_ever_written();
            if (!holds_nothing) download_array(queue_, copy_.get(), count(), array, call);
        }
        queue_->finish();
        array.allocation->add_mapping({{range_of(array.layout), writes_}, call.location, this});
    }

    ~HostAccess() {
        if (devices_are_abandoned()) return;
        array_.allocation->remove_mapping(this);
        if (!writes_) return;
        try {
            const RecordingScope unrecorded(nullptr);
            if (copy_) {
                upload_array(queue_, array_, copy_.get(), count(), call_);
            } else {
                exchange_with_host(array_, HostUse::writes, call_,
                                   [&] { enqueue(*queue_, Transfer::Kind::touch, array_); });
            }
        } catch (...) {
            queue_->defer(std::current_exception());
        }
    }

    HostAccess(const HostAccess&) = delete;
    HostAccess& operator=(const HostAccess&) = delete;

    void* elements() const { return copy_ ? copy_.get() : host_address(array_); }

private:
    std::int64_t count() const { return element_count(array_.layout); }

    Strided array_;
    bool writes_;
    HostCall call_;
    QueueState* queue_;
    std::shared_ptr<void> copy_;
};

} // namespace

std::shared_ptr<void> map_array(const Strided& array, Access access, bool is_const, Location location) {
    const HostCall call{"mapped()", location};
    require_can_wait(call);
    if (is_const && access != Access::read) throw Error(describe(call) + " needs Access::read for an Array<const T>");
    if (element_count(array.layout) == 0) return nullptr;
    exchange_with_host(array, access == Access::read ? HostUse::reads : HostUse::edits, call, [] {});
    const JournalScope unseen(nullptr);
    const auto mapping = std::make_shared<HostAccess>(array, access, is_const, call);
    return {mapping, mapping->elements()};
}

} // namespace lambent::detail
