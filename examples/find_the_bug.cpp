// Eight mistakes that the `check` device finds. Each kernel runs twice: with its mistake on `check`, and then mended,
// on `check` and on the device that was asked for.

#include "example.hpp"

using namespace lambent;

using Numbers = const Array<int>&;

constexpr int threads = 64;

Grid blocks_for(Numbers a) { return {.blocks = {a.size() / threads}, .threads = {threads}}; }

/// The last item has no neighbour on its right.
void differences(Numbers out, Numbers in, bool mended) {
    launch(mended ? in.size() - 1 : in.size(), [&](Index i) { out[i] = in[i + 1] - in[i]; });
}

/// `+=` reads and then writes, and another item may come between the two.
void histogram_of_digits(Numbers out, Numbers in, bool mended) {
    launch(in.size(), [&](Index i) {
        if (mended) {
            atomic_add(out[in[i] % 10], 1);
        } else {
            out[in[i] % 10] += 1;
        }
    });
}

/// A thread reads what another may not have written yet.
void reverse_blocks(Numbers out, Numbers in, bool mended) {
    launch(blocks_for(in), [&] {
        const auto tile = shared<int>(threads);
        tile[thread_idx().x] = in[global_idx().x];
        if (mended) sync_threads();
        out[global_idx().x] = tile[threads - 1 - thread_idx().x];
    });
}

/// Shared memory does not start as zero.
void sum_blocks(Numbers out, Numbers in, bool mended) {
    launch(blocks_for(in), [&] {
        const auto total = shared<int>(1);
        if (mended) total[0] = 0;
        sync_threads();
        atomic_add(total[0], in[global_idx().x]);
        sync_threads();
        out[block_idx().x] = total[0];
    });
}

/// Only some of the threads reach the barriers inside `block_sum`.
void sum_odd_numbers(Numbers out, Numbers in, bool mended) {
    launch(blocks_for(in), [&] {
        const Var<int> value = in[global_idx().x];
        if (mended) {
            out[block_idx().x] = block_sum(select(value % 2 == 1, value, 0));
        } else {
            $if (value % 2 == 1) {
                out[block_idx().x] = block_sum(value);
            }
        }
    });
}

/// The rows of a strip lie far down a large image, where `row * width` does not fit in an `int`.
template <class Row>
void copy_strip_with(Numbers out, Numbers in) {
    const int width = 50'000, top = 45'000;
    launch(in.size(), [&](Index x) {
        const Var<Row> row = top;
        out[x] = in[(row * width) + x - (std::int64_t{top} * width)];
    });
}

void copy_strip(Numbers out, Numbers in, bool mended) {
    mended ? copy_strip_with<std::int64_t>(out, in) : copy_strip_with<int>(out, in);
}

/// Host code runs once, as the kernel is traced, so a plain `int` cannot count on the device.
template <class Counter>
void count_digits_with(Numbers out, Numbers in) {
    launch(in.size(), [&](Index i) {
        Counter digits = 1;
        $for (Var<int> rest = in[i], rest >= 10, rest /= 10) {
            digits += 1;
        }
        out[i] = digits;
    });
}

void count_digits(Numbers out, Numbers in, bool mended) {
    mended ? count_digits_with<Var<int>>(out, in) : count_digits_with<int>(out, in);
}

/// Each block waits for the next, which may not be able to start until this one has finished.
void take_turns(Numbers out, Numbers in, bool mended) {
    const Array<int> done(2, in.device());
    const auto turn = [&](int first) {
        const Var<int> block = first + block_idx().x;
        $while (block == 0 && atomic_load(done[1]) == 0) {
        }
        out[block] = in[block];
        atomic_store(done[block], 1);
    };
    if (mended) launch(Grid{.blocks = {1}, .threads = {1}}, [&] { turn(1); });
    launch(Grid{.blocks = {mended ? 1 : 2}, .threads = {1}}, [&] { turn(0); });
}

int main(int argc, char** argv) {
    const int size = example::start(argc, argv, "Shows the mistakes that the check device finds.",
                                    {"Numbers in the input", 1024, threads, 1 << 20, threads});
    std::vector<int> input(size);
    for (int i = 0; i < size; ++i) input[i] = i * 37 % 1000;

    const auto show = [&](const char* finding, void (*kernel)(Numbers, Numbers, bool)) {
        const auto run = [&](const Device& device, bool mended) {
            const Array<int> out(size, device);
            kernel(out, Array<int>(input, device), mended);
            return out.to_vector();
        };
        std::string message;
        try {
            run(Device("check"), false);
        } catch (const Error& error) {
            message = error.what();
        }
        std::printf("\n%s\n", message.c_str());
        example::check(message.find(finding) != std::string::npos &&
                           run(Device("check"), true) == run(Device::preferred(), true),
                       "found, and gone once the kernel is mended");
    };
    show("out-of-bounds read", differences);
    show("race on global memory", histogram_of_digits);
    show("race on shared memory", reverse_blocks);
    show("uninitialized shared memory", sum_blocks);
    show("divergent", sum_odd_numbers);
    show("index overflow", copy_strip);
    show("host variable", count_digits);
    show("endless loop", take_turns);
}
