#include "tests/numerics/support.hpp"

#include <lambent/sparse.hpp>

using namespace lambent;
using namespace lambent::test;

namespace {

template <class T>
Array<T> array(std::initializer_list<T> values) {
    return Array<T>(vector<T>(values));
}

} // namespace

TEST_CASE("triplets come in any order, and those at one place are added" * doctest::test_suite("brief")) {
    const auto matrix = SparseMatrix<float>::from_triplets(4, 3, array({2, 0, 2, 0, 2}), array({1, 2, 0, 2, 1}),
                                                           array({1.0, 2.0, 3.0, 4.0, 5.0}));
    CHECK(matrix.starts().to_vector() == vector{0, 1, 1, 3, 3});
    CHECK(matrix.indices().to_vector() == vector{2, 0, 1});
    CHECK(matrix.values().to_vector() == vector<float>{6, 3, 6});
    CHECK(matmul(matrix, iota<float>(3) + 1).to_vector() == vector<float>{18, 0, 15, 0});
    matrix.values() *= 2;
    CHECK(matmul(matrix, iota<int, 2>({3, 2})).to_vector() == vector<float>{48, 60, 0, 0, 24, 42, 0, 0});
}

TEST_CASE_TEMPLATE("a product with rows of any lengths equals the host's", I, int, int64_t) {
    using T = std::conditional_t<sizeof(I) == 4, double, std::complex<float>>;
    const int rows = 150, columns = 90;
    std::minstd_rand random(1);
    vector<int64_t> starts{0};
    for (int row = 0; row < rows; ++row)
        starts.push_back(starts.back() + (row == 70 ? 1500 : static_cast<int>(random() % (row % 25 == 0 ? 200 : 9))));
    const vector<unsigned> indices = numbers<unsigned>(starts.back(), 0, columns - 1);
    const vector<T> values = noise<T>(starts.back());
    in_each_form([&](const Tuning&) {
        const auto matrix = SparseMatrix<T, I>::from_csr(rows, columns, Array(starts), Array(indices), strided(values));
        for (const int width : {1, 3}) {
            const vector<T> dense = noise<T>(int64_t{columns} * width, 2);
            vector<T> expected(std::size_t{rows} * width);
            for (int k = 0; k < rows * width; ++k) {
                for (int64_t entry = starts[k / width]; entry < starts[(k / width) + 1]; ++entry)
                    expected[k] += values[entry] * dense[(indices[entry] * width) + (k % width)];
            }
            const auto product = [&] {
                return width == 1 ? matmul(matrix, strided(dense)).to_vector()
                                  : matmul(matrix, Array<T, 2>({columns, width}, dense)).to_vector();
            };
            CHECK_LT(relative_error(product(), expected), 1e-6);
            CHECK_EQ(first_difference(product(), product()), none);
        }
    });
}

TEST_CASE("a product may write over its vector, and may be empty") {
    const auto shift = SparseMatrix<int>::from_csr(3, 3, iota<int>(4), array({1, 2, 0}), full(3, 1));
    const Array<int> x = array({1, 2, 3});
    matmul_into(x, shift, x);
    CHECK(x.to_vector() == vector{2, 3, 1});
    const Array<int> nothing(0);
    CHECK(matmul(SparseMatrix<int>::from_triplets(2, 3, nothing, nothing, nothing), x).to_vector() == vector{0, 0});
    CHECK(matmul(SparseMatrix<int>::from_triplets(2, 0, nothing, nothing, nothing), nothing).to_vector() ==
          vector{0, 0});
    CHECK(matmul(SparseMatrix<int>::from_csr(0, 3, array({0}), nothing, nothing), x).size() == 0);
}

TEST_CASE("a sparse matrix refuses what does not fit it") {
    using Matrix = SparseMatrix<float>;
    const Array<float> two(2);
    const auto csr = [&](const Array<int>& starts, const Array<int64_t>& indices) {
        return refusal([&] { Matrix::from_csr(2, 5, starts, indices, two); });
    };
    const Array<int64_t> good = array<int64_t>({0, 4});
    CHECK_EQ(csr(array({0, 3, 2}), good),
             "from_csr() needs starts that never go down, but row 1 starts at 3 and ends at 2");
    CHECK_EQ(csr(array({1, 1, 2}), good), "from_csr() needs starts that begin with 0, but got 1");
    CHECK_EQ(csr(array({0, 1, 1}), good), "from_csr() needs starts that end with its 2 entries, but got 1");
    CHECK_EQ(csr(array({0, 2}), good), "from_csr() needs 3 starts for 2 rows, but got 2");
    CHECK_EQ(csr(array({0, 1, 2}), array<int64_t>({0, int64_t{1} << 32})),
             "from_csr() needs indices within its 5 columns, but entry 1 has 4294967296");
    CHECK_EQ(refusal([&] { Matrix::from_triplets(2, 5, array({1, 1}), array({4, -1}), two); }),
             "from_triplets() needs triplets within its shape, (2, 5), but triplet 1 is at (1, -1)");
    CHECK_EQ(refusal([&] { Matrix::from_triplets(2, 5, array({1}), good, two); }),
             "from_triplets() needs as many rows, columns and values, but got 1, 2 and 2");

    const Array<int> indices = array({0, 4});
    const Matrix matrix = Matrix::from_csr(2, 5, array({0, 1, 2}), indices, two);
    CHECK_EQ(refusal([&] { matmul(matrix, two); }),
             "matmul() needs as many columns on the left as rows on the right, but got the shapes (2, 5) and (2)");
    indices.fill(99);
    CHECK(refusal([&] { matmul(matrix, Array<float>(5)); }).find("have been written since it was made") !=
          std::string::npos);
}
