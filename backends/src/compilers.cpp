#include "backends/src/backend.hpp"
#include "backends/src/compiler.hpp"

#include <lambent/error.hpp>

#include <algorithm>
#include <mutex>

namespace lambent::backends {

std::vector<Schedule> Compiler::schedules(const jit::Kernel& kernel) const {
    std::vector<Schedule> all{guess(kernel)};
    for (const Schedule& other : alternatives(kernel, all.front())) {
        if (std::ranges::count(all, other) == 0) all.push_back(other);
    }
    return all;
}

Executable Compiler::compile(const jit::Kernel& kernel, const std::optional<Schedule>& schedule) const {
    const Schedule chosen = schedule ? *schedule : guess(kernel);
    Executable executable = translate(kernel, chosen, std::nullopt);
    executable.figures.merge(figures_of(chosen));
    return executable;
}

std::unique_ptr<Compiler> make_compiler(std::string_view backend, std::string_view target) {
#define LAMBENT_MAKE(name, ...)                                                                                        \
    if (backend == #name) return name::make_compiler(target);
    LAMBENT_BACKENDS(LAMBENT_MAKE)
#undef LAMBENT_MAKE
    throw Error("this build has no back end \"" + support::printable(backend) + '"');
}

const Compiler& compiler_of(const Driver& driver) {
    static std::mutex mutex;
    static std::map<std::pair<std::string_view, std::string>, std::unique_ptr<Compiler>> made;
    const std::pair name(driver.backend(), driver.target());
    const std::scoped_lock lock(mutex);
    std::unique_ptr<Compiler>& compiler = made[name];
    if (!compiler) compiler = make_compiler(name.first, name.second);
    return *compiler;
}

} // namespace lambent::backends
