#include "bench/harness/results.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <cmath>

namespace bench {
namespace {

constexpr int panel_width = 440;
constexpr int panels_across = 2;
constexpr int first_bar = 62;
constexpr int bar_pitch = 22;

std::string text(double x, int y, std::string_view attributes, const std::string& words) {
    std::string escaped;
    llvm::raw_string_ostream stream(escaped);
    llvm::printHTMLEscaped(words, stream);
    return fmt::format("<text x='{:.0f}' y='{}' {}>{}</text>\n", x, y, attributes, escaped);
}

/// The axis is logarithmic, so a loss is as long as the same gain.
double position(double ratio) { return 215 + 60 * std::clamp(std::log2(ratio), -1.5, 2.0); }

std::string panel(const Results& results, const Table& table) {
    const std::string& device = table.front()->device;
    std::vector<Summary> summaries = summarise(table);
    std::erase_if(summaries, [&](const Summary& other) {
        return other.is_held_out || other.version != table.front()->timings.front().name;
    });
    const Summary& summary = summaries.back();
    const std::string& hardware = results.hardware.at(device);
    const int bottom = first_bar + bar_pitch * static_cast<int>(table.size());

    std::string svg = text(14, 26, "font-size='15' font-weight='bold'",
                           fmt::format("{}: {:.2f}× the speed of {}", device, summary.geometric_mean, summary.peer));
    svg += text(14, 45, "fill='#667'", hardware.substr(0, hardware.rfind(',')) + "; geometric mean");
    for (const double tick : {0.5, 1.0, 2.0, 4.0}) {
        svg += fmt::format("<path d='M{:.0f} {}V{}' stroke='{}'/>\n", position(tick), first_bar - 4, bottom,
                           tick == 1 ? "#667" : "#dde");
        svg += text(position(tick), bottom + 14, "text-anchor='middle' fill='#667'", fmt::format("{:g}×", tick));
    }
    int y = first_bar;
    for (const Row* row : table) {
        svg += text(120, y + 12, "text-anchor='end'", row->what.name);
        if (const Timing* peer = row->fastest_peer()) {
            const double ratio = row->ratio(*peer);
            const auto [left, right] = std::minmax({position(1), position(ratio)});
            svg += fmt::format("<rect x='{:.1f}' y='{}' width='{:.1f}' height='16' fill='{}'/>\n", left, y,
                               right - left, ratio >= 1 ? "#2a7ab9" : "#d9822b");
            svg += text(right + 5, y + 12, "", fmt::format("{:.2f}× {}", ratio, peer->name));
        }
        y += bar_pitch;
    }
    return svg;
}

} // namespace

std::string to_chart(const Results& results, const std::vector<Table>& tables) {
    int panel_height = 0;
    for (const Table& table : tables) {
        panel_height = std::max(panel_height, first_bar + bar_pitch * static_cast<int>(table.size()) + 28);
    }
    std::string panels;
    int count = 0;
    for (const Table& table : tables) {
        panels += fmt::format("<g transform='translate({} {})'>\n{}</g>\n", count % panels_across * panel_width,
                              count / panels_across * panel_height, panel(results, table));
        ++count;
    }
    return fmt::format("<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' "
                       "font-size='12' fill='#223'>\n<rect width='100%' height='100%' fill='white'/>\n{}</svg>\n",
                       std::min(count, panels_across) * panel_width,
                       (count + panels_across - 1) / panels_across * panel_height, panels);
}

} // namespace bench
