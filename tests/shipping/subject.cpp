// The program that the script links with each library. Each argument is NAME=VALUE; see `main`. It checks its results
// against the host's, and prints the counters.

#include <lambent/fft.hpp>
#include <lambent/gradient.hpp>
#include <lambent/lambent.hpp>
#include <lambent/sparse.hpp>

#include <algorithm>
#include <cstdio>
#include <map>
#include <numbers>
#include <numeric>

using namespace lambent;

namespace {

std::map<std::string, std::string> given;

int number(const std::string& name, int usual) { return given.contains(name) ? std::stoi(given[name]) : usual; }

void require(bool holds, const char* claim) {
    if (!holds && number("checks", 1) != 0) throw std::runtime_error(std::string("wrong: ") + claim);
}

std::vector<int> scrambled(int size) {
    std::vector<int> values(size);
    for (int i = 0; i < size; ++i) values[i] = static_cast<int>(std::int64_t{i} * 7919 % 201) - 100;
    return values;
}

/// y = factor x + extra, on views with any offset and step. With `overlap`, two arguments share memory.
void scale(int size) {
    const int factor = number("factor", 3), offset = number("offset", 0), step = number("step", 1);
    const std::vector<int> host = scrambled(offset + (size * step));
    const Array<int> x = Array<int>(host).slice({offset, offset + (size * step), step});
    const Array<int> longer(size + 1), other(size), y = longer.slice({0, size});
    const Array<int> seen = number("overlap", 0) != 0 ? longer : other;
    const int shift = number("shift", 0), extra = number("extra", 0);
    const auto body = [&](Index i) {
        y[i] = (factor * x[i + shift]) + (extra + 1);
        y[i] += seen[i];
    };
    launch(size, body, {.name = "scale"});
    const std::vector<int> result = y.to_vector();
    for (int i = 0; i < size; ++i)
        require(result[i] == ((factor * host[offset + (i * step)]) + extra + 1) * (1 + number("overlap", 0)), "scale");
}

/// Short rows, which are compiled in, and a table.
void rows(int size) {
    const int width = number("width", 3);
    const std::vector<int> table{number("entry", 5), 7};
    const Array<int, 2> m({size, width});
    launch({size, width}, [&](Index y, Index x) { m(y, x) = (10 * y) + x + constant(table)[x & 1]; }, {.name = "rows"});
    const std::vector<int> result = m.to_vector();
    for (int k = 0; k < size * width; ++k)
        require(result[k] == (10 * (k / width)) + (k % width) + table[k % width & 1], "rows");
}

/// Its trace depends on `terms`.
void blocks(int size) {
    const int threads = number("threads", 32), terms = number("terms", 1);
    const Array<float> out(size * threads);
    const auto body = [&] {
        for (int term = 0; term < terms; ++term) out[global_idx().x] += exp(out[global_idx().x] * 0.0f);
    };
    launch(Grid{.blocks = {size}, .threads = {threads}}, body, {.name = "blocks"});
    require(std::ranges::count(out.to_vector(), terms) == std::int64_t{size} * threads, "blocks");
}

/// A kernel with that many bytes of shared memory.
void roomy(int bytes) {
    const Array<int> out(1);
    const auto body = [&] {
        const auto room = shared<int>(bytes / 4);
        room[out[0]] = 5;
        sync_threads();
        out[0] = room[0];
    };
    launch(Grid{.blocks = {1}, .threads = {1}}, body, {.name = "roomy"});
    require(out.read(0) == 5, "roomy");
}

void sorts(int size) {
    std::vector<int> host = scrambled(size);
    const Array<int> keys(host);
    sort(keys);
    std::ranges::sort(host);
    require(keys.to_vector() == host, "sort");
}

void folds(int size) {
    std::vector<int> host = scrambled(size);
    const Array<int> a(host);
    require(sum(a) == std::reduce(host.begin(), host.end()), "sum");
    require(reduce_max(a - 200) == std::ranges::max(host) - 200, "reduce_max");
    require(launch_sum(size, [&](Index i) { return a[i]; }) == std::reduce(host.begin(), host.end()), "launch_sum");
    require(histogram(a, 10).read(0) == std::ranges::count(host, 0), "histogram");
    std::inclusive_scan(host.begin(), host.end(), host.begin());
    require(std::ranges::equal(inclusive_scan(a).to_vector(), host), "inclusive_scan");
}

void matrices(int size) {
    const int height = size, width = size + 3;
    const std::vector<int> host = scrambled(height * width);
    const Array<int, 2> m({height, width}, host);
    const auto down = reduce_max(m - 200, 0).to_vector();
    const auto along = sum(m, 1).to_vector();
    const auto running = inclusive_scan(m, 1).to_vector();
    const auto squares = matmul(m, m.transposed()).to_vector();
    sort(m, 1);
    const std::vector<int> sorted = m.to_vector();
    for (int y = 0; y < height; ++y) {
        std::vector row(host.begin() + (y * width), host.begin() + ((y + 1) * width));
        require(along[y] == std::reduce(row.begin(), row.end()), "sum along rows");
        require(running[(y * width) + width - 1] == along[y], "scan along rows");
        require(squares[y] == std::inner_product(row.begin(), row.end(), host.begin(), 0), "matmul");
        std::ranges::sort(row);
        require(std::equal(row.begin(), row.end(), sorted.begin() + (y * width)), "sort along rows");
    }
    for (int x = 0; x < width; ++x) {
        int most = -1000;
        for (int y = 0; y < height; ++y) most = std::max(most, host[(y * width) + x] - 200);
        require(down[x] == most, "reduce_max down columns");
    }
}

void transforms(int size) {
    const std::vector<int> host = scrambled(size);
    const Array<std::complex<float>> points(std::vector<std::complex<float>>(host.begin(), host.end()));
    const auto spectrum = fft(points).to_vector();
    for (const int k : {0, 1, size / 2, size - 1}) {
        std::complex<double> expected;
        for (int j = 0; j < size; ++j)
            expected += std::polar(1.0, -2 * std::numbers::pi * j * k / size) * (1.0 * host[j]);
        require(std::abs(std::complex<double>(spectrum[k]) - expected) < 1e-3 * size, "fft");
    }
}

/// The first row is full, and so is a long one at some sizes.
void sparse(int size) {
    std::vector<int> starts{0}, columns(size);
    std::iota(columns.begin(), columns.end(), 0);
    for (int row = 0; row < size; ++row) {
        if (row > 0) columns.push_back(row);
        starts.push_back(static_cast<int>(columns.size()));
    }
    const auto matrix = SparseMatrix<float>::from_csr(size, size, Array<int>(starts), Array<int>(columns),
                                                      Array<float>(std::vector(columns.size(), 2.0f)));
    const std::vector<float> result = matmul(matrix, Array<float>(std::vector(size, 1.0f))).to_vector();
    require(result.front() == 2.0f * static_cast<float>(size) && result.back() == 2, "sparse matmul");
}

/// The sum of the squares of x[i + 1] - x[i], for x = i * i, by launches and algorithms.
void slopes(int size) {
    std::vector<double> host(size);
    for (int i = 0; i < size; ++i) host[i] = 1.0 * i * i;
    const Array<double> x(host), gaps(size - 1), loss(1), more(1);
    GradientTape tape({x}, [&] {
        launch(size - 1, [&](Index i) { gaps[i] = x[i + 1] - x[i]; });
        sum_into(loss, gaps * gaps);
        launch_sum_into(more, {2, size}, [&](Index, Index i) { return x[i]; });
        loss.assign(loss + more);
    });
    tape.backward(loss);
    const std::vector<double> slope = tape.gradient(x).to_vector();
    require(slope.front() == 0 && slope.back() == (4 * size) - 4, "the gradient at the ends");
    require(std::ranges::count(slope, -2) == size - 2, "the gradient between them");
}

} // namespace

int main(int argc, char** argv) try {
    for (const std::string word : std::span(argv, argc).subspan(1))
        given[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    for (const char* file : {"load", "load_too"}) {
        if (given.contains(file)) load_kernels(given[file]);
    }
    const std::map<std::string, void (*)(int)> parts{
        {"scale", scale}, {"rows", rows},         {"blocks", blocks},         {"sorts", sorts},
        {"folds", folds}, {"matrices", matrices}, {"transforms", transforms}, {"sparse", sparse},
        {"roomy", roomy}, {"slopes", slopes}};
    for (const auto& [name, run] : parts) {
        if (given.contains(name)) run(number(name, 0));
    }
    std::printf("%s compiles=%ld\n", Device::preferred().name().c_str(), stats().compiles);
} catch (const std::exception& error) {
    const bool is_of_device = dynamic_cast<const DeviceError*>(&error) != nullptr;
    std::fprintf(stderr, "%s%s\n", is_of_device ? "DeviceError: " : "", error.what());
    return is_of_device && std::string_view(error.what()).starts_with("lambent: there is no device") ? 77 : 1;
}
