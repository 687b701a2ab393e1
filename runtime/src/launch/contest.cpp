#include "runtime/src/launch/contest.hpp"

#include <algorithm>
#include <numeric>
#include <span>

namespace lambent::detail {
namespace {

/// A smaller gain is not worth leaving the first guess for.
constexpr double clear_gain = 0.975;

/// After this many rounds, a contender needs this many wins. Chance gives either about once in fifty times.
constexpr int short_rounds = 9, short_wins = 8;
constexpr int long_rounds = 21, long_wins = 16;

double median_of(std::vector<double> values) {
    const auto middle = values.begin() + (std::ssize(values) / 2);
    std::ranges::nth_element(values, middle);
    return values.empty() ? 0 : *middle;
}

} // namespace

Contest::Contest(int contenders) : times_(contenders), remaining_(contenders) {
    std::iota(remaining_.begin(), remaining_.end(), 0);
    if (contenders == 1) winner_ = 0;
}

int Contest::next() {
    if (waiting_.empty()) {
        waiting_ = remaining_;
        std::ranges::shuffle(waiting_, random_);
        ++dealt_;
    }
    const int contender = waiting_.back();
    waiting_.pop_back();
    return contender;
}

void Contest::record(int contender, double time) {
    times_[contender].push_back(time);
    const auto has_run = [&](int other) { return std::ssize(times_[other]) > judged_; };
    while (!winner_ && std::ranges::all_of(remaining_, has_run)) judge();
}

double Contest::median(int contender) const { return median_of(times_[contender]); }

void Contest::judge() {
    const int rounds = ++judged_;
    const auto so_far = [&](int contender) { return std::span(times_[contender]).first(rounds); };
    const auto usual = [&](int contender) { return median_of({so_far(contender).begin(), so_far(contender).end()}); };

    // One drops out once its best time is well behind another's usual one. A first run may be cold, so it needs more.
    const double fastest = usual(std::ranges::min(remaining_, {}, usual));
    const double slack = rounds == 1 ? 3 : rounds == 2 ? 1.3 : 1.05;
    const auto is_behind = [&](int contender) {
        return contender != 0 && std::ranges::min(so_far(contender)) > slack * fastest;
    };
    std::erase_if(waiting_, is_behind);
    std::erase_if(remaining_, is_behind);
    if (remaining_.size() == 1) winner_ = 0;
    if (winner_ || (rounds != short_rounds && rounds != long_rounds)) return;

    const auto ratios = [&](int contender) {
        std::vector<double> each(rounds);
        std::ranges::transform(so_far(contender), so_far(0), each.begin(), std::divides());
        return each;
    };
    const auto gain = [&](int contender) { return median_of(ratios(contender)); };
    const int best = std::ranges::min(remaining_, {}, gain);
    const auto wins = std::ranges::count_if(ratios(best), [](double ratio) { return ratio < 1; });
    if (gain(best) < clear_gain && wins >= (rounds == short_rounds ? short_wins : long_wins)) {
        winner_ = best;
    } else if (gain(best) >= clear_gain || rounds == long_rounds) {
        winner_ = 0;
    }
}

} // namespace lambent::detail
