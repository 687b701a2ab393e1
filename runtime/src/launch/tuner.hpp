#pragma once

// Chooses among a kernel's schedules by timing them on the program's own launches, for each class of launch size.
//
// A class is watched at first: a few of its launches are timed, ever more rarely. Once they have used enough time to
// repay it, the other schedules are compiled in the background. They then take turns until a Contest has a winner.

#include "cache/src/trials.hpp"
#include "runtime/src/launch/contest.hpp"
#include "runtime/src/queue/submit.hpp"

#include <atomic>
#include <deque>
#include <mutex>

namespace lambent::detail {

enum class Tuning : std::uint8_t { off, on, eager };

/// What kernels get when they are loaded. It starts as LAMBENT_TUNE says; the benchmark and the tests change it.
std::atomic<Tuning>& tuning();

/// A kernel on its device, under one schedule.
struct Contender {
    std::unique_ptr<backends::Program> program;
    jit::Executable executable;
};

/// What a Tuner needs of the compiler. It is called on any thread.
class Workshop {
public:
    virtual ~Workshop() = default;
    /// The kernel under each schedule but the first guess that the device accepts.
    virtual std::vector<Contender> compile_others() = 0;
    /// Keeps the outcome for later processes. There is no `winner` if the first guess won.
    virtual void keep(int size_class, const jit::Executable* winner, std::span<const cache::Trial> trials) = 0;
};

class Tuner : public std::enable_shared_from_this<Tuner> {
public:
    /// What one launch runs, and where its time goes if that is wanted.
    struct Choice {
        const backends::Program* program;
        std::shared_ptr<Stopwatch> stopwatch{};

        ~Choice() {
            if (stopwatch) stopwatch->release();
        }
    };

    /// `guess` outlives every call of `choose`. `cost` is what compiling it took.
    Tuner(const backends::Program& guess, std::string schedule, std::chrono::microseconds cost,
          std::unique_ptr<Workshop> workshop);
    ~Tuner();
    Tuner(const Tuner&) = delete;
    Tuner& operator=(const Tuner&) = delete;

    /// Takes over what an earlier process found, before any launch. With no program, the first guess won.
    void adopt(int size_class, std::unique_ptr<backends::Program> winner);

    Choice choose(std::int64_t items);

private:
    /// Each has eight times the items of the one before.
    static constexpr int size_classes = 21;

    struct Sample {
        std::shared_ptr<Stopwatch> stopwatch;
        int contender;
        std::int64_t items;
    };

    struct SizeClass {
        std::atomic<const backends::Program*> winner = nullptr;
        std::atomic<std::int64_t> launches = 0;
        std::atomic<std::int64_t> next_look = 2; ///< Launches before this one run the first guess, and take no lock.
        std::deque<Sample> samples{};
        std::optional<Contest> contest{};
        bool is_due = false; ///< It has used enough time.
    };

    SizeClass& size_class(int number);
    Choice watch(SizeClass& state, std::int64_t items);
    Choice compete(SizeClass& state, int number, std::int64_t items);
    Choice time(SizeClass& state, int contender, std::int64_t items);
    void settle(SizeClass& state, int number, std::int64_t items);
    void ask_for_others();
    const backends::Program* program_of(int contender) const;

    const backends::Program* guess_;
    std::string schedule_;
    std::chrono::duration<double> threshold_;
    std::unique_ptr<Workshop> workshop_;
    bool is_eager_ = tuning() == Tuning::eager;
    std::array<std::atomic<SizeClass*>, size_classes> classes_{};

    std::mutex mutex_; ///< For what follows, and the plain members of each SizeClass.
    bool has_asked_ = false;
    std::optional<std::vector<Contender>> others_; ///< Losers stay loaded, since queued work may run them.
    std::vector<std::unique_ptr<backends::Program>> adopted_;
};

} // namespace lambent::detail
