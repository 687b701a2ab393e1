// What has no gradient is refused with its line.

#include "tests/gradient/support.hpp"

using namespace lambent;
using namespace lambent::test;

namespace {

/// The message of the error that a misuse gives, which must not be one that blames Lambent.
std::string refusal(const std::function<void()>& action) {
    return message_of<Error>([&] {
        try {
            action();
        } catch (const InternalError& error) {
            FAIL_CHECK(std::string(error.what()));
        }
    });
}

/// The gradient of the first element of `x` after the body, by that element before it.
double slope_of(const Array<double>& x, const std::function<void()>& body) {
    GradientTape tape({x}, body);
    tape.backward(x.slice({0, 1}));
    return tape.gradient(x).read(0);
}

} // namespace

TEST_CASE("a bit_cast of a varying real is refused, on a tape and inside a kernel" * doctest::test_suite("brief")) {
    const Array<double> x = array_of({3});
    const auto cut = [&](const Real& v) { return x[0] * bit_cast<double>(bit_cast<std::int64_t>(v) & -256); };
    const std::string where = line(-1);
    for (const std::string& message : {
             message_of<TraceError>([&] { slope_of(x, [&] { launch(1, [&](Index i) { x[i] = cut(x[i]); }); }); }),
             message_of<TraceError>([&] { launch(1, [&](Index i) { x[i] = gradient(cut)(x[i]); }); }),
             message_of<TraceError>([&] { launch(1, [&](Index i) { x[i] = jvp(cut, x[i], 1.0).slope; }); }),
         }) {
        CHECK_HAS(message, where);
        CHECK_HAS(message, "bit_cast");
        CHECK_HAS(message, "detach");
    }
    x.fill(3);
    CHECK(slope_of(x, [&] { launch(1, [&](Index i) { x[i] = cut(detach(x[i])); }); }) == 3);
}

TEST_CASE("a varying real that is read as an integer through another view is refused") {
    const Array<double> x = array_of({3});
    const Array<std::int64_t> bits = x.as<std::int64_t>();
    const auto body = [&] { launch(1, [&](Index i) { x[i] = bit_cast<double>(bits[i] + 1); }); };
    const std::string message = refusal([&] { slope_of(x, body); });
    CHECK_HAS(message, line(-2));
    CHECK_HAS(message, "detach");
}

TEST_CASE("the old value of an atomic sum is refused") {
    const Array<double> x = array_of({3, 4}), total(1);
    const auto body = [&] { launch(2, [&](Index i) { x[i] = atomic_add(total[0], x[i]); }); };
    const std::string message = message_of<TraceError>([&] { slope_of(x, body); });
    CHECK_HAS(message, line(-2));
    CHECK_HAS(message, "detach");
}

TEST_CASE("a rule that is not linear in its seed is refused") {
    const Array<double> x(1);
    const auto same = [](const Real& v) { return v; };
    const auto squared = [](const Real&, const Real& seed) { return seed * seed; };
    const auto helper = with_gradient(same, squared);
    const std::string message = message_of<TraceError>([&] { launch(1, [&](Index i) { x[i] = helper(x[i]); }); });
    CHECK_HAS(message, line(-2));
    CHECK_HAS(message, "linear");
}

TEST_CASE("a host read of what varies is refused if a launch follows it") {
    const Array<double> x = array_of({3, 4});
    const int first = __LINE__ + 2;
    const vector<std::function<double()>> reads{
        [&] { return x.read(1); },
        [&] { return x.to_vector()[1]; },
        [&] { return x.mapped(Access::read)[1]; },
        [&] { return sum(x); },
    };
    for (int k = 0; k < std::ssize(reads); ++k) {
        const std::string message = refusal([&] { slope_of(x, [&] { x *= reads[k](); }); });
        CHECK_HAS(message, line(k, __FILE__, first));
        CHECK_HAS(message, "detach");
    }
}

