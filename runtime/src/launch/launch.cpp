// The way of every launch: trace, key, look up, compile, enqueue.

#include "dsl/src/probe.hpp"
#include "dsl/src/tape.hpp"
#include "runtime/src/launch/facts.hpp"
#include "runtime/src/launch/family.hpp"
#include "runtime/src/launch/kernel_state.hpp"
#include "runtime/src/launch/script.hpp"
#include "runtime/src/launch/shape_memory.hpp"
#include "runtime/src/queue/journal.hpp"

#include <lambent/error.hpp>
#include <lambent/kernel.hpp>

#include <fmt/format.h>

#include <unistd.h>

namespace lambent::detail {

using dsl::Recorder;

namespace {

/// The memory that a launch works in. Each thread keeps one, so a warm launch allocates nothing.
struct Workspace {
    Recorder recorder;
    dsl::Tape kept_tape; ///< A copy of one that is launched again with other numbers.
    ShapeMemory shape_memory;
    FactFinder fact_finder;
    FamilyFinder family_finder;
    GuardMemory guard_memory;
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
            // The main thread's ends with the process, perhaps in a signal handler that has stopped `malloc`.
            ~Owner() {
                if (gettid() != getpid()) delete std::exchange(spare, nullptr);
            }
        } owner;
        return new Workspace;
    }

    // A plain pointer, because destructors of globals may launch after the thread's own objects have gone.
    static inline thread_local Workspace* spare = nullptr;
    Workspace* workspace_;
};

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

void enqueue(QueueState& queue, const Domain& domain, const dsl::Tape& tape, const Family& family,
             const Variant& variant, const std::array<int, 3>& block, std::int64_t items, Workspace& work) {
    work.parameters.clear();
    const Arguments arguments{domain, work.arrays, work.numbers};
    for (const jit::Binding binding : variant.parameters) work.parameters.push_back(arguments[binding]);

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
        if (input.writes) work.buffers[input.buffer].room = work.fact_finder.room_of(input.array);
        work.uses.emplace_back(array, input.writes, input.reads, input.item_bytes);
    }
    const Tuner::Choice choice =
        variant.tuner != nullptr ? variant.tuner->choose(items) : Tuner::Choice{variant.program.get()};
    submit(queue, {.owner = &family,
                   .program = choice.program,
                   .shape = {&variant.source, domain.rank, domain.size, block},
                   .parameters = work.parameters,
                   .buffers = work.buffers,
                   .uses = work.uses,
                   .reports_buffer = variant.reports_buffer,
                   .serial_parameter = variant.serial_parameter,
                   .stopwatch = choice.stopwatch.get()});
}

/// Launches a trace with the numbers and arrays that are in the workspace.
void run(QueueState* queue, const Domain& domain, const dsl::Tape& tape, const dsl::Hash& shape,
         const LaunchOptions& options, Recorder::Captures captures, Body body, Workspace& work) {
    Family& family = work.family_finder.find(shape, tape, options, reinterpret_cast<const void*>(body.run));
    const std::int64_t items = count_items(domain, family.description());
    DeviceState& device = choose_device(queue, work.arrays, family);
    const backends::Driver& driver = driver_of(device);
    if (domain.rank == 0) check_grid(domain, driver.info(), name_of(device), family.description());
    if (items == 0) return;

    if (!tape.conversions.empty()) dsl::check_conversions(tape, work.numbers, domain.size, family.description());
    const dsl::LaunchFacts& facts =
        work.fact_finder.find(domain, items, driver, work.arrays, family.written(), tape.has_fine_units);
    if (facts.lacks_memory) check_arrays_exist(tape, work.arrays, family.description());
    QueueState& chosen = queue != nullptr ? *queue : default_queue(device);
    const Arguments arguments{domain, work.arrays, work.numbers};
    const auto inspect = [&] {
        // A Kernel has inspected the trace that it keeps.
        if (captures != Recorder::Captures::frozen) dsl::inspect_blocks(tape, captures, body.run, body.closure);
    };
    const auto finish = [&] {
        if (family.is_captured()) [[unlikely]]
            family.capture(chosen, tape, facts, arguments);
        int loaded = 0;
        const auto prepare = [&] {
            if (loaded++ == 0) inspect();
        };
        const Variant& variant = family.variant(device, tape, facts, arguments, work.guard_memory, Body(prepare));
        for (; loaded > 0; --loaded) make_room_for_kernel();
        enqueue(chosen, domain, tape, family, variant, facts.block, items, work);
    };
    through_journal(finish, [&](Journal& journal, Body rest) {
        journal.launch({chosen, domain, tape, shape, options, work.arrays, work.numbers, Body(inspect)}, rest);
    });
}

