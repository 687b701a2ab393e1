#include "runtime/src/compiler_absent/shelf.hpp"

#include "runtime/src/device/choice.hpp"
#include "runtime/src/launch/programs.hpp"
#include "support/src/settings.hpp"

#include <lambent/shipping.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <mutex>

namespace lambent {
namespace shipping {
namespace {

struct Shelf {
    void add(Export kernels, const std::string& origin) {
        if (kernels.build != build_of_sources()) {
            throw Unreadable(origin, fmt::format("they are from Lambent {}, and this program runs with {}; build the "
                                                 "program and export them again with one release",
                                                 support::printable(kernels.build), build_of_sources()));
        }
        exports.push_back(std::move(kernels));
    }

    std::mutex mutex;
    std::deque<Export> exports;
    bool has_read_setting = false;
    std::exception_ptr embedded_trouble;
};

Shelf& shelf() {
    static Shelf only;
    return only;
}

} // namespace

std::vector<const Export*> shelved_exports() {
    Shelf& all = shelf();
    const std::scoped_lock lock(all.mutex);
    if (all.embedded_trouble) std::rethrow_exception(all.embedded_trouble);
    if (!all.has_read_setting) {
        const std::string path = support::path_setting("LAMBENT_KERNELS");
        if (!path.empty()) all.add(read_export(path), quoted(path));
        all.has_read_setting = true;
    }
    std::vector<const Export*> exports;
    exports.reserve(all.exports.size());
    for (const Export& kernels : all.exports) exports.push_back(&kernels);
    return exports;
}

void fail_as_absent(const std::string& what, const std::string& cause, const std::string& cure) {
    const std::string command = "`lambent cache export app.kernels`";
    if (shelved_exports().empty()) {
        throw detail::AbsentKernel(fmt::format(
            "{} has to be compiled, but this program has only Lambent's runtime, and has loaded no kernels\n  run it "
            "once linked with lambent::lambent, then {}, and name that file in load_kernels() or LAMBENT_KERNELS",
            what, command));
    }
    const std::string usual = "to add it, link the program with lambent::lambent, run it so that it comes to this "
                              "launch, and then " +
                              command;
    throw detail::AbsentKernel(
        fmt::format("{} is not among the exported kernels: {}\n  {}", what, cause, cure.empty() ? usual : cure));
}

} // namespace shipping

void load_kernels(const std::string& path) {
    detail::require_own_process();
    shipping::Export kernels = shipping::read_export(path);
    const std::scoped_lock lock(shipping::shelf().mutex);
    shipping::shelf().add(std::move(kernels), shipping::quoted(path));
}

void detail::embed_kernels(const char* bytes, std::size_t size) noexcept {
    shipping::Shelf& all = shipping::shelf();
    const std::scoped_lock lock(all.mutex);
    try {
        all.add(shipping::decode({bytes, size}, "this program"), "this program");
    } catch (...) {
        all.embedded_trouble = std::current_exception();
    }
}

bool detail::may_have_kernels(const backends::Driver& driver) {
    const auto serves = [&](const shipping::Export* kernels) {
        return std::ranges::any_of(
            kernels->targets, [&](const shipping::Target& target) { return suitability(driver, target.kind) > 0; });
    };
    const std::vector<const shipping::Export*> exports = shipping::shelved_exports();
    return exports.empty() || std::ranges::any_of(exports, serves);
}

} // namespace lambent
