// Small, thin and irregular work on a CPU, against the plain loop on one core that it would replace.

#include "bench/harness/session.hpp"
#include "bench/peers/plain_loops.hpp"

#include <lambent/lambent.hpp>

#include <fmt/core.h>

#include <cmath>

namespace bench {
namespace {

using namespace lambent;
using Vector = Array<float>;
using Host = std::vector<float>;

Vector noise(const Session& session, std::int64_t count, int seed) {
    const Vector values(uninitialized, count, session.device());
    values.assign(random_uniform<float>(count, seed));
    return values;
}

/// Runs both once and compares what they gave, and then times them.
void compare(Session& session, const Case& what, const std::function<void()>& ours, const Vector& result,
             const std::function<void()>& plain, const Host& wanted) {
    ours();
    plain();
    const Host got = result.to_vector();
    for (std::size_t k = 0; k < got.size(); ++k) {
        if (std::abs(got[k] - wanted[k]) <= 1e-3 * (1 + std::abs(wanted[k]))) continue;
        return session.fail(fmt::format("{}: element {} is {}, and should be {}", what.name, k, got[k], wanted[k]));
    }
    session.compare(what, {session.ours(ours), {"plain loop", plain}});
}

void square(Session& session) {
    const int n = session.quick() ? 1000 : 1'000'000;
    const Vector x = noise(session, n, 1), y(n, x.device());
    Host in = x.to_vector(), out(n);
    compare(
        session, {"pow", fmt::format("pow(x, 2) of {} floats", n)}, [&] { y.assign(pow(x, 2)); }, y,
        [&] { plain::square(out, in); }, out);
}

void channels(Session& session) {
    const int n = session.quick() ? 16 : 512;
    const Vector x = noise(session, n * n * 3, 1), y(x.size(), x.device()), gains = noise(session, 3, 2);
    const Array<float, 3> from = x.reshape(n, n, 3), to = y.reshape(n, n, 3);
    Host in = x.to_vector(), factors = gains.to_vector(), out(in.size());
    const auto ours = [&] {
        launch({n, n, 3},
               [&](Index row, Index column, Index c) { to(row, column, c) = from(row, column, c) * gains[c]; });
    };
    compare(
        session, {"channels", fmt::format("a launch over {0} x {0} x 3", n)}, ours, y,
        [&] { plain::scale_channels(out, in, factors); }, out);
}

void points(Session& session, bool turns) {
    const int n = session.quick() ? 300 : 250'000;
    const Vector x = noise(session, n * 3, 1), y(x.size(), x.device()), other = noise(session, turns ? 9 : 3, 2);
    const Array<float, 2> from = x.reshape(n, 3), to = y.reshape(n, 3);
    Host in = x.to_vector(), numbers = other.to_vector(), out(in.size());
    if (turns) {
        return compare(
            session, {"turn_points", fmt::format("{} x 3 by 3 x 3", n)},
            [&, matrix = other.reshape(3, 3)] { matmul_into(to, from, matrix); }, y,
            [&] { plain::turn_points(out, in, numbers); }, out);
    }
    compare(
        session, {"move_points", fmt::format("m + v on {} x 3", n)}, [&] { to.assign(from + other); }, y,
        [&] { plain::move_points(out, in, numbers); }, out);
}

void short_sum(Session& session) {
    const Vector a = noise(session, 2000, 1);
    const Host in = a.to_vector();
    float ours = 0, theirs = plain::dot(in, in);
    if (std::abs(sum(a * a) - theirs) > 1e-4 * theirs) return session.fail("short_sum: the sums differ");
    session.compare({"short_sum", "sum(a * a) of 2000 floats"},
                    {session.ours([&] { ours = sum(a * a); }), {"plain loop", [&] { theirs = plain::dot(in, in); }}});
}

/// Each run starts from the same vectors, so that it never converges.
void gradient_step(Session& session) {
    constexpr int n = 1138;
    plain::Sparse matrix{.starts = {0}, .columns = {}, .values = {}};
    for (int row = 0; row < n; ++row) {
        for (const int offset : {0, 1, -1, 30, -30}) {
            if (std::abs(offset) > 1 && (row + std::min(offset, 0)) % 3 != 0) continue;
            matrix.columns.push_back((row + offset + n) % n);
            matrix.values.push_back(offset == 0 ? 4.5F : -1.0F);
        }
        matrix.starts.push_back(static_cast<int>(matrix.columns.size()));
    }
    const Device& device = session.device();
    const Array<int> starts(matrix.starts, device), columns(matrix.columns, device);
    const Vector values(matrix.values, device), p = noise(session, n, 1), r = noise(session, n, 2);
    const Vector q(n, device), x(n, device), next_r(n, device), next_p(n, device);
    const auto ours = [&] {
        launch(n, [&](Index row) {
            Var<float> total;
            for (auto k : range(starts[row], starts[row + 1])) total += values[k] * p[columns[k]];
            q[row] = total;
        });
        const float before = sum(r * r), alpha = before / sum(p * q);
        x.assign(x + alpha * p);
        next_r.assign(r - alpha * q);
        next_p.assign(next_r + sum(next_r * next_r) / before * p);
    };
    plain::Gradient host{p.to_vector(), r.to_vector(), Host(n), Host(n), Host(n), Host(n)};
    compare(
        session, {"gradient_step", "conjugate gradients on 1138 rows"}, ours, next_p,
        [&] { plain::gradient_step(matrix, host); }, host.next_p);
}

struct Level {
    Array<float, 2> u, f, spare;
};

/// As plain::v_cycle.
void v_cycle(std::span<const Level> levels) {
    const auto [u, f, spare] = levels.front();
    const std::int64_t n = u.shape(0) - 2;
    const auto around = [](const Array<float, 2>& v, Index y, Index x) {
        return v(y - 1, x) + v(y + 1, x) + v(y, x - 1) + v(y, x + 1);
    };
    const auto smooth = [&, &f = f](const Array<float, 2>& to, const Array<float, 2>& from) {
        launch({n, n}, [&](Index y, Index x) {
            to(y + 1, x + 1) = 0.2F * (from(y + 1, x + 1) + around(from, y + 1, x + 1) + f(y + 1, x + 1));
        });
    };
    u.fill(0);
    smooth(spare, u);
    smooth(u, spare);
    if (levels.size() == 1) return;
    const Level& coarse = levels[1];
    launch({n / 2, n / 2}, [&, &u = u, &f = f](Index j, Index i) {
        auto y = 2 * j + 2, x = 2 * i + 2;
        coarse.f(j + 1, i + 1) = 4 * (f(y, x) + around(u, y, x) - 4 * u(y, x));
    });
    v_cycle(levels.subspan(1));
    launch({n, n}, [&, &u = u](Index y, Index x) { u(y + 1, x + 1) += coarse.u((y + 1) / 2, (x + 1) / 2); });
    smooth(spare, u);
    smooth(u, spare);
}

void multigrid(Session& session) {
    std::vector<Level> levels;
    std::vector<plain::Level> host;
    for (int side = 129; side >= 9; side = (side / 2) + 1) {
        const Array<float, 2> f = noise(session, side * side, 1).reshape(side, side);
        const auto zeros = [&] { return Array<float, 2>({side, side}, session.device()); };
        levels.push_back({zeros(), f, zeros()});
        host.push_back({side, Host(side * side), f.to_vector(), Host(side * side)});
    }
    compare(
        session, {"v_cycle", "five levels from 129 x 129"}, [&] { v_cycle(levels); }, levels[0].u.reshape(129 * 129),
        [&] { plain::v_cycle(host); }, host[0].u);
}

void scatter(Session& session) {
    const int n = session.quick() ? 10'000 : 1'000'000, count = 4096;
    const Vector weights = noise(session, n, 1), cells(count, session.device());
    const Array<int> places(uninitialized, n, session.device());
    places.assign(random_integers<int>(n, count, 2));
    const std::vector<int> where = places.to_vector();
    Host terms = weights.to_vector(), out(count);
    compare(
        session, {"scatter", fmt::format("{} atomic sums over 4096 floats", n)},
        [&] { launch(n, [&](Index i) { atomic_add(cells[places[i]], weights[i]); }); }, cells,
        [&] { plain::scatter(out, where, terms); }, out);
}

void against_plain_loops(Session& session) {
    if (session.backend() != "cpu") return;
    if (session.wants("pow")) square(session);
    if (session.wants("channels")) channels(session);
    if (session.wants("move_points")) points(session, false);
    if (session.wants("turn_points")) points(session, true);
    if (session.wants("short_sum")) short_sum(session);
    if (session.wants("gradient_step")) gradient_step(session);
    if (session.wants("v_cycle")) multigrid(session);
    if (session.wants("scatter")) scatter(session);
}

const Section section("ordinary", "small, thin and irregular work, against a plain loop on one core",
                      against_plain_loops);

} // namespace
} // namespace bench
