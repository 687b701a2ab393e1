#include "bench/harness/results.hpp"

#include <llvm/Support/JSON.h>

namespace bench {
namespace {

using llvm::json::Array;
using llvm::json::Object;

template <class T>
Object describe(const std::map<std::string, T>& map) {
    Object object;
    for (const auto& [key, value] : map) object[key] = value;
    return object;
}

Object describe(const Row& row) {
    Array versions;
    for (const Timing& timing : row.timings) {
        Object version{{"name", timing.name},       {"note", timing.note},       {"aside", timing.aside},
                       {"median", timing.median()}, {"spread", timing.spread()}, {"ratio", row.ratio(timing)},
                       {"seconds", timing.seconds}};
        if (row.what.bytes > 0) version["share_of_copy"] = row.what.bytes / timing.median() / row.copy_bandwidth;
        versions.push_back(std::move(version));
    }
    return Object{{"name", row.what.name},
                  {"size", row.what.size},
                  {"held_out", row.what.is_held_out},
                  {"bytes", row.what.bytes},
                  {"operations", row.what.operations},
                  {"versions", std::move(versions)}};
}

Object describe(const Summary& summary) {
    return Object{{"version", summary.version},
                  {"held_out", summary.is_held_out},
                  {"peer", summary.peer},
                  {"cases", summary.cases},
                  {"geometric_mean", summary.geometric_mean},
                  {"lowest", summary.lowest},
                  {"lowest_case", summary.lowest_case},
                  {"highest", summary.highest},
                  {"highest_case", summary.highest_case}};
}

Object describe(const Table& table) {
    Array cases;
    Array summaries;
    for (const Row* row : table) cases.push_back(describe(*row));
    for (const Summary& summary : summarise(table)) summaries.push_back(describe(summary));
    return Object{{"section", table.front()->section},
                  {"device", table.front()->device},
                  {"cases", std::move(cases)},
                  {"summaries", std::move(summaries)}};
}

} // namespace

std::string to_json(const Results& results) {
    Array tables;
    for (const Table& table : tables_of(results)) tables.push_back(describe(table));
    std::string text;
    llvm::raw_string_ostream stream(text);
    llvm::json::OStream(stream, 1).value(Object{{"command", llvm::json::fixUTF8(results.command)},
                                                {"hardware", describe(results.hardware)},
                                                {"copy_bandwidth", describe(results.copy_bandwidth)},
                                                {"skipped", describe(results.skipped)},
                                                {"failures", results.failures},
                                                {"tables", std::move(tables)}});
    return text + "\n";
}

} // namespace bench
