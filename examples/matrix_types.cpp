// One generic matrix product, over seven types, with the matrices held at ranks 1, 2 and 3.

#include "example.hpp"

using namespace lambent;

/// A step of an inner product, on plain numbers or on Vars. Over `bool` the product is the XOR of ANDs.
template <class T>
void accumulate(auto& total, const auto& a, const auto& b) {
    if constexpr (std::is_same_v<T, bool>)
        total ^= a & b;
    else
        total += a * b;
}

template <class T>
Var<T> inner_product(View<T> row, View<T> column) {
    Var<T> total;
    for (auto k : range(row.size())) accumulate<T>(total, row[k], column[k]);
    return total;
}

template <class T>
void multiply(const char* type, int rows, int depth, int columns) {
    example::progress(type);
    const int batch = 3;
    Array<T, 3> a({batch, rows, depth}), b({batch, depth, columns}), c({batch, rows, columns});
    std::vector<T> expected(c.size());
    {
        // Whole numbers below 2^8 keep every type's sums exact, and wrap in the narrow ones.
        std::minstd_rand random;
        const auto host_a = a.mapped(Access::write), host_b = b.mapped(Access::write);
        for (const auto* host : {&host_a, &host_b}) {
            for (T& element : *host) element = static_cast<T>(random() % (std::is_same_v<T, bool> ? 2 : 200));
        }
        for (int n = 0; n < c.size(); ++n) {
            const int m = n / columns / rows, i = n / columns % rows, j = n % columns;
            T total{};
            for (int k = 0; k < depth; ++k) accumulate<T>(total, host_a(m, i, k), host_b(m, k, j));
            expected[n] = total;
        }
    }

    // Rank 3: the whole batch at once.
    launch({batch, rows, columns}, [&](Index m, Index i, Index j) {
        c(m, i, j) = inner_product(a.row(m).row(i), b.row(m).transposed().row(j));
    });
    bool right = c.to_vector() == expected;

    // Rank 2: the second product again.
    Array<T, 2> a2 = a.row(1), b2 = b.row(1), c2 = c.row(1);
    c2.fill(0);
    launch({rows, columns}, [&](Index i, Index j) { c2(i, j) = inner_product(a2.row(i), b2.transposed().row(j)); });

    // Rank 1: the third again, where a row is a run of elements and a column is a stride.
    Array<T> a1 = a.row(2).reshape(-1), b1 = b.row(2).reshape(-1), c1 = c.row(2).reshape(-1);
    c1.fill(0);
    launch(c1.size(), [&](Index n) {
        auto i = n / columns, j = n % columns;
        c1[n] = inner_product(a1.slice({i * depth, (i + 1) * depth}), b1.slice({j, {}, columns}));
    });
    example::check(right && c.to_vector() == expected, type);
}

int main(int argc, char** argv) {
    const int rows =
        example::start(argc, argv, "Multiplies matrices of seven types.", {"Rows of the result", 37, 1, 280});
    const int depth = rows * 53 / 37, columns = rows * 29 / 37 + (rows == 1);
    std::printf("(%d x %d) times (%d x %d), checked against the host\n", rows, depth, depth, columns);

    multiply<bool>("bool", rows, depth, columns);
    multiply<std::int8_t>("int8_t", rows, depth, columns);
    multiply<std::int16_t>("int16_t", rows, depth, columns);
    multiply<std::int32_t>("int32_t", rows, depth, columns);
    multiply<std::int64_t>("int64_t", rows, depth, columns);
    multiply<float>("float", rows, depth, columns);
    multiply<double>("double", rows, depth, columns);
}
