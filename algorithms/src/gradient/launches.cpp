#include "algorithms/src/gradient/launches.hpp"

#include "algorithms/src/gradient/accumulate.hpp"
#include "runtime/src/launch/derivation.hpp"
#include "runtime/src/launch/family.hpp"
#include "runtime/src/memory/layout.hpp"

#include <lambent/array.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace lambent::algorithms::gradients {
namespace {

using jit::Part;

/// A log that is made on the way back serves only as many items at a time as fit in this.
constexpr int64_t most_log_bytes = int64_t{256} << 20;

/// What some items, or blocks, read and could not read again.
struct Log {
    int64_t first = 0, count = 0, depth = 0;
    Strided entries{}, needed{};
};

/// A launch, without its arrays.
struct Launch {
    int64_t units() const {
        return domain.rank == 0 ? product({domain.size.begin(), domain.size.begin() + 3})
                                : product({domain.size.begin(), domain.size.begin() + domain.rank});
    }
    int64_t log_bytes(int64_t count, int64_t depth) const {
        return count * product({domain.threads.begin(), domain.threads.end()}) * depth * derivation->log_word;
    }

    using ArrayOf = std::function<Strided(const DerivedTrace::Array&)>;

    void run(const DerivedTrace& derived, const Domain& over, const ArrayOf& array_of, const Log& log,
             std::span<const Parts> parts = {}) const {
        std::vector<Strided> arrays;
        arrays.reserve(derived.arrays.size());
        for (const DerivedTrace::Array& array : derived.arrays) {
            arrays.push_back(array.part == Part::log     ? log.entries
                             : array.part == Part::depth ? log.needed
                                                         : array_of(array));
        }
        std::vector<std::uint64_t> bits;
        bits.reserve(derived.numbers.size());
        for (const std::uint32_t source : derived.numbers) {
            bits.push_back(source == jit::no_value    ? derived.tape.numbers[bits.size()].bits
                           : source == jit::log_first ? log.first
                           : source == jit::log_count ? log.count
                           : source == jit::log_depth ? log.depth
                           : jit::part_of(source) == Part::adjoint
                               ? static_cast<std::uint64_t>(parts[jit::array_of(source)].is_fresh)
                               : bound[source]);
        }
        derived.launch(&default_queue(*device), over, arrays, bits);
    }

    Strided new_zero() const {
        const int64_t one = 1;
        Strided number = allocate_array(Device(*device), &one, 1, sizeof(int), call);
        fill_array(number, nullptr, call);
        return number;
    }

    /// Fills a log as deep as the last that served. If that is too shallow, it gives none, and the next will do.
    std::optional<Log> try_log(int64_t first, int64_t count, int64_t depth, std::span<const Use> uses,
                               const std::function<StandIn(std::size_t)>& place_of) const {
        const int64_t entries = log_bytes(count, depth) / derivation->log_word;
        Log log{first, count, depth, allocate_array(Device(*device), &entries, 1, derivation->log_word, call)};
        if (!derivation->known_log_depth) log.needed = new_zero();
        const auto array_of = [&](const DerivedTrace::Array& array) {
            return place_of(array.original).view(uses[array.original].layout);
        };
        run(*derivation->logging, domain, array_of, log);
        const int needed = derivation->known_log_depth ? 0 : Array<int>(log.needed).read({0, call.location});
        if (needed <= depth) return log;
        *derivation->deepest_log = needed;
        return std::nullopt;
    }

    void reverse(const Step& step, std::span<const Parts> parts) const {
        std::map<std::size_t, Columns> columns;
        Strided disorder = derivation->survey ? new_zero() : Strided{};
        const auto array_of = [&](const DerivedTrace::Array& array) -> Strided {
            if (array.part == Part::disorder) return disorder;
            const Parts& own = parts[array.original];
            const StandIn& place = array.part == Part::before  ? own.before
                                   : array.part == Part::after ? own.after
                                                               : own.adjoint;
            Strided view = place.view(step.uses[array.original].layout);
            if (array.part != Part::columns) return view;
            return columns.try_emplace(array.original, view, array.type, derivation->columns, call)
                .first->second.cells();
        };
        if (derivation->gathering)
            run(*derivation->gathering, {domain.rank, derivation->gathering_size}, array_of, {}, parts);
        if (!derivation->reverse) return;
        if (derivation->survey) run(*derivation->survey, domain, array_of, {});
        const Domain over = derivation->reverse_domain.value_or(domain);
        with_logs(step, parts, [&](const Log& log) { run(*derivation->reverse, over, array_of, log, parts); });
        for (const auto& [array, own] : columns) own.add_up();
    }

