#pragma once

// Which of a kernel's schedules is fastest, judged from launches that may each have other work to do.
//
// Every round runs each remaining contender once, in a random order, so no pattern in the program's work favours one.
// Contender 0, the first guess, stays to the end, and loses only to one that beats it in nearly every round.

#include <optional>
#include <random>
#include <vector>

namespace lambent::detail {

class Contest {
public:
    explicit Contest(int contenders);

    /// Whom the next launch should run.
    int next();
    /// What a launch took, in any unit. Results come in the order of `next`.
    void record(int contender, double time);

    /// Launches that `next` has handed out and that have no result, in rounds.
    int rounds_ahead() const { return dealt_ - judged_ - (waiting_.empty() ? 0 : 1); }
    std::optional<int> winner() const { return winner_; }
    /// 0 for one that has not run.
    double median(int contender) const;

private:
    void judge();

    std::vector<std::vector<double>> times_; ///< By contender and round.
    std::vector<int> remaining_;
    std::vector<int> waiting_; ///< In the round that is being dealt.
    int dealt_ = 0, judged_ = 0;
    std::minstd_rand random_;
    std::optional<int> winner_;
};

} // namespace lambent::detail
