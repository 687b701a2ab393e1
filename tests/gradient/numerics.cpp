// The gradients of `sample`, the Fourier transforms and the sparse product.

#include "tests/gradient/support.hpp"

#include <lambent/fft.hpp>
#include <lambent/geometry.hpp>
#include <lambent/sparse.hpp>

using namespace lambent;
using namespace lambent::test;

using Complex = std::complex<double>;

TEST_CASE("sample has gradients by the image and by the position, at each border") {
    Array<double, 2> image = noise(20).reshape(4, 5), out({3, 16});
    const Array<double> ys = noise(16, 2), xs = noise(16, 3);
    check_differences({image, ys, xs}, [&] {
        launch(16, [&](Index i) {
            int row = 0;
            for (const Border border : {Border::clamp, Border::wrap, Border::zero})
                out(row++, i) = sample(image, (3 * ys[i]) + 1.5, (4 * xs[i]) + 2, border);
        });
        return out;
    });
}

TEST_CASE("at a whole position, sample has the slope towards the next element") {
    const Array<double> line = array_of({1, 4, 9}), at = array_of({1});
    GradientTape tape({line, at}, [&] { launch(1, [&](Index i) { at[i] = sample(line, at[i]); }); });
    tape.backward(at);
    CHECK(tape.gradient(at).read(0) == 5);
    CHECK(tape.gradient(line).to_vector() == vector<double>{0, 1, 0});
}

TEST_CASE("fft and ifft") {
    Array<Complex, 2> z = noise(24).as<Complex>().reshape(2, 6);
    check_differences({z}, [&] { return fft(z * z); });
    check_differences({z}, [&] {
        ifft_into(z, z, {0, 1});
        return z;
    });
    const Array<double> x = noise(6);
    check_differences({x}, [&] { return fft(x); });
}

TEST_CASE("rfft and irfft, of even and odd lengths, cut and padded") {
    for (const int n : {6, 5}) {
        CAPTURE(n);
        const Array<double> x = noise(n);
        check_differences({x}, [&] { return rfft(x); });
        for (const int given : {2, 5}) {
            CAPTURE(given);
            const Array<Complex> z = noise(2 * given).as<Complex>();
            check_differences({z}, [&] { return irfft(z, n); });
        }
    }
}

TEST_CASE("a filter by real transforms along two axes") {
    const Array<double, 2> image = noise(12).reshape(2, 6);
    const Array<Complex, 2> filter = noise(16, 2).as<Complex>().reshape(2, 4);
    check_differences({image, filter}, [&] { return irfft(rfft(image, {0, 1}) * filter, 6, {0, 1}); });
}

TEST_CASE("the sparse product has gradients by the entries and by the dense operand") {
    const Array<int> rows = array_of<int>({2, 0, 2, 0, 2, 3}), columns = array_of<int>({1, 2, 0, 2, 2, 1});
    const Array<double> entries = noise(6), x = noise(3, 2);
    const auto matrix = SparseMatrix<double>::from_triplets(4, 3, rows, columns, entries);
    const Array<double> values = matrix.values();
    const Array<double, 2> dense = noise(6, 3).reshape(3, 2);
    check_differences({values, x}, [&] { return matmul(matrix, x); });
    check_differences({values, dense}, [&] { return matmul(matrix, dense * dense); });
    check_differences({entries, x},
                      [&] { return matmul(SparseMatrix<double>::from_triplets(4, 3, rows, columns, entries), x); });
}
