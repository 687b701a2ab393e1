// Recovers the speed of sound in a room from the echoes of one clap, heard along the walls. The simulation is ordinary
// code, which overwrites two arrays in turn, and a tape gives its gradient through all the time steps.

#include "example.hpp"

#include <lambent/gradient.hpp>
#include <lambent/io.hpp>

using namespace lambent;
using Field = Array<float, 2>;

/// A bell over a room of n by n cells. Its centre and radius are shares of the room's side.
auto bell(int n, float down, float across, float radius) {
    return generate({n, n}, [=](Index y, Index x) {
        return exp(-(pow((y + 0.5f) / n - down, 2) + pow((x + 0.5f) / n - across, 2)) / (radius * radius));
    });
}

/// The pressure beside each wall, at each time step.
Array<Vec<float, 4>, 2> listen(const Field& speed, int steps) {
    const int n = speed.shape(0);
    const float dt = 0.15f;
    Field now = bell(n, 0.2f, 0.7f, 0.05f), other = now.clone();
    Array<Vec<float, 4>, 2> traces({steps, n});
    for (int t = 0; t < steps; ++t) {
        launch({n - 2, n - 2}, [&](Index j, Index i) {
            auto y = j + 1, x = i + 1;
            auto bend = now(y - 1, x) + now(y + 1, x) + now(y, x - 1) + now(y, x + 1) - 4 * now(y, x);
            other(y, x) = 2 * now(y, x) - other(y, x) + pow(speed(y, x) * dt, 2) * bend;
        });
        std::swap(now, other);
        launch(n, [&](Index k) { traces(t, k) = {now(1, k), now(n - 2, k), now(k, 1), now(k, n - 2)}; });
    }
    return traces;
}

int main(int argc, char** argv) {
    const int n =
        example::start(argc, argv, "Recovers a wave speed from recorded traces.", {"Cells along a side", 80, 12, 512});
    const int steps = 25 * n, rounds = 30;

    // A fast patch and a slow one.
    const Field truth = 1 + 0.06f * (bell(n, 0.4f, 0.35f, 0.13f) - bell(n, 0.62f, 0.65f, 0.13f));
    const Field recorded = listen(truth, steps).as<float>();

    Field speed = full({n, n}, 1.0f), move({n, n}), last_slope({n, n});
    const Array<float> misfit(1);
    for (int round = 0; round < rounds; ++round) {
        example::progress("inverting", round, rounds);
        GradientTape tape({speed}, [&] { sum_into(misfit, pow(listen(speed, steps).as<float>() - recorded, 2)); });
        tape.backward(misfit);
        const Field slope = tape.gradient(speed);
        if (round % 5 == 0) std::printf("round %2d: the misfit over %d steps is %.3g\n", round, steps, misfit.read(0));

        // Barzilai and Borwein's step length, from how the last move changed the slope.
        const Field change = slope - last_slope;
        const float length = round == 0 ? 0.01f / reduce_max(abs(slope)) : sum(move * change) / sum(change * change);
        move = -length * slope;
        speed += move;
        last_slope = slope;
    }

    const float error = std::sqrt(sum(pow(speed - truth, 2)) / sum(pow(1 - truth, 2)));
    std::printf("the speed's error is %.0f%% of the first guess's\n", 100 * error);
    example::check(error < 0.3f, "both patches are recovered");
    save_image(example::output("waveform_inversion.png"), concatenate({truth, speed}, 1));
}
