#include "runtime/src/launch/tuner.hpp"

#include "runtime/src/base/background.hpp"
#include "runtime/src/base/host_call.hpp"
#include "support/src/settings.hpp"

#include <lambent/error.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace lambent::detail {
namespace {

using namespace std::chrono_literals;

/// A kernel has about as many other schedules, so tuning starts once it has run for as long as they take to compile.
constexpr int compiles_to_repay = 10;
constexpr auto least_threshold = 100ms;

constexpr int most_rounds_ahead = 2;
constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

Tuning configured_tuning() {
    constexpr const char* name = "LAMBENT_TUNE";
    if (support::word_setting(name) == "eager") return Tuning::eager;
    if (support::is_switched_off(name)) return Tuning::off;
    if (!support::setting(name).empty() && !support::is_switched_on(name))
        support::reject_setting(name, "on, off or eager");
    return Tuning::on;
}

} // namespace

std::atomic<Tuning>& tuning() {
    static std::atomic<Tuning> mode = configured_tuning();
    return mode;
}

Tuner::Tuner(const backends::Program& guess, std::string schedule, std::chrono::microseconds cost,
             std::unique_ptr<Workshop> workshop)
    : guess_(&guess), schedule_(std::move(schedule)),
      threshold_(std::max<std::chrono::microseconds>(compiles_to_repay * cost, least_threshold)),
      workshop_(std::move(workshop)) {}

Tuner::~Tuner() {
    for (const SizeClass* state : classes_) delete state;
}

Tuner::SizeClass& Tuner::size_class(int number) {
    if (SizeClass* state = classes_.at(number).load(std::memory_order_acquire)) return *state;
    const std::scoped_lock lock(mutex_);
    if (classes_[number] == nullptr)
        classes_[number] = new SizeClass{.next_look = is_eager_ ? 0 : 2, .is_due = is_eager_};
    return *classes_[number];
}

void Tuner::adopt(int size_class, std::unique_ptr<backends::Program> winner) {
    this->size_class(size_class).winner = winner ? adopted_.emplace_back(std::move(winner)).get() : guess_;
}

Tuner::Choice Tuner::choose(std::int64_t items) {
    const int number = (std::bit_width(static_cast<std::uint64_t>(items)) - 1) / 3;
    SizeClass& state = size_class(number);
    if (const backends::Program* winner = state.winner.load(std::memory_order_acquire)) return {winner};
    if (current_recording != nullptr) return {guess_};
    // Threads may lose some of each other's counts, which costs less than an atomic sum.
    const std::int64_t launches = state.launches.load(std::memory_order_relaxed) + 1;
    state.launches.store(launches, std::memory_order_relaxed);
    if (launches < state.next_look.load(std::memory_order_relaxed)) return {guess_};

    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || state.winner != nullptr || process_is_exiting) return {guess_};
    try {
        return state.is_due ? compete(state, number, items) : watch(state, items);
    } catch (const DeviceError&) {
        // A device that has failed says so at the next wait.
        state.next_look = never;
        return {guess_};
    }
}

Tuner::Choice Tuner::time(SizeClass& state, int contender, std::int64_t items) {
    return {program_of(contender),
            state.samples.emplace_back(Sample{std::make_shared<Stopwatch>(), contender, items}).stopwatch};
}

Tuner::Choice Tuner::watch(SizeClass& state, std::int64_t items) {
    const std::int64_t launches = state.launches;
    state.next_look = launches + 1 + (launches / 16);
    if (state.samples.empty()) return time(state, 0, items);
    if (!state.samples.front().stopwatch->has_stopped()) return {guess_};
    const double each = state.samples.front().stopwatch->seconds();
    state.samples.clear();
    const double needed = each > 0 ? threshold_.count() / each : HUGE_VAL;
    state.is_due = static_cast<double>(launches) >= needed;
    if (state.is_due) {
        ask_for_others();
    } else {
        // The work may grow, so it is timed again before long.
        state.next_look = static_cast<std::int64_t>(std::min(needed + 1, 8.0 * static_cast<double>(launches)));
    }
    return {guess_};
}

void Tuner::ask_for_others() {
    if (std::exchange(has_asked_, true)) return;
    if (is_eager_) {
        others_ = workshop_->compile_others();
        return;
    }
    run_in_background([weak = weak_from_this()] {
        const std::shared_ptr<Tuner> self = weak.lock();
        if (!self) return;
        std::vector<Contender> others = self->workshop_->compile_others();
        const std::scoped_lock lock(self->mutex_);
        self->others_ = std::move(others);
    });
}

Tuner::Choice Tuner::compete(SizeClass& state, int number, std::int64_t items) {
    ask_for_others();
    if (!others_) return {guess_};
    Contest& contest = state.contest ? *state.contest : state.contest.emplace(1 + static_cast<int>(others_->size()));
    for (; !state.samples.empty() && state.samples.front().stopwatch->has_stopped(); state.samples.pop_front()) {
        const Sample& sample = state.samples.front();
        const double seconds = sample.stopwatch->seconds();
        if (seconds <= 0) {
            // It ran on a queue that cannot be timed, or did not run.
            state.samples.clear();
            state.contest.reset();
            state.next_look = is_eager_ ? 0 : 8 * state.launches;
            return {guess_};
        }
        contest.record(sample.contender, seconds / static_cast<double>(sample.items));
    }
    if (contest.winner()) {
        settle(state, number, items);
        return {state.winner};
    }
    if (!is_eager_ && contest.rounds_ahead() >= most_rounds_ahead) return {guess_};
    return time(state, contest.next(), items);
}

void Tuner::settle(SizeClass& state, int number, std::int64_t items) {
    const int winner = *state.contest->winner();
    std::vector<cache::Trial> trials;
    for (int contender = 0; contender <= std::ssize(*others_); ++contender) {
        trials.push_back(
            {items, contender == 0 ? schedule_ : print(jit::schedule_in((*others_)[contender - 1].executable.figures)),
             std::llround(1e9 * state.contest->median(contender) * static_cast<double>(items)), contender == winner});
    }
    const auto keep = [self = shared_from_this(), number, winner, trials] {
        self->workshop_->keep(number, winner == 0 ? nullptr : &(*self->others_)[winner - 1].executable, trials);
    };
    if (is_eager_)
        keep();
    else
        run_in_background(keep);
    state.samples.clear();
    state.contest.reset();
    state.winner = program_of(winner);
    count(counters.tunings);
}

const backends::Program* Tuner::program_of(int contender) const {
    return contender == 0 ? guess_ : (*others_)[contender - 1].program.get();
}

} // namespace lambent::detail
