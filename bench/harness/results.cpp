#include "bench/harness/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <span>

namespace bench {
namespace {

double quantile(std::vector<double> values, double share) {
    std::ranges::sort(values);
    const double place = share * static_cast<double>(values.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], place - std::floor(place));
}

Summary summary_of(const std::string& peer, const std::vector<std::pair<double, std::string>>& ratios) {
    double logarithms = 0;
    for (const auto& [ratio, name] : ratios) logarithms += std::log(ratio);
    const auto [lowest, highest] = std::ranges::minmax(ratios);
    const int cases = static_cast<int>(ratios.size());
    return {peer, cases, std::exp(logarithms / cases), lowest.first, lowest.second, highest.first, highest.second};
}

std::vector<Summary> summarise(const Table& table, std::size_t ours, bool only_held_out) {
    std::map<std::string, std::vector<std::pair<double, std::string>>> by_peer;
    std::vector<std::pair<double, std::string>> to_fastest;
    for (const Row* row : table) {
        if (only_held_out && !row->what.is_held_out) continue;
        const auto ratio = [&](const Timing& peer) { return peer.median() / row->timings.at(ours).median(); };
        for (const Timing& timing : std::span(row->timings).subspan(1)) {
            if (timing.is_peer()) by_peer[timing.name].emplace_back(ratio(timing), row->what.name);
        }
        if (const Timing* fastest = row->fastest_peer()) to_fastest.emplace_back(ratio(*fastest), row->what.name);
    }
    std::vector<Summary> summaries;
    summaries.reserve(by_peer.size() + 1);
    for (const auto& [peer, ratios] : by_peer) summaries.push_back(summary_of(peer, ratios));
    if (by_peer.size() > 1) summaries.push_back(summary_of("the fastest peer", to_fastest));
    return summaries;
}

std::string rate_of(const Row& row, const Timing& timing) {
    if (row.what.bytes > 0) {
        const double bandwidth = row.what.bytes / timing.median();
        return fmt::format("{:.1f} GB/s, {:.0f}% of copy", bandwidth / 1e9, 100 * bandwidth / row.copy_bandwidth);
    }
    if (row.what.operations == 0) return "";
    const double rate = row.what.operations / timing.median();
    return rate < 1e9 ? fmt::format("{:.1f} Mop/s", rate / 1e6) : fmt::format("{:.1f} Gop/s", rate / 1e9);
}

} // namespace

double Timing::median() const { return quantile(seconds, 0.5); }

double Timing::spread() const { return (quantile(seconds, 0.75) - quantile(seconds, 0.25)) / median(); }

const Timing* Row::fastest_peer() const {
    const Timing* fastest = nullptr;
    for (std::size_t k = 1; k < timings.size(); ++k) {
        if (timings[k].is_peer() && (!fastest || timings[k].median() < fastest->median())) fastest = &timings[k];
    }
    return fastest;
}

std::vector<Table> tables_of(const Results& results) {
    std::vector<Table> tables;
    const Row* previous = nullptr;
    for (const Row& row : results.rows) {
        if (!previous || previous->section != row.section || previous->device != row.device) tables.emplace_back();
        tables.back().push_back(&row);
        previous = &row;
    }
    return tables;
}

std::vector<Summary> summarise(const Table& table) {
    std::vector<Summary> summaries;
    const std::vector<Timing>& versions = table.front()->timings;
    for (std::size_t ours = 0; ours < versions.size() && (ours == 0 || versions[ours].is_ours); ++ours) {
        for (const bool is_held_out : {false, true}) {
            for (Summary& summary : summarise(table, ours, is_held_out)) {
                summary.version = versions[ours].name;
                summary.is_held_out = is_held_out;
                summaries.push_back(std::move(summary));
            }
        }
    }
    return summaries;
}

std::string format_time(double seconds) {
    if (seconds >= 0.9995) return fmt::format("{:#.3g} s", seconds);
    const bool micro = seconds < 0.9995e-3;
    const double value = seconds * (micro ? 1e6 : 1e3);
    return fmt::format("{:.{}f} {}", value, (value < 99.95) + (value < 9.995), micro ? "us" : "ms");
}

void print_heading(const Results& results, const Row& first) {
    fmt::print("\n== {} on {}: {}\n", first.section, first.device, results.hardware.at(first.device));
    fmt::print("{:<19} {:<17} {:>9} {:>6} {:>8}\n", "case", "version", "median", "spread", "ratio");
}

void print_row(const Row& row) {
    for (const Timing& timing : row.timings) {
        const bool first = &timing == &row.timings.front();
        const std::string ratio =
            fmt::format(fmt::runtime(timing.is_peer() ? "{:.2f} " : "({:.2f})"), row.ratio(timing));
        std::string remarks;
        for (const std::string& remark : {rate_of(row, timing), first ? row.what.size : "", timing.note}) {
            if (!remark.empty()) remarks += (remarks.empty() ? " " : "; ") + remark;
        }
        fmt::print("{:<19} {:<17} {:>9} {:>5.1f}% {:>9}{}\n", first ? row.what.name : "", timing.name,
                   format_time(timing.median()), 100 * timing.spread(), first ? "" : ratio, remarks);
    }
    std::fflush(stdout);
}

void print_summaries(const Table& table) {
    for (const Summary& summary : summarise(table)) {
        if (summary.cases == 1) continue;
        fmt::print("{}{} against {}: geometric mean {:.2f} over {} cases, lowest {:.2f} ({}), highest {:.2f} ({})\n",
                   summary.version, summary.is_held_out ? ", held out," : "", summary.peer, summary.geometric_mean,
                   summary.cases, summary.lowest, summary.lowest_case, summary.highest, summary.highest_case);
    }
}

} // namespace bench
