#include "tests/gradient/support.hpp"

namespace lambent::test {

Array<double> noise(std::int64_t count, std::uint64_t seed) {
    HostRandom random(seed, count);
    vector<double> values(count);
    for (double& value : values) value = (2 * random.uniform<double>()) - 1;
    return Array(values);
}

double distance(const vector<double>& got, const vector<double>& expected) {
    REQUIRE_EQ(got.size(), expected.size());
    double worst = 0, largest = 0;
    for (std::size_t k = 0; k < got.size(); ++k) {
        const double error = std::abs(got[k] - expected[k]);
        if (std::isnan(error)) return error;
        worst = std::max(worst, error);
        largest = std::max(largest, std::abs(expected[k]));
    }
    return worst == 0 ? 0 : worst / largest;
}

void score_into(const Array<double>& loss, const Array<double>& values) {
    launch(1, [&](Index) {
        Real total;
        for (auto k : range(View(values).size()))
            total += (1 + (0.01 * k) - (0.3 * (k % 7)) + values[k] / 4) * values[k];
        loss[0] = total;
    });
}

void check_score(const Inputs& inputs, const std::function<Array<double>()>& body, const std::string& where) {
    CAPTURE(where);
    const Array<double> loss(1);
    GradientCheck worst;
    // A refusal does not end the case, so that its other checks are still made.
    CHECK_NOTHROW(worst = check_gradient(inputs, loss, [&] { score_into(loss, body()); }));
    CHECK_MESSAGE(static_cast<bool>(worst), "element ", worst.element, " of input ", worst.input, " has ",
                  worst.gradient, ", but differences give ", worst.difference);
}

} // namespace lambent::test
