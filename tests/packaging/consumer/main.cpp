#include <lambent/lambent.hpp>

#include <cstdio>

int main() {
    lambent::Array<int> squares(8);
    lambent::launch(squares.size(), [&](lambent::Index i) { squares[i] = i * i; });
    std::printf("%d\n", squares.read(7));
}
