#include "tests/backends/cpu/harness.hpp"

#include "backends/src/backend.hpp"
#include "backends/src/compiler.hpp"
#include "backends/src/cpu/compiler/target.hpp"
#include "jit/src/text.hpp"
#include "jit/src/verify.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

namespace lambent::testing {

const std::vector<std::string>& cpu_targets() {
    static const std::vector<std::string> targets = [] {
        std::vector<std::string> names{"portable"};
        for (const backends::cpu::Vectors vectors : backends::cpu::native_vectors()) {
            const std::string name(name_of(vectors));
            if (includes(backends::cpu::chosen_vectors(), vectors))
                names.push_back(name);
            else
                MESSAGE("skipped: running code for ", name);
        }
        return names;
    }();
    return targets;
}

backends::Driver& cpu_driver() {
    static const auto driver = std::move(backends::cpu::discover().drivers.front());
    return *driver;
}

Size size_of(std::initializer_list<std::int64_t> axes) {
    Size size{1, 1, 1, 1, 1, 1};
    std::ranges::copy(axes, size.begin());
    return size;
}

void run(const std::string& target, const jit::Kernel& kernel, const Size& size, const std::vector<void*>& buffers,
         const std::vector<std::uint64_t>& parameters) {
    static const auto referee = std::move(backends::check::discover().drivers.front());
    jit::verify(kernel, "the test");
    backends::Driver& driver = target == "check" ? *referee : cpu_driver();
    const auto compiler = (target == "check" ? backends::check::make_compiler : backends::cpu::make_compiler)(target);
    const auto program = driver.load(compiler->compile(kernel));

    std::vector<backends::Pointer> pointers(kernel.buffers.size());
    for (std::size_t number = 0; number < buffers.size(); ++number) pointers[number].memory = buffers[number];
    const jit::Source source{.name = kernel.name, .sites = {{"test", 1}}, .messages = {}};
    const auto stream = driver.make_stream();
    stream->launch({program.get(), size, parameters, pointers, &source});
    stream->finish();
}

std::vector<Words> result_of(const std::string& target, const jit::Kernel& kernel, const Size& size,
                             std::vector<Words> arrays, const std::vector<std::uint64_t>& parameters) {
    std::vector<void*> buffers(arrays.size());
    std::ranges::transform(arrays, buffers.begin(), [](Words& array) { return array.data(); });
    run(target, kernel, size, buffers, parameters);
    return arrays;
}

void expect_as_check(const jit::Kernel& kernel, const Size& size, const std::vector<Words>& arrays,
                     const std::vector<std::uint64_t>& parameters) {
    const std::vector<std::string>& targets = cpu_targets();
    INFO(jit::print(kernel));
    const std::vector<Words> expected = result_of("check", kernel, size, arrays, parameters);
    for (const std::string& target : targets) {
        const std::vector<Words> got = result_of(target, kernel, size, arrays, parameters);
        for (std::size_t array = 0; array < arrays.size(); ++array) {
            const auto [wrong, right] = std::ranges::mismatch(got[array], expected[array]);
            const bool same = wrong == got[array].end();
            REQUIRE_MESSAGE(same, target, ": word ", wrong - got[array].begin(), " of array ", array, " is ", *wrong,
                            " and should be ", *right);
        }
    }
}

Words random_words(std::size_t count, std::uint32_t seed) {
    std::mt19937 random(seed);
    Words words(count);
    std::ranges::generate(words, [&] { return static_cast<std::uint32_t>(random()); });
    return words;
}

} // namespace lambent::testing
