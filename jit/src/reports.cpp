#include "jit/src/reports.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuple>

namespace lambent::jit {
namespace {

/// The numbers of a Vec or struct, which one field of a format shows together.
struct Group {
    std::span<const Type> types;
    std::span<const std::uint64_t> values;
};

/// Calls `visit` with the C++ number that the bits stand for.
template <class Visit>
void visit_number(Type type, std::uint64_t bits, Visit visit) {
    if (type == Type::boolean)
        visit(bits != 0);
    else if (type == Type::f32)
        visit(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    else if (type == Type::f64)
        visit(std::bit_cast<double>(bits));
    else if (is_signed(type))
        visit(integer_value(type, bits));
    else
        visit(bits);
}

/// A NaN's sign differs between devices, and what they print should not.
std::uint64_t canonical(Type type, std::uint64_t bits) {
    bits = truncate(type, bits);
    if (!is_real(type)) return bits;
    const std::uint64_t magnitude = truncate(type, bits << 1) >> 1;
    const std::uint64_t infinity = type == Type::f32 ? 0x7f800000 : 0x7ff0000000000000;
    return magnitude > infinity ? magnitude : bits;
}

} // namespace
} // namespace lambent::jit

template <>
struct fmt::formatter<lambent::jit::Group> {
    auto parse(format_parse_context& context) {
        const auto* end = std::find(context.begin(), context.end(), '}');
        field = "{:" + std::string(context.begin(), end) + "}";
        return end;
    }

    auto format(const lambent::jit::Group& group, format_context& context) const {
        std::string text;
        for (std::size_t k = 0; k < group.types.size(); ++k) {
            text += k == 0 ? "(" : ", ";
            lambent::jit::visit_number(group.types[k], group.values[k],
                                       [&](auto number) { text += fmt::format(runtime(field), number); });
        }
        return format_to(context.out(), "{})", text);
    }

    std::string field;
};

namespace lambent::jit {
namespace {

using namespace report_layout;

struct Record {
    std::uint32_t serial = 0;
    std::int64_t item = 0;
    const Message* message = nullptr;
    std::size_t position = 0;
    std::vector<std::uint64_t> values{};

    auto order() const { return std::tuple(serial, item, position); }
};

std::string format_values(const Message& message, std::span<const std::uint64_t> values) {
    fmt::dynamic_format_arg_store<fmt::format_context> arguments;
    std::size_t first = 0;
    for (const int count : message.groups) {
        if (count == 1)
            visit_number(message.types[first], values[first], [&](auto number) { arguments.push_back(number); });
        else
            arguments.push_back(Group{std::span(message.types).subspan(first, count), values.subspan(first, count)});
        first += count;
    }
    return fmt::vformat(message.text, arguments);
}

/// The records of one area, in order. A kernel that writes out of bounds can reach them too, so nothing is trusted.
std::vector<Record> read_area(std::span<const std::uint32_t> area, const FindLaunch& find_launch) {
    std::vector<Record> records;
    while (std::ssize(area) >= record_header_words && area[0] != 0 && find_launch(area[1]) != nullptr) {
        const std::vector<Message>& messages = find_launch(area[1])->source->messages;
        if (area[0] > messages.size()) break;
        Record record{area[1], static_cast<std::int64_t>(area[2] | (std::uint64_t{area[3]} << 32)),
                      &messages[area[0] - 1], records.size()};
        if (std::ssize(area) < record_words(record.message->types)) break;
        area = area.subspan(record_header_words);
        for (const Type type : record.message->types) {
            const bool is_wide = size_of(type) == 8;
            record.values.push_back(canonical(type, area[0] | (is_wide ? std::uint64_t{area[1]} << 32 : 0)));
            area = area.subspan(is_wide ? 2 : 1);
        }
        records.push_back(std::move(record));
    }
    std::ranges::sort(records, {}, &Record::order);
    return records;
}

std::string describe_failure(const Record& record, const ReportingLaunch& launch) {
    const Message& message = *record.message;
    const std::string where = describe(*launch.source, message.site);
    const std::string who = launch.rank == 0
                                ? describe_thread(std::span(launch.size).first<3>(), launch.block, record.item)
                                : describe_item(std::span(launch.size).first(launch.rank), record.item);
    if (message.kind == Message::Kind::assertion) {
        return fmt::format("assertion failure {}\n  {}, in {}", where,
                           message.types.empty() ? message.text : format_values(message, record.values), who);
    }
    std::vector<std::int64_t> index;
    std::vector<std::int64_t> shape;
    for (std::size_t k = 0; k < record.values.size(); ++k)
        (k % 2 == 0 ? index : shape).push_back(static_cast<std::int64_t>(record.values[k]));
    const bool is_empty = std::ranges::count(shape, 0) == std::ssize(shape);
    return fmt::format(
        "out-of-bounds {} {}\n  index {} in an array of {} {}, by {}{}",
        message.kind == Message::Kind::read_bounds ? "read" : "write", where, describe_tuple(index),
        shape.size() == 1 ? "size" : "shape", describe_tuple(shape), who,
        is_empty ? "\n  an Array that is default-made or moved from has no elements; give it a size first" : "");
}

std::int64_t claimed(std::span<const std::uint32_t> header, std::int64_t cursor, std::int64_t capacity) {
    return std::min<std::int64_t>(header[cursor], capacity);
}

std::optional<std::string> formatting_error(const Message& message) {
    try {
        format_values(message, std::vector<std::uint64_t>(message.types.size()));
        return std::nullopt;
    } catch (const fmt::format_error& error) {
        return error.what();
    }
}

} // namespace

std::int64_t record_words(std::span<const Type> types) {
    return record_header_words + std::ssize(types) + std::ranges::count(types, 8, size_of);
}

std::int64_t used_report_words(std::span<const std::uint32_t> header) {
    const std::int64_t printed = claimed(header, print_cursor, print_words);
    return header_words + (printed > 0 ? failure_words + printed : claimed(header, failure_cursor, failure_words));
}

Reports decode_reports(std::span<const std::uint32_t> words, const FindLaunch& find_launch) {
    Reports reports{.printed = {}, .failure = {}, .prints_were_lost = words[print_cursor] > print_words};
    const std::vector<Record> failures =
        read_area(words.subspan(header_words, claimed(words, failure_cursor, failure_words)), find_launch);
    if (!failures.empty()) {
        const std::uint32_t first = std::ranges::min_element(failures, {}, &Record::position)->serial;
        reports.failure = describe_failure(*std::ranges::find(failures, first, &Record::serial), *find_launch(first));
    }
    if (words[print_cursor] == 0) return reports;

    for (const Record& record : read_area(
             words.subspan(header_words + failure_words, claimed(words, print_cursor, print_words)), find_launch)) {
        try {
            reports.printed += format_values(*record.message, record.values);
        } catch (const fmt::format_error& error) {
            // Only a value can be at fault by now, such as a negative width.
            reports.printed += fmt::format("(print: {})\n", error.what());
        }
    }
    return reports;
}

std::optional<std::string> format_problem(const Message& message) {
    if (auto problem = formatting_error(message)) return problem;
    if (message.groups.empty()) return std::nullopt;
    Message shorter = message;
    shorter.groups.pop_back();
    if (formatting_error(shorter)) return std::nullopt;
    return "it has too few fields. A field is {} or {:.3f}, as in std::format, and not %d or %f";
}

} // namespace lambent::jit