    /// Calls `use` with logs that serve each item or block once.
    void with_logs(const Step& step, std::span<const Parts> parts, const std::function<void(const Log&)>& use) const {
        if (!derivation->logging || kept_log) return use(kept_log.value_or(Log{}));
        std::vector<StandIn> copies;
        for (int64_t first = 0; first < units();) {
            if (copies.empty()) copies = copies_to_write(step, parts);
            const int64_t depth = *derivation->deepest_log;
            const int64_t count = std::clamp<int64_t>(log_room / log_bytes(1, depth), 1, units() - first);
            const std::optional<Log> log =
                try_log(first, count, depth, step.uses, [&](std::size_t array) { return copies[array]; });
            if (log) use(*log);
            if (log)
                first += count;
            else
                copies.clear();
        }
    }

    /// The arrays as they were, with copies of those that the launch writes.
    std::vector<StandIn> copies_to_write(const Step& step, std::span<const Parts> parts) const {
        std::vector<StandIn> copies(parts.size());
        for (std::size_t k = 0; k < parts.size(); ++k) {
            const Use& use = step.uses[k];
            const auto is_written = [&](std::size_t other) { return groups[other] == k && derivation->writes[other]; };
            if (groups[k] != k) {
                copies[k] = copies[groups[k]];
            } else if (use.range.begin != use.range.end &&
                       std::ranges::any_of(std::views::iota(k, parts.size()), is_written)) {
                copies[k] = use.needs_before ? parts[k].before.clone(use.range, call)
                                             : StandIn::allocate(*device, use.range, use.skew, call);
            } else {
                copies[k] = parts[k].before;
            }
        }
        return copies;
    }

    std::shared_ptr<const KeptTrace> trace;
    DeviceState* device;
    Domain domain;
    std::vector<std::uint64_t> numbers;
    HostCall call;
    int64_t log_room;
    std::vector<std::size_t> groups{};
    std::shared_ptr<const Derivation> derivation{};
    std::vector<std::uint64_t> bound{}; ///< The value of each of the derivation's bindings.
    std::optional<Log> kept_log{};      ///< If the launch filled it as it ran.
};

std::vector<jit::Givens::Array> givens_for(const Ledger& ledger, std::span<const Strided> arrays,
                                           std::span<const std::size_t> groups, Attention attention) {
    std::vector<jit::Givens::Array> givens;
    givens.reserve(arrays.size());
    for (std::size_t k = 0; k < arrays.size(); ++k) {
        givens.push_back({attention == Attention::passive ? jit::Fields{} : ledger.varied(arrays[k]),
                          static_cast<std::uint32_t>(groups[k]),
                          arrays[k].layout.offset - arrays[groups[k]].layout.offset,
                          std::ranges::count(groups, groups[k]) > 1 || overlaps_itself(arrays[k].layout)});
    }
    return givens;
}

/// Whether the launch fills its log as it runs. It must, if its threads might run in another order next time. Otherwise
/// that saves running it again on copies of what it writes, which is worth a log not much larger than those.
bool logs_at_once(const Ledger& ledger, const Launch& launch, std::span<const Use> uses, const QueueState& queue) {
    const Derivation& derivation = *launch.derivation;
    if (!derivation.logging || !derivation.is_repeatable) return derivation.logging.has_value();
    if (!derivation.known_log_depth || derivation.silent || !ledger.keeps_values() ||
        &queue != &default_queue(*launch.device))
        return false;
    int64_t written = 0;
    for (const Use& use : uses) written += use.writes ? byte_count(use.layout) : 0;
    return launch.log_bytes(launch.units(), *derivation.known_log_depth) <= std::min(2 * written, launch.log_room);
}

void note_needs(std::span<Use> uses, const Launch& launch, bool keeps_log) {
    const Derivation& derivation = *launch.derivation;
    for (const std::optional<DerivedTrace>* derived : {&derivation.gathering, &derivation.reverse}) {
        for (const auto& [part, original, writes, type] :
             *derived ? std::span((*derived)->arrays) : std::span<const DerivedTrace::Array>()) {
            if (part == Part::before) uses[original].needs_before = true;
            if (part == Part::after) uses[original].needs_after = true;
            if (part != Part::adjoint && part != Part::columns) continue;
            uses[original].needs_adjoint = true;
            uses[original].covers_adjoint = derivation.covered.contains(original);
            if (writes) uses[original].changes_adjoint = true;
        }
    }
    for (std::size_t k = 0; k < uses.size() && derivation.logging && !keeps_log; ++k) {
        if (derivation.reads[k]) uses[launch.groups[k]].needs_before = true;
    }
    for (std::size_t k = 0; k < uses.size(); ++k) uses[k].is_result = derivation.writes[k] && uses[k].needs_adjoint;
}

/// Runs the launch with a log of all its threads. If that is too shallow, it undoes the launch and tries again.
Log run_with_log(Ledger& ledger, const Launch& launch, std::span<const Use> uses, std::span<const Strided> arrays) {
    std::vector<std::pair<std::size_t, Piece>> written;
    for (std::size_t k = 0; k < uses.size() && !launch.derivation->known_log_depth; ++k) {
        if (uses[k].writes && arrays[k].allocation)
            written.emplace_back(k, ledger.keeper.keep(arrays[k].allocation, uses[k].range));
    }
    while (true) {
        const int64_t depth = *launch.derivation->deepest_log, bytes = launch.log_bytes(launch.units(), depth);
        if (ledger.held_bytes() + bytes > ledger.budget)
            ledger.exceed_budget(fmt::format("the atomic operations at {} need a log of {} more",
                                             dsl::describe(launch.trace->tape.sites.front()), bytes));
        const auto own = [&](std::size_t array) { return StandIn{arrays[array].allocation}; };
        if (const std::optional<Log> log = launch.try_log(0, launch.units(), depth, uses, own)) {
            ledger.reserve(bytes);
            return *log;
        }
        for (const auto& [k, piece] : written)
            copy_array(nullptr, own(k).bytes(uses[k].range), piece->place().bytes(uses[k].range), launch.call);
    }
}

} // namespace