/// Launches the trace that the workspace has just recorded. Any numbers that it holds already are arguments.
void run_recorded(QueueState* queue, const Domain& domain, const LaunchOptions& options, Body body, Workspace& work) {
    const dsl::Tape& tape = work.recorder.tape;
    for (const dsl::HostNumber& number : std::span(tape.numbers).subspan(work.numbers.size()))
        work.numbers.push_back(number.bits);
    const dsl::Hash shape = work.shape_memory.recall(tape, options, reinterpret_cast<const void*>(body.run));
    run(queue, domain, tape, shape, options, work.recorder.captures(), body, work);
}

} // namespace

void launch_traced(QueueState* queue, const Domain& domain, Body body, const LaunchOptions& options,
                   Location location) {
    dsl::require_host("launch()");
    const Lease lease;
    Workspace& work = *lease;
    trace_body(work.recorder, domain, Recorder::Captures::allowed, body, location);
    for (const Strided& array : work.recorder.arrays) work.arrays.push_back(&array);
    if (Script* script = Script::current())
        queue == nullptr ? script->launched(domain, work.recorder) : script->did_something_else();
    const WitnessScope unseen(nullptr);
    run_recorded(queue, domain, options, body, work);
}

void launch_again(const Domain& domain, const dsl::Tape& tape, const dsl::Hash& shape,
                  std::span<const Strided> arrays) {
    const Lease lease;
    Workspace& work = *lease;
    for (const Strided& array : arrays) work.arrays.push_back(&array);
    for (const dsl::HostNumber& number : tape.numbers) work.numbers.push_back(number.bits);
    run(nullptr, domain, tape, shape, {}, Recorder::Captures::frozen, Body([] {}), work);
}

void KeptTrace::launch(QueueState* queue, const Domain& domain, std::span<const Strided> arrays,
                       std::span<const std::uint64_t> numbers) const {
    const Lease lease;
    Workspace& work = *lease;
    for (const Strided& array : arrays) work.arrays.push_back(&array);
    work.numbers.assign(numbers.begin(), numbers.end());
    work.kept_tape = tape;
    for (std::size_t k = 0; k < numbers.size(); ++k) work.kept_tape.numbers[k].bits = numbers[k];
    run(queue, domain, work.kept_tape, shape, options(), Recorder::Captures::frozen, Body([] {}), work);
}

void launch_kernel(KernelState& kernel, QueueState* queue, const Domain& domain, const void* signature,
                   const Argument* arguments, std::size_t count, Body body) {
    dsl::require_host("a Kernel's launch");
    if (current_witness != nullptr) current_witness->did_something_else();
    const Lease lease;
    Workspace& work = *lease;
    for (const Argument& argument : std::span(arguments, count)) {
        if (argument.array != nullptr)
            work.arrays.push_back(argument.array);
        else
            work.numbers.push_back(argument.bits);
    }
    if (const KernelState::Trace* kept = kernel.trace_for(signature, domain, body, work.recorder)) {
        return run(queue, domain, kept->tape, kept->shape, kernel.options, Recorder::Captures::frozen, body, work);
    }
    trace_body(work.recorder, domain, Recorder::Captures::numbers, body, kernel.location);
    run_recorded(queue, domain, kernel.options, body, work);
}

void begin_body(Location caller) { Recorder::current().caller = caller.file; }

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