TEST_CASE("the host may read what is detached or constant, and anything after the last launch") {
    const Array<double> x = array_of({3, 4}), factor = array_of({5});
    CHECK(slope_of(x, [&] { x *= detach(x).read(1); }) == 4);
    CHECK(slope_of(x, [&] { x *= factor.read(0); }) == 5);
    const auto read_last = [&] {
        x *= 2;
        CHECK(x.read(0) == 120);
    };
    CHECK(slope_of(x, read_last) == 2);
}

TEST_CASE("a mapping that may change what varies is refused") {
    const Array<double> x = array_of({3, 4});
    for (const Access access : {Access::write, Access::read_write}) {
        const std::string message = refusal([&] { slope_of(x, [&] { x.mapped(access)[1] = 2; }); });
        CHECK_HAS(message, line(-1));
    }
}

TEST_CASE("a tape inside a tape is refused, and the next one works") {
    const Array<double> x = array_of({3});
    const auto twice = [&] { x *= 2; };
    const std::string message = refusal([&] { slope_of(x, [&] { const GradientTape inner({x}, twice); }); });
    CHECK_HAS(message, line(-1));
    CHECK(slope_of(x, twice) == 2);
}

TEST_CASE("an exception leaves a tape's body, and the next tape works") {
    const Array<double> x = array_of({3});
    CHECK_THROWS_AS(slope_of(x, [] { throw std::range_error("the user's"); }), std::range_error);
    CHECK(slope_of(x, [&] { x *= 2; }) == 2);
}

TEST_CASE("a tape refuses the wrong arrays, and calls in the wrong order") {
    const Array<double> x = array_of({3, 4}), squares(2), loss(1), three(3);
    const Array<int> integers(2);
    GradientTape tape({x}, [&] {
        squares.assign(x * x);
        sum_into(loss, squares);
    });
    const std::string early = refusal([&] { tape.gradient(x); });
    CHECK_HAS(early, line(-1));
    CHECK_HAS(early, "backward");
    CHECK_HAS(refusal([&] { tape.backward(squares); }), line());
    CHECK_HAS(refusal([&] { tape.backward(squares, three); }), line());
    CHECK_HAS(refusal([&] { const GradientTape other({integers}, [] {}); }), line());
    tape.backward(loss);
    const std::string stranger = refusal([&] { tape.gradient(squares); });
    CHECK_HAS(stranger, line(-1));
    CHECK_HAS(stranger, "input");
    CHECK(tape.gradient(x).to_vector() == vector<double>{6, 8});
}

TEST_CASE("a varying real that threads store under a lock is refused, since the order decides which stays") {
    const Array<double> x = array_of({3, 1, 2}), least(1);
    const Array<int> lock(1);
    const auto keep_least = [&] {
        $while (atomic_exchange(lock[0], 1) != 0) {
        }
        fence();
        $if (x[block_idx().x] < least[0]) least[0] = x[block_idx().x];
        fence();
        atomic_store(lock[0], 0);
    };
    const std::string message =
        message_of<TraceError>([&] { GradientTape({x}, [&] { launch(Grid{{3}, {1}}, keep_least); }); });
    CHECK_HAS(message, "fence()");
    CHECK_HAS(message, "detach");
}

TEST_CASE("a derivative that doubles shared memory past the device's limit says so") {
    const std::int64_t count = Device::preferred().info().max_shared_bytes / 8 * 3 / 4;
    const Array<double> x = array_of({3, 4});
    const auto swapped = [&](const Real& v) -> Real {
        const auto cells = shared<double>(count);
        cells[thread_idx().x] = v * v;
        sync_threads();
        return cells[1 - thread_idx().x];
    };
    const auto body = [&] { x[thread_idx().x] = jvp(swapped, x[thread_idx().x], 1.0).slope; };
    CHECK_HAS(message_of<LaunchError>([&] { launch(Grid{{1}, {2}}, body); }), "shared memory for each block");
}
