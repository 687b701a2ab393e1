// It is built twice, with two values of BUILD. It uses much of the language, since any unique symbol that a header
// left in it would keep it loaded.

#include <lambent/lambent.hpp>

using namespace lambent;

struct Sample {
    Vec<float, 2> place;
    std::array<Half, 2> weights;
    int count = 1;
};
LAMBENT_STRUCT(Sample, place, weights, count);

inline Var<int> count_up_to(const Var<int>& limit) {
    Var<int> count;
    $while (true) {
        $if (count == limit) $break;
        ++count;
    }
    return count;
}

inline void write_build(Index i, View<int> out) { out[i] = count_up_to(BUILD) * Var<Sample>().count; }

extern "C" void run(const Array<int>& out) {
    Kernel{write_build}(1, out);
    const int offset = 10;
    Kernel(frozen, [=](Index i, View<int> to) { to[i] += offset; })(1, out);
    const Array<float> noise = random_uniform<float>(4, 1);
    const Array<int> one(uninitialized, 1);
    launch(Grid{}, [&] { one[0] = block_sum(clamp(noise[0], 1, 2)); });
    out.assign(transform([=](const auto& x) { return x * offset; }, out) * sum(one));
}
