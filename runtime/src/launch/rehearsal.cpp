#include "runtime/src/launch/rehearsal.hpp"

#include "runtime/src/launch/family.hpp"
#include "runtime/src/queue/journal.hpp"
#include "runtime/src/queue/recording.hpp"
#include "runtime/src/queue/witness.hpp"

#include <algorithm>

namespace lambent::detail {
namespace {

/// A journal that runs none of what it is told.
class Rehearsal final : public Journal {
public:
    explicit Rehearsal(const KernelVisitor& see) : see_(see) {}

    void launch(const TracedLaunch& launch, Body /*work*/) override {
        DeviceState& device = device_of(launch.queue);
        const std::vector<bool> is_written = dsl::written_arrays(launch.tape);
        dsl::LaunchFacts facts = fact_finder_.find(launch.domain, count_items(launch.domain, {}), driver_of(device),
                                                   launch.arrays, {}, launch.tape.has_fine_units);
        // Its temporaries have no memory of their size, so their addresses would seem to overlap.
        for (std::size_t target = 0; target < launch.arrays.size(); ++target) {
            for (std::size_t other = 0; other < launch.arrays.size() && is_written[target]; ++other) {
                const Strided &a = *launch.arrays[target], &b = *launch.arrays[other];
                if (other != target && a.allocation && a.allocation == b.allocation && may_overlap(a, b))
                    facts.arrays[target].aliased = facts.arrays[other].aliased = true;
            }
        }
        with_ingredients(device, launch.tape, facts, launch.options, see_);
    }

    void copy(const Strided& /*to*/, const Strided& /*from*/, HostCall /*call*/, Body /*work*/) override {}
    void fill(const Strided& /*to*/, std::string /*element*/, HostCall /*call*/, Body /*work*/) override {}
    void exchange(const Strided& /*array*/, HostUse /*use*/, HostCall /*call*/,
                  std::function<void()> /*work*/) override {}
    void repeat(const CallList& /*calls*/, Body /*work*/) override {}

private:
    const KernelVisitor& see_;
    FactFinder fact_finder_;
};

} // namespace

void rehearse(const std::function<void()>& work, const KernelVisitor& see) {
    Rehearsal rehearsal(see);
    const JournalScope told(&rehearsal);
    const WitnessScope unseen(nullptr);
    const RecordingScope unrecorded(nullptr);
    work();
}

bool is_rehearsing() { return dynamic_cast<const Rehearsal*>(current_journal) != nullptr; }

void with_ingredients(DeviceState& device, const dsl::Tape& tape, const dsl::LaunchFacts& facts,
                      const LaunchOptions& options, const KernelVisitor& see) {
    const std::string unnamed;
    see({device, tape, dsl::lines_of(tape), Promotion::least(tape), facts,
         adapted(build_options(options), driver_of(device), facts), nullptr, 0, unnamed, unnamed});
}

} // namespace lambent::detail
