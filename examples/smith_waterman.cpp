// Local alignment with affine gaps, of one query against many sequences. A block takes a sequence, and a thread a
// position of the query. The cells of an anti-diagonal do not depend on each other, so the block sweeps along those.

#include "example.hpp"

#include <algorithm>

using namespace lambent;
using Base = std::uint8_t;

constexpr int query_length = 96, sequence_length = 160;
constexpr int gap_open = 10, gap_extend = 1;
// A, C, G and T against each other. A transition costs less than a transversion.
constexpr std::array<int, 16> scores{5, -4, -2, -4, -4, 5, -4, -2, -2, -4, 5, -4, -4, -2, -4, 5};

Array<int> align(Array<const Base> query, Array<const Base, 2> sequences) {
    Array<int> results(sequences.shape(0));
    launch(Grid{.blocks = {results.size()}, .threads = {query_length}}, [&] {
        auto i = thread_idx().x;
        auto sequence = sequences.row(block_idx().x);
        auto score_against = constant(scores).from(4 * query[i]);

        // Each thread's latest cell: its best score, and its best that ends in a gap along the query.
        auto cells = shared<int>(query_length), gaps = shared<int>(query_length);
        cells[i] = 0;
        gaps[i] = 0;
        Var<int> diagonal, gap_across, best;
        for (auto step : range(query_length + sequence_length - 1)) {
            sync_threads();
            auto above = select(i > 0, cells[i - 1], 0);
            auto gap_above = select(i > 0, gaps[i - 1], 0);
            sync_threads();

            auto j = step - i;
            $if (j >= 0 && j < sequence_length) {
                gap_across = max(gap_across - gap_extend, cells[i] - gap_open);
                gaps[i] = max(gap_above - gap_extend, above - gap_open);
                cells[i] = max(max(diagonal + score_against[sequence[j]], 0), max(gap_across, gaps[i]));
                best = max(best, cells[i]);
                diagonal = above;
            }
        }
        best = block_reduce(best, [](auto a, auto b) { return max(a, b); });
        $if (i == 0) {
            results[block_idx().x] = best;
        }
    });
    return results;
}

int align_on_host(const Base* query, const Base* sequence) {
    int cells[sequence_length] = {}, gaps[sequence_length] = {}, best = 0;
    for (int i = 0; i < query_length; ++i) {
        for (int j = 0, diagonal = 0, left = 0, gap_across = 0; j < sequence_length; ++j) {
            gap_across = std::max(gap_across - gap_extend, left - gap_open);
            gaps[j] = std::max(gaps[j] - gap_extend, cells[j] - gap_open);
            left = std::max({diagonal + scores[4 * query[i] + sequence[j]], 0, gap_across, gaps[j]});
            diagonal = std::exchange(cells[j], left);
            best = std::max(best, left);
        }
    }
    return best;
}

int main(int argc, char** argv) {
    const int n = example::start(argc, argv, "Aligns DNA sequences.", {"Sequences", 10'000, 1, 10'000'000});

    std::minstd_rand random;
    std::vector<Base> query(query_length), sequences(n * sequence_length);
    for (Base& base : query) base = random() % 4;
    for (Base& base : sequences) base = random() % 4;
    // One sequence holds the query, with five bases put into the middle of it.
    const int planted = n / 2;
    for (int i = 0; i < query_length; ++i) sequences[planted * sequence_length + i + (i < 40 ? 20 : 25)] = query[i];

    const std::vector<int> results =
        align(Array<Base>(query), Array<Base, 2>({n, sequence_length}, sequences)).to_vector();

    std::vector<int> expected(n);
    for (int k = 0; k < n; ++k) {
        example::progress("aligning on the host", k, n);
        expected[k] = align_on_host(query.data(), &sequences[k * sequence_length]);
    }
    const int winner = std::ranges::max_element(results) - results.begin();
    std::printf("sequence %d scores best, with %d\n", winner, results[winner]);
    example::check(results == expected, "every score is the host's");
    example::check(winner == planted, "the best is the one that holds the query");
}
