#include "runtime/src/compiler/replay.hpp"

#include "runtime/src/compiler/compile.hpp"
#include "runtime/src/launch/family.hpp"
#include "runtime/src/queue/queue_state.hpp"

#include <algorithm>
#include <numeric>

namespace lambent::capture {
namespace {

using namespace detail;

constexpr int usual_runs = 21;
constexpr double enough_seconds = 1;
constexpr HostCall call{"a replay", nowhere()};

/// A capture on a device.
class Stage {
public:
    Stage(const Capture& capture, DeviceState& device)
        : capture_(capture), device_(device), queue_(default_queue(device)), domain_(capture.domain()),
          is_written_(capture.memories.size()) {
        for (const std::string& bytes : capture.memories) {
            const std::int64_t size = std::ssize(bytes);
            memories_.push_back(
                {allocate_bytes(device, Allocation::Kind::array, size + 1, call).allocation, byte_layout(0, size)});
            upload_array(&queue_, memories_.back(), bytes.data(), size, call);
        }
        arrays_.reserve(capture.arrays.size());
        for (const View& array : capture.arrays)
            pointers_.push_back(&arrays_.emplace_back(memories_[array.memory].allocation, array.layout));
        compile();
    }

    /// What has been enqueued uses the program.
    ~Stage() { queue_.settle(latest_ticket); }
    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;

    /// Runs the kernel and waits for it. Throws KernelError.
    double run() {
        std::vector<std::uint64_t> parameters;
        parameters.reserve(variant_.parameters.size());
        for (const jit::Binding binding : variant_.parameters) parameters.push_back(arguments()[binding]);
        std::vector<backends::Pointer> buffers(variant_.buffer_count);
        std::vector<ArrayUse> uses;
        for (const Variant::Input& input : variant_.inputs) {
            buffers[input.buffer] = pointer_of(arrays_[input.array]);
            if (input.writes) buffers[input.buffer].room = finder_.room_of(input.array);
            uses.push_back({&arrays_[input.array], input.writes});
        }
        Stopwatch stopwatch;
        submit(queue_, {.owner = owner_.get(),
                        .program = variant_.program.get(),
                        .shape = {&variant_.source, domain_.rank, domain_.size, capture_.kernel.block},
                        .parameters = parameters,
                        .buffers = buffers,
                        .uses = uses,
                        .reports_buffer = variant_.reports_buffer,
                        .serial_parameter = variant_.serial_parameter,
                        .stopwatch = &stopwatch});
        queue_.finish();
        return stopwatch.seconds();
    }

    Memories results() {
        Memories after(memories_.size());
        for (std::size_t index = 0; index < after.size(); ++index) {
            if (!is_written_[index]) continue;
            after[index].resize(capture_.memories[index].size());
            download_array(&queue_, after[index].data(), after[index].size(), memories_[index], call);
        }
        return after;
    }

    void restore() {
        for (std::size_t index = 0; index < memories_.size(); ++index) {
            const std::string& bytes = capture_.memories[index];
            if (is_written_[index]) upload_array(&queue_, memories_[index], bytes.data(), bytes.size(), call);
        }
    }

private:
    Arguments arguments() const { return {domain_, pointers_, capture_.numbers}; }

    void compile() {
        backends::Driver& driver = driver_of(device_);
        const std::string who = jit::describe(capture_.source);
        owner_->title = who;
        if (domain_.rank == 0) check_grid(domain_, driver.info(), name_of(device_), who);

        dsl::Built traced = capture::traced(capture_);
        const std::vector<bool> written_buffers = jit::written_buffers(traced.kernel);
        std::vector<std::uint32_t> written;
        for (std::size_t index = 0; index < written_buffers.size(); ++index) {
            const jit::Buffer& buffer = traced.kernel.buffers[index];
            if (!written_buffers[index] || buffer.space != jit::Space::global) continue;
            is_written_[capture_.arrays[written.emplace_back(buffer.source - 1)].memory] = true;
        }
        dsl::LaunchFacts facts = finder_.find(domain_, count_items(domain_, who), driver, pointers_, written, false);
        traced.kernel.fills_device = facts.fills_device;
        for (jit::Buffer& buffer : traced.kernel.buffers) {
            if (buffer.space != jit::Space::global) continue;
            buffer.aliased |= facts.arrays[buffer.source - 1].aliased;
            buffer.small &= facts.arrays[buffer.source - 1].small;
        }

        jit::Executable executable = compile_checked(traced, device_, facts, who);
        if (GuardMemory memory; Guard(executable).test(arguments(), memory) != 0) {
            facts.failures = ~jit::Failures{0};
            executable = compile_checked(traced, device_, facts, who);
        }
        executable = driver.assemble(std::move(executable));
        variant_.program = driver.load(executable);
        variant_.source = executable.source;
        find_arguments(executable, variant_);
    }

    const Capture& capture_;
    DeviceState& device_;
    QueueState& queue_;
    const Domain domain_;
    std::vector<Strided> memories_, arrays_;
    std::vector<const Strided*> pointers_;
    std::vector<bool> is_written_; ///< For each memory.
    FactFinder finder_;
    std::shared_ptr<CodeOwner> owner_ = std::make_shared<CodeOwner>();
    Variant variant_;
};

} // namespace

Outcome replay(const Capture& capture, Device device, std::optional<int> runs) {
    Stage stage(capture, state_of(device));
    Outcome outcome;
    try {
        outcome.seconds.push_back(stage.run());
    } catch (const KernelError& error) {
        outcome.failure = problem_of(error);
    }
    outcome.memories = stage.results();
    if (outcome.failure ||
        std::ranges::count(capture.source.messages, jit::Message::Kind::print, &jit::Message::kind) != 0)
        return outcome;

    const int most = runs.value_or(state_of(device).driver->is_referee() ? 1 : usual_runs);
    std::vector<double>& seconds = outcome.seconds;
    while (std::ssize(seconds) < most && (runs || std::reduce(seconds.begin(), seconds.end()) < enough_seconds)) {
        stage.restore();
        seconds.push_back(stage.run());
    }
    return outcome;
}

} // namespace lambent::capture
