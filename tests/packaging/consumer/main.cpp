#include <lambent/lambent.hpp>

#include <cstdio>

int main(int argc, char** argv) {
    lambent::Array<int> squares(argc > 1 ? std::stoi(argv[1]) : 8);
    lambent::launch(squares.size(), [&](lambent::Index i) { squares[i] = i * i; });
    std::printf("%d\n", squares.read(squares.size() - 1));
}
