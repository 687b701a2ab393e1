#pragma once

#include <map>
#include <string>
#include <vector>

namespace bench {

/// What is measured.
struct Case {
    std::string name;
    std::string size{};    ///< In words, such as "4096 x 4096 floats".
    double bytes = 0;      ///< The least memory traffic of one run, where memory is the limit.
    double operations = 0; ///< Those of one run, where their rate is of interest.
    bool is_held_out = false;
};

/// The times of one version.
struct Timing {
    std::string name;
    std::vector<double> seconds{};
    std::string note{};
    bool aside = false;
    bool is_ours = false;

    bool is_peer() const { return !aside && !is_ours; }
    double median() const;
    /// The range between the quartiles, as a share of the median.
    double spread() const;
};

/// One case on one device. The first timing is the one that the others are compared with.
struct Row {
    std::string section;
    std::string device;
    Case what;
    std::vector<Timing> timings;
    double copy_bandwidth = 0; ///< Bytes read and written in a second, where the case has `bytes`.

    /// A version's time over the first's, so above 1 the first is faster.
    double ratio(const Timing& timing) const { return timing.median() / timings.front().median(); }
    /// Null if there is no like-for-like peer.
    const Timing* fastest_peer() const;
};

/// The ratios to one peer over a section's cases.
struct Summary {
    std::string peer;
    int cases = 0;
    double geometric_mean = 0;
    double lowest = 0;
    std::string lowest_case;
    double highest = 0;
    std::string highest_case;
    std::string version{};    ///< Of Lambent's.
    bool is_held_out = false; ///< It is over those cases alone.
};

/// All that a run found.
struct Results {
    std::string command;
    std::map<std::string, std::string> hardware;  ///< By device.
    std::map<std::string, double> copy_bandwidth; ///< By device.
    std::map<std::string, std::string> skipped;   ///< How to get each missing peer.
    std::vector<std::string> failures;
    std::vector<Row> rows;
};

/// The rows of one section on one device.
using Table = std::vector<const Row*>;

std::vector<Table> tables_of(const Results& results);

/// One summary for each peer, and where there are several, one for the fastest peer of each case. They come for each of
/// Lambent's versions, and again for the cases that are held out.
std::vector<Summary> summarise(const Table& table);

/// Such as "1.23 ms".
std::string format_time(double seconds);

void print_heading(const Results& results, const Row& first);
void print_row(const Row& row);
void print_summaries(const Table& table);

std::string to_json(const Results& results);

/// A bar chart in SVG of the ratio to the fastest peer, with a panel for each table.
std::string to_chart(const Results& results, const std::vector<Table>& tables);

} // namespace bench
