#include "runtime/src/queue/journal.hpp"

#include "runtime/src/base/host_call.hpp"
#include "runtime/src/queue/submit.hpp"

namespace lambent::detail {

std::shared_ptr<const KeptTrace> TraceShelf::keep(const TracedLaunch& launch) {
    dsl::Hash identity = launch.shape;
    if (!launch.tape.tables.empty()) identity[1] ^= dsl::hash_bytes(launch.tape.table_bytes);
    std::shared_ptr<const KeptTrace>& kept = traces_[identity];
    if (!kept) {
        const auto& [name, math, bounds_check] = launch.options;
        kept = std::make_shared<KeptTrace>(
            KeptTrace{launch.tape, launch.shape, std::string(name), math, bounds_check, identity});
    }
    return kept;
}

void CallList::launch(const TracedLaunch& launch, Body work) {
    work.run(work.closure);
    std::vector<Strided> arrays;
    for (const Strided* array : launch.arrays) arrays.push_back(*array);
    calls.emplace_back([trace = traces_.keep(launch), device = &device_of(launch.queue), domain = launch.domain, arrays,
                        numbers = std::vector(launch.numbers.begin(), launch.numbers.end())] {
        trace->launch(&default_queue(*device), domain, arrays, numbers);
    });
}

void CallList::copy(const Strided& to, const Strided& from, HostCall call, Body work) {
    work.run(work.closure);
    calls.emplace_back([=] { copy_array(nullptr, to, from, call); });
}

void CallList::fill(const Strided& to, std::string element, HostCall call, Body work) {
    work.run(work.closure);
    calls.emplace_back([=] { fill_array(to, element.data(), call); });
}

void CallList::exchange(const Strided& array, HostUse use, HostCall call, std::function<void()> work) {
    work();
    // A mapping that ends in a Graph's body is no part of it.
    if (current_recording != nullptr) calls.emplace_back([=] { exchange_with_host(array, use, call, work); });
}

void CallList::repeat(const CallList& others, Body work) {
    work.run(work.closure);
    calls.insert(calls.end(), others.calls.begin(), others.calls.end());
}

} // namespace lambent::detail
