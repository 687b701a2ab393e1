#include "jit/src/waits.hpp"

#include "backends/src/backend.hpp"
#include "backends/src/compiler.hpp"
#include "backends/src/cuda/cuda.hpp"
#include "backends/src/opencl/opencl.hpp"
#include "backends/src/opencl/target.hpp"
#include "jit/src/text.hpp"

#include <doctest/doctest.h>

using namespace lambent;

namespace {

jit::Kernel kernel_of(const std::string& body) {
    return jit::parse(R"(kernel "" block=64,1,1
        buffer 0 global
        %zero = constant i32 0
        %one = constant i32 1
        %thread = thread_index i32
        )" + body);
}

/// Goes round until a compare-exchange finds what it expects.
std::string swap(const std::string& expected, const std::string& desired) {
    return R"(%loop = begin_loop
        %seen = atomic_load i32 %zero buffer=0 scale=4 alignment=4
        %more = add i32 %seen %one
        %found = atomic_compare_exchange i32 %zero )" +
           expected + " " + desired + R"( buffer=0 scale=4 alignment=4
        %won = equal bool %found )" +
           expected + R"(
        begin_if %won
        leave %loop
        end
        end
        )";
}

const std::string take = swap("%zero", "%one");
const std::string release = "atomic_store %zero %zero buffer=0 scale=4 alignment=4\n";

bool is_refused(const backends::Compiler& compiler, const jit::Kernel& kernel) {
    try {
        compiler.compile(kernel);
        return false;
    } catch (const jit::EndlessWait&) {
        return true;
    }
}

} // namespace

TEST_CASE("a lock runs one thread at a time, or is refused where lanes run in step") {
    const jit::Kernel lock = kernel_of(take + release);
    CHECK(backends::cpu::make_compiler("portable")->compile(lock).figures.at("width") == 1);
    CHECK(is_refused(*backends::cuda::make_compiler("sm_61"), lock));
    CHECK_FALSE(is_refused(*backends::cuda::make_compiler("sm_70"), lock));
    CHECK(is_refused(*backends::opencl::make_compiler(backends::opencl::print({.device = "a GPU"})), lock));
}

TEST_CASE("a loop waits for no neighbour if it only retries, or if the write cannot be kept from happening") {
    const auto waits = [](const std::string& body) { return jit::find_waits(kernel_of(body)); };
    const auto under = [](const std::string& test, const std::string& body) {
        return "%warp = constant i32 32\n%test = " + test + "\nbegin_if %test\n" + body + "end\n";
    };
    CHECK(waits(swap("%seen", "%more") + release).empty());
    CHECK(waits(release + take).empty());
    const std::string few_tries = R"(feed %zero slot=0
        %loop = begin_loop
        %tries = phi i32 slot=0
        %found = atomic_exchange i32 %zero %one buffer=0 scale=4 alignment=4
        %lost = not_equal bool %found %zero
        %may = less bool %tries %thread
        %both = bit_and bool %may %lost
        %done = bit_not bool %both
        begin_if %done
        leave %loop
        end
        %next = add i32 %tries %one
        feed %next slot=0
        end
        )";
    CHECK(waits(few_tries + release).empty());
    // The passes make the counter of a loop with one round a constant.
    const std::string one_try = R"(feed %zero slot=0
        %loop = begin_loop
        %tries = phi i32 slot=0
        %done = less_equal bool %one %tries
        begin_if %done
        leave %loop
        end
        %found = atomic_load i32 %zero buffer=0 scale=4 alignment=4
        %won = equal bool %found %zero
        begin_if %won
        leave %loop
        end
        feed %one slot=0
        end
        )";
    CHECK(waits(one_try + release).empty());
    CHECK(waits(take + "atomic_store %one %zero buffer=0 scale=4 alignment=4\n").empty());
    CHECK(waits(take + "barrier\n" + release).empty());
    CHECK(waits(under("equal bool %thread %zero", take + release)).empty());
    CHECK(waits(under("less bool %thread %warp", take + "warp_barrier\n" + release)).empty());

    CHECK(waits(under("less bool %thread %warp", take + release)).size() == 1);
    CHECK(waits(under("less bool %thread %warp", release + "begin_else\n" + take)).size() == 1);
    CHECK(waits(take + "warp_barrier\n" + release).at(0).is_between_warps);
}
