#include "jit/src/schedule.hpp"

#include <fmt/format.h>

namespace lambent::jit {
namespace {

std::map<std::string, int*> members_of(Schedule& s) {
    auto& [x, y, z] = s.block;
    return {{"block_x", &x},         {"block_y", &y},          {"block_z", &z},       {"width", &s.width},
            {"axis", &s.axis},       {"apart", &s.apart},      {"tile", &s.tile},     {"unroll", &s.unroll},
            {"gathers", &s.gathers}, {"lean", &s.lean},        {"stages", &s.stages}, {"warps_across", &s.warps_across},
            {"band", &s.band},       {"resident", &s.resident}};
}

} // namespace

Figures figures_of(const Schedule& schedule) {
    Schedule given = schedule, plain;
    const auto defaults = members_of(plain);
    Figures figures{{"width", schedule.width}};
    for (const auto& [name, member] : members_of(given)) {
        if (*member != *defaults.at(name)) figures[name] = *member;
    }
    return figures;
}

Schedule schedule_in(const Figures& figures) {
    Schedule schedule;
    for (const auto& [name, member] : members_of(schedule)) {
        if (figures.contains(name)) *member = static_cast<int>(figures.at(name));
    }
    return schedule;
}

std::string print(const Schedule& schedule) {
    std::string text;
    for (const auto& [name, figure] : figures_of(schedule)) text += fmt::format(" {}={}", name, figure);
    return text.substr(1);
}

} // namespace lambent::jit
