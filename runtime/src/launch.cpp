// The way of every launch: trace, key, look up, compile, enqueue.

#include "dsl/src/probe.hpp"
#include "dsl/src/tracing.hpp"
#include "runtime/src/counters.hpp"
#include "runtime/src/facts.hpp"
#include "runtime/src/family.hpp"
#include "runtime/src/profile.hpp"

#include <lambent/error.hpp>
#include <lambent/kernel.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace lambent::detail {

using dsl::Recorder;

struct KernelState {
    struct Trace {
        const void* signature;
        dsl::Tape tape;
        Family* family;
    };

    std::string name;
    LaunchOptions options;
    Location location = nowhere();
    std::mutex mutex;
    std::list<Trace> traces;
    std::atomic<const Trace*> first_trace = nullptr; ///< Usually the only one, and found without the lock.
};

namespace {

/// The memory that a launch works in. Each thread keeps one, so a warm launch allocates nothing.
struct Workspace {
    Recorder recorder;
    FactFinder fact_finder;
    std::vector<const Strided*> arrays;
    std::vector<std::uint64_t> numbers;
    std::vector<Strided> tables;
    std::vector<std::uint64_t> parameters;
    std::vector<backends::Pointer> buffers;
    std::vector<ArrayUse> uses;
};

/// The thread's workspace for the time of one launch.
class Lease {
public:
    Lease() : workspace_(spare == nullptr ? make() : std::exchange(spare, nullptr)) {}
    ~Lease() {
        if (!workspace_->recorder.tape.sites.empty()) workspace_->recorder.release();
        workspace_->arrays.clear();
        workspace_->numbers.clear();
        workspace_->tables.clear();
        delete std::exchange(spare, workspace_);
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Workspace& operator*() const { return *workspace_; }

private:
    static Workspace* make() {
        thread_local const struct Owner {
            ~Owner() { delete std::exchange(spare, nullptr); }
        } owner;
        return new Workspace;
    }

    // A plain pointer, because destructors of globals may launch after the thread's own objects have gone.
    static inline thread_local Workspace* spare = nullptr;
    Workspace* workspace_;
};

void trace(Recorder& recorder, const Domain& domain, Recorder::Captures captures, Body body, Location location) {
    const ProfileSpan span("trace");
    count(counters.traces);
    recorder.trace(domain.rank, captures, location, body.run, body.closure);
}

DeviceState& choose_device(const QueueState* queue, Arrays arrays, const Family& family) {
    DeviceState* device = queue != nullptr ? &device_of(*queue) : nullptr;
    for (const Strided* array : arrays) {
        if (array->allocation == nullptr) continue;
        DeviceState& holder = device_of(*array->allocation);
        if (device != nullptr && device != &holder) {
            throw LaunchError(fmt::format("{} has {} on {} and an array on {}; copy that array over with to(device)",
                                          family.description(), queue != nullptr ? "its queue" : "an array",
                                          name_of(*device), name_of(holder)));
        }
        device = &holder;
    }
    return device != nullptr ? *device : preferred_device();
}

std::uint64_t value_of(dsl::Binding binding, const Domain& domain, const Workspace& work) {
    using From = dsl::Binding::From;
    switch (binding.from) {
    case From::launch_extent: return domain.size[binding.axis];
    case From::serial: return 0;
    case From::number: return work.numbers[binding.index];
    case From::extent: return work.arrays[binding.index]->layout.shape[binding.axis];
    case From::stride: return stride_of(work.arrays[binding.index]->layout, binding.axis);
    case From::misalignment: return address_of(*work.arrays[binding.index]) % dsl::full_alignment;
    }
    return 0;
}

void enqueue(QueueState& queue, const Domain& domain, const dsl::Tape& tape, const Variant& variant,
             const std::array<int, 3>& block, Workspace& work) {
    work.parameters.clear();
    for (const dsl::Binding binding : variant.parameters) work.parameters.push_back(value_of(binding, domain, work));

    work.buffers.assign(variant.buffer_count, {});
    work.uses.clear();
    work.tables.reserve(tape.tables.size());
    for (const Variant::Input& input : variant.inputs) {
        const Strided* array = nullptr;
        if (input.array < work.arrays.size()) {
            array = work.arrays[input.array];
        } else {
            const dsl::Table& table = tape.tables[input.array - work.arrays.size()];
            array = &work.tables.emplace_back(
                upload_table(queue, std::as_bytes(std::span(tape.table_bytes).subspan(table.first, table.size))));
        }
        work.buffers[input.buffer] = pointer_of(*array);
        work.uses.emplace_back(array, input.writes);
    }
    submit(queue, {.program = variant.program,
                   .shape = {&variant.source, domain.rank, domain.size, block},
                   .parameters = work.parameters,
                   .buffers = work.buffers,
                   .uses = work.uses,
                   .reports_buffer = variant.reports_buffer,
                   .serial_parameter = variant.serial_parameter});
}

/// Launches a trace with the numbers and arrays that are in the workspace.
void run(QueueState* queue, const Domain& domain, const dsl::Tape& tape, Family& family, Recorder::Captures captures,
         Body body, Workspace& work) {
    const std::int64_t items = count_items(domain, family.description());
    DeviceState& device = choose_device(queue, work.arrays, family);
    const backends::Driver& driver = driver_of(device);
    if (domain.rank == 0) check_grid(domain, driver.info(), name_of(device), family.description());
    if (items == 0) return;

    if (tape.has_blocks && !family.probed && !driver.compiler().wants_optimized()) {
        dsl::probe_host_variables(tape, captures, body.run, body.closure);
        family.probed = true;
    }
    const dsl::LaunchFacts& facts = work.fact_finder.find(domain, items, driver.items_to_fill(), work.arrays,
                                                          family.written(), tape.has_fine_units);
    const Variant& variant = family.variant(device, tape, facts);
    enqueue(queue != nullptr ? *queue : default_queue(device), domain, tape, variant, facts.block, work);
}

const KernelState::Trace& trace_once(KernelState& kernel, const void* signature, const Domain& domain, Body body,
                                     Recorder& recorder) {
    const KernelState::Trace* first = kernel.first_trace.load(std::memory_order_acquire);
    if (first != nullptr && first->signature == signature) return *first;
    const std::scoped_lock lock(kernel.mutex);
    const auto known = std::ranges::find(kernel.traces, signature, &KernelState::Trace::signature);
    if (known != kernel.traces.end()) return *known;
    trace(recorder, domain, Recorder::Captures::frozen, body, kernel.location);
    kernel.traces.push_back({signature, recorder.tape, &Family::of(recorder.tape, kernel.options)});
    kernel.first_trace.store(&kernel.traces.front(), std::memory_order_release);
    return kernel.traces.back();
}

} // namespace

void launch_traced(QueueState* queue, const Domain& domain, Body body, const LaunchOptions& options,
                   Location location) {
    dsl::require_host("launch()");
    const Lease lease;
    Workspace& work = *lease;
    trace(work.recorder, domain, Recorder::Captures::allowed, body, location);
    const dsl::Tape& tape = work.recorder.tape;
    for (const Strided& array : work.recorder.arrays) work.arrays.push_back(&array);
    for (const dsl::HostNumber& number : tape.numbers) work.numbers.push_back(number.bits);
    run(queue, domain, tape, Family::of(tape, options), Recorder::Captures::allowed, body, work);
}

std::shared_ptr<KernelState> make_kernel(const LaunchOptions& options, Location location) {
    auto kernel = std::make_shared<KernelState>();
    kernel->name = options.name;
    kernel->options = options;
    kernel->options.name = kernel->name;
    kernel->location = location;
    return kernel;
}

void launch_kernel(KernelState& kernel, QueueState* queue, const Domain& domain, const void* signature,
                   const Argument* arguments, std::size_t count, Body body) {
    dsl::require_host("a Kernel's launch");
    const Lease lease;
    Workspace& work = *lease;
    const KernelState::Trace& traced = trace_once(kernel, signature, domain, body, work.recorder);
    for (const Argument& argument : std::span(arguments, count)) {
        if (argument.array != nullptr)
            work.arrays.push_back(argument.array);
        else
            work.numbers.push_back(argument.bits);
    }
    run(queue, domain, traced.tape, *traced.family, Recorder::Captures::frozen, body, work);
}

Place item_index(int axis) {
    Recorder& recorder = Recorder::current();
    return recorder.place(recorder.add({.kind = dsl::Kind::intrinsic,
                                        .op = Op::item_index,
                                        .type = dsl::index_scalar,
                                        .immediate = static_cast<std::uint64_t>(axis)}));
}

Place number_argument(Scalar type) {
    Recorder& recorder = Recorder::current();
    return recorder.place(recorder.number(type, 0, Origin::varying));
}

ViewData array_argument(const Strided& array) { return dsl::add_array(Recorder::current(), array); }

void mark_copies_bytes() { Recorder::current().tape.copies_bytes = true; }

} // namespace lambent::detail
