#include "backends/src/opencl/target.hpp"

#include "jit/src/source.hpp"

#include <lambent/error.hpp>

#include <fmt/format.h>

#include <charconv>

namespace lambent::backends::opencl {
namespace {

constexpr std::array<std::pair<std::string_view, bool Target::*>, 10> flags{
    {{"spirv ", &Target::spirv},
     {"spirv_1_4 ", &Target::spirv_1_4},
     {"doubles ", &Target::doubles},
     {"wide_atomics ", &Target::wide_atomics},
     {"exact_division ", &Target::exact_division},
     {"sub_groups ", &Target::sub_groups},
     {"scoped_fence ", &Target::scoped_fence},
     {"ptx ", &Target::ptx},
     {"pocl ", &Target::pocl},
     {"cpu ", &Target::cpu}}};

constexpr std::array<std::pair<std::string_view, std::int64_t Target::*>, 2> limits{
    {{"argument_bytes=", &Target::argument_bytes}, {" shared_bytes=", &Target::shared_bytes}}};

constexpr std::string_view device_label = " device=";

} // namespace

std::string print(const Target& target) {
    std::string text;
    for (const auto& [word, flag] : flags) {
        if (target.*flag) text += word;
    }
    for (const auto& [label, limit] : limits) text += fmt::format("{}{}", label, target.*limit);
    return fmt::format("{}{}{}", text, device_label, target.device);
}

Target parse_target(std::string_view text) {
    std::string_view rest = text;
    const auto take = [&rest](std::string_view word) {
        const bool found = rest.starts_with(word);
        if (found) rest.remove_prefix(word.size());
        return found;
    };
    Target target;
    for (const auto& [word, flag] : flags) target.*flag = take(word);
    for (const auto& [label, limit] : limits) {
        take(label);
        rest.remove_prefix(std::from_chars(rest.data(), rest.data() + rest.size(), target.*limit).ptr - rest.data());
    }
    take(device_label);
    target.device = rest;
    if (print(target) != text) {
        throw Error(fmt::format(R"(the opencl back end has targets such as "{}", not "{}")", print({.device = "NAME"}),
                                support::printable(text)));
    }
    return target;
}

std::string describe(const Target& target) {
    return fmt::format("the OpenCL device \"{}\"", support::printable(target.device));
}

std::string describe_kernel(const std::string& name) {
    return name.empty() ? "a kernel" : fmt::format("the kernel \"{}\"", support::printable(name));
}

} // namespace lambent::backends::opencl
