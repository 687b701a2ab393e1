#pragma once

// How a running kernel speaks to the host: `print`, `$assert` and bounds checks append records to a buffer of 32-bit
// words, which starts as zeros and is read at the next wait.
//
// The buffer is a header, an area for failures and an area for prints. A record is the message's number plus one, the
// launch's serial, the item's number in two words, and then one or two words for each value.

#include "jit/src/source.hpp"

#include <functional>
#include <optional>

namespace lambent::jit {

/// Parameter::source of the numbers that the launch itself supplies. Sources 0 to 5 are its extent.
inline constexpr std::uint32_t serial_source = max_rank;

/// Buffer::source of the report buffer.
inline constexpr std::uint32_t reports_source = 0;

namespace report_layout {
inline constexpr std::int64_t print_cursor = 0;   ///< Words claimed in the print area.
inline constexpr std::int64_t failure_cursor = 1; ///< Words claimed in the failure area.
inline constexpr std::int64_t lowest_failure = 2; ///< The inverted number of the lowest item that has failed.
inline constexpr std::int64_t header_words = 4;   ///< All zero if nothing has been reported.
inline constexpr std::int64_t failure_words = (1 << 16) - header_words;
inline constexpr std::int64_t print_words = (1 << 21) - (1 << 16);
inline constexpr std::int64_t total_words = header_words + failure_words + print_words;
inline constexpr std::int64_t record_header_words = 4;
} // namespace report_layout

/// A launch that may have reported.
struct ReportingLaunch {
    const Source* source = nullptr;
    int rank = 0; ///< 0 for a Grid.
    std::array<std::int64_t, max_rank> size{};
    std::array<int, 3> block{};
};

struct Reports {
    std::string printed;                ///< In the order of launches, and then of items.
    std::optional<std::string> failure; ///< For a KernelError: that of the first launch's lowest item.
    bool prints_were_lost = false;      ///< The print area was full.
};

/// The length of a record with values of these types.
std::int64_t record_words(std::span<const Type> types);

/// How many words from the start `decode_reports` needs, given the header.
std::int64_t used_report_words(std::span<const std::uint32_t> header);

/// The launch with a serial, or null. Launches that print have theirs in order.
using FindLaunch = std::function<const ReportingLaunch*(std::uint32_t)>;

Reports decode_reports(std::span<const std::uint32_t> words, const FindLaunch& find_launch);

/// Why the format of a print does not fit its values, if it does not.
std::optional<std::string> format_problem(const Message& message);

} // namespace lambent::jit