void add_launch(Ledger& ledger, const std::shared_ptr<const KeptTrace>& trace, const TracedLaunch& launch,
                Attention attention, Body work) {
    std::vector<Strided> arrays;
    for (const Strided* array : launch.arrays) arrays.push_back(*array);
    Step step{std::vector<Use>(arrays.size())};
    const auto kept = std::make_shared<Launch>(Launch{trace,
                                                      &device_of(launch.queue),
                                                      launch.domain,
                                                      {launch.numbers.begin(), launch.numbers.end()},
                                                      ledger.call,
                                                      std::min(ledger.budget / 8, most_log_bytes),
                                                      ledger.place(step.uses, arrays)});
    kept->derivation = derivation_for(*trace, launch, givens_for(ledger, arrays, kept->groups, attention));
    const Derivation& derivation = *kept->derivation;
    for (const jit::Binding binding : derivation.bindings)
        kept->bound.push_back(Arguments{launch.domain, launch.arrays, launch.numbers}[binding]);
    const bool runs = attention != Attention::phantom;
    for (std::size_t k = 0; k < arrays.size() && runs; ++k) {
        step.uses[k].reads = derivation.reads[k];
        step.uses[k].writes = derivation.writes[k];
    }
    const bool keeps_log = logs_at_once(ledger, *kept, step.uses, launch.queue);
    note_needs(step.uses, *kept, keeps_log);
    if (runs && derivation.is_repeatable) {
        step.run = [kept](std::span<const Strided> again) {
            const KeptTrace& quiet = kept->derivation->silent ? *kept->derivation->silent : *kept->trace;
            quiet.launch(&default_queue(*kept->device), kept->domain, again, kept->numbers);
        };
    }
    if (derivation.gathering || derivation.reverse)
        step.reverse = [kept](const Step& own, std::span<const Parts> parts) { kept->reverse(own, parts); };
    const std::vector<Use> uses = keeps_log ? step.uses : std::vector<Use>();
    ledger.add(std::move(step), arrays, [&] {
        if (!uses.empty())
            kept->kept_log = run_with_log(ledger, *kept, uses, arrays);
        else if (runs)
            work.run(work.closure);
    });
    for (std::size_t k = 0; k < arrays.size(); ++k) ledger.make_vary(arrays[k], derivation.varied[k]);
}

} // namespace lambent::algorithms::gradients
